"""What a data dir keeps when it is cut down, combined or passed through a step; and that Kaldi would accept it."""

import kaldiio
import numpy as np
import pytest
import soundfile
from helpers import keyed, script

from wordfuse.corpus.archive import ArchiveWriter, read_features, split_location
from wordfuse.corpus.datadir import WORKDIR_MARKER, read_data_dir, read_label, write_data_dir
from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.errors import InputError
from wordfuse.intake.tools import combine, fix, subset, validate
from wordfuse.simulate.noise import load_noise
from wordfuse.simulate.speechless import speechless_clips


def data_dir(folder, speaker, start=0.0, width=0, **files):
    """Two recordings of a second, from `start` on."""
    folder.mkdir(parents=True)
    utterances = []
    with ArchiveWriter(folder / "feats.ark") as archive:
        for seed, word in enumerate(["go", "no"]):
            soundfile.write(folder / f"{word}.wav", np.random.default_rng(seed).normal(0, 0.1, 8000), 8000)
            features = archive.write(word, np.ones((5, width), "f")) if width else None
            clip = Clip(str(folder / f"{word}.wav"), start)
            utterances.append(Utterance(f"{speaker}-{word}", speaker, word, clip, features=features))
    write_data_dir(folder, utterances)
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_text(text)
    return folder


def spans(folder):
    return {tuple(map(float, line.split()[1:])) for line in keyed(folder / "segments").values()}


@pytest.mark.parametrize("start", [0.0, 0.5])
def test_combined_and_fixed_data_dirs_are_in_order_by_speaker(tmp_path, start):
    parts = [data_dir(tmp_path / name, name, start, mixing_tsv=f"utt\tsnr\n{name}-no\t5\n") for name in ("a", "a-j")]
    before = [utterance for part in parts for utterance in read_data_dir(part)]
    write_data_dir(tmp_path / "fixed", before)
    with pytest.raises(InputError, match="utt2spk is not in order by speaker"):
        validate(tmp_path / "fixed")
    fix(tmp_path / "fixed")
    assert validate(tmp_path / "fixed") == 4
    assert "a-no is now a+no, to sort by speaker" in combine(parts, tmp_path / "both")[1]
    assert (tmp_path / "both/mixing.tsv").read_text().split()[::2] == ["utt", "a+no", "a-j-no"]
    for name in "fixed", "both":
        after = read_data_dir(tmp_path / name)
        assert [(u.speaker, u.word, u.audio.path) for u in after] == [(u.speaker, u.word, u.audio.path) for u in before]


def test_a_subset_keeps_what_describes_it(tmp_path):
    files = {"label": "synthetic\n", "feats_json": '{"kind": "mfcc"}', "rate": "8000\n"}
    whole = data_dir(tmp_path / "a", "a", width=3, mixing_tsv="utt\tsnr\na-go\t5\na-no\t5\n", **files)
    data_dir(whole / "mic1", "a")
    subset(whole, tmp_path / "out", {"word": {"go"}}, exclude=False)
    assert {name: (tmp_path / "out" / name.replace("_", ".")).read_text() for name in files} == files
    assert (tmp_path / "out/mixing.tsv").read_text() == "utt\tsnr\na-go\t5\n"
    assert [u.id for u in read_data_dir(tmp_path / "out/mic1")] == ["a-go"]


def test_a_combination_has_every_label_and_rate(tmp_path):
    first = data_dir(tmp_path / "a", "a", width=3, feats_json='{"kind": "mfcc"}', utt2rate="a-go 8000\n")
    second = data_dir(tmp_path / "b", "b", width=3, feats_json='{\n "kind": "mfcc"\n}', label="synthetic\n")
    assert combine([first, second], tmp_path / "out") == (4, [])
    assert read_label(tmp_path / "out") == "synthetic"
    assert keyed(tmp_path / "out/utt2rate") == {"a-go": "8000"}
    assert (tmp_path / "out/feats.json").read_text() == '{"kind": "mfcc"}'


@pytest.mark.parametrize(
    ("other", "cause"),
    [({"width": 3, "feats_json": '{"kind": "mfcc"}'}, "made differently"), ({"width": 4}, "from 3 to 4 features")],
)
def test_differently_made_features_are_not_combined(tmp_path, other, cause):
    with pytest.raises(InputError, match=cause):
        combine([data_dir(tmp_path / "a", "a", width=3), data_dir(tmp_path / "b", "b", **other)], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_no_segment_is_written_to_end_at_minus_one(tmp_path):
    cut = data_dir(tmp_path / "a", "a", start=0.25)
    assert spans(cut) == {(0.25, -1)}
    combine([cut, data_dir(tmp_path / "b", "b")], tmp_path / "both")
    assert spans(tmp_path / "both") == {(0.25, 1), (0, 1)}
    subset(cut, tmp_path / "part", {"word": {"go"}}, exclude=False)
    script("steps/03_audio_features.py", cut, tmp_path / "feats")
    fix(cut)
    assert spans(tmp_path / "part") == spans(tmp_path / "feats") == spans(cut) == {(0.25, 1)}


def test_a_recipes_label_survives_steps_by_hand(tmp_path):
    data_dir(tmp_path / "work/data/clean", "a", label="synthetic\n")
    (tmp_path / "work" / WORKDIR_MARKER).write_text("{}")
    noisy = data_dir(tmp_path / "work/data/white_5", "a")
    script("steps/02_add_noise.py", noisy, tmp_path / "noisier", "--noise", "synthetic_hiss", "--snr", "5")
    script("steps/03_audio_features.py", tmp_path / "noisier", tmp_path / "feats")
    assert (tmp_path / "feats/label").read_text() == "synthetic\n"


def test_noise_alone_is_in_order_by_speaker_too(tmp_path):
    soundfile.write(tmp_path / "n.wav", np.random.default_rng(0).normal(0, 0.1, 16000), 8000)
    names = ["car", "car-2", "car+rain", "car.old"]
    noises = [load_noise(name, tmp_path / "n.wav", 8000, "whole") for name in names]
    speakers = [
        speaker for _, speaker in sorted((u.id, u.speaker) for u, _ in speechless_clips(noises, False, 8000, 0))
    ]
    assert speakers == sorted(speakers)
    assert len(set(speakers)) == len(names)


@pytest.fixture
def matrix(tmp_path):
    with ArchiveWriter(tmp_path / "a[1].ark") as archive:
        return archive.write("a", np.arange(160, dtype="f").reshape(20, 8))


@pytest.mark.parametrize("part", ["[0:14]", "[3:3]", "[0:14,0:5]", "[:,2:5]", "[2:9,:]", "[5:22]"])
def test_a_range_is_read_as_kaldi_reads_it(tmp_path, matrix, part):
    assert split_location(matrix + part) == (str(tmp_path / "a[1].ark"), 2)
    (tmp_path / "a[1].ark").rename(tmp_path / "a.ark")
    location = f"{tmp_path}/a.ark:2{part}"
    np.testing.assert_array_equal(read_features(location), kaldiio.load_mat(location))


@pytest.mark.parametrize("part", ["[0:23]", "[20:21]", "[5:4]", "[:,0:8]"])
def test_a_range_outside_its_matrix_is_refused(matrix, part):
    with pytest.raises(InputError, match="outside its 20 × 8 values"):
        read_features(matrix + part)
