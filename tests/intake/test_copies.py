"""The same recording twice never lands on both sides of a split, and two takes are never taken for one."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import REPO, command, keyed

from wordfuse.corpus.archive import ArchiveWriter
from wordfuse.corpus.datadir import as_people, read_people
from wordfuse.corpus.settings import CorpusSettings, FoldSettings
from wordfuse.corpus.splits import assign_folds, dev_splits, main_splits
from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.corpus.video import write_video
from wordfuse.errors import InputError
from wordfuse.intake.copies import find_copies
from wordfuse.intake.likeness import BITS, CANDIDATES, candidates, same_sound
from wordfuse.intake.take_in import take_in
from wordfuse.media.audio import resample
from wordfuse.simulate.talker import FPS, RATE, Talker

RNG = np.random.default_rng(3)
TALKER = Talker.random(RNG)
TAKES = [TALKER.say(["s", "a", "m"], RNG) for _ in range(6)]
SOUND, PICTURES = TAKES[0]


def saved(path, samples, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return Clip(str(path))


def copies_among(folder, utterances):
    intake = take_in(utterances, CorpusSettings(importer="x"), folder / "data")
    assert not intake.faults
    return find_copies(intake)


def takes_in(folder):
    return [Utterance(f"a-{k}", "a", "sam", saved(folder / f"{k}.wav", take[0])) for k, take in enumerate(TAKES)]


FORMS = {
    "flac": lambda folder: saved(folder / "c.flac", SOUND),
    "mp3": lambda folder: saved(folder / "c.mp3", resample(SOUND, RATE, 44100), 44100),
    "opus": lambda folder: saved(folder / "c.ogg", SOUND, subtype="OPUS"),
    "8 kHz": lambda folder: saved(folder / "c.wav", resample(SOUND, RATE, 8000), 8000, subtype="ULAW"),
    "quiet and inverted": lambda folder: saved(folder / "c.wav", -0.1 * SOUND),
    "stereo": lambda folder: saved(folder / "c.wav", np.column_stack([SOUND, 0.5 * SOUND])),
    "padded": lambda folder: saved(folder / "c.wav", np.pad(SOUND, (30011, 777))),
    "trimmed": lambda folder: saved(folder / "c.wav", SOUND[1234:-999]),
    "listed twice": lambda folder: Clip(str(folder / "0.wav")),
    "segment": lambda folder: replace(saved(folder / "c.wav", np.pad(SOUND, 16000)), start=0.9, end=2.2),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_copy_is_found_in_any_form(tmp_path, form):
    takes = takes_in(tmp_path)
    copies = copies_among(tmp_path, [*takes, Utterance("b-0", "b", "sam", FORMS[form](tmp_path))])
    assert (copies.originals, copies.people, copies.faults) == ({"b-0": "a-0"}, {"a": "a", "b": "a"}, [])


@pytest.mark.parametrize(("name", "is_found"), [("a-0_(1)", True), ("a-0_-_Copy", True), ("a-1_(1)", False)])
def test_a_coarse_copy_is_found_by_its_name(tmp_path, name, is_found):
    noisy = SOUND + np.random.default_rng(0).normal(0, 0.4 * SOUND.std(), len(SOUND))
    takes = [Utterance("a-0", "a", "sam", saved(tmp_path / "0.wav", SOUND))]
    takes.append(Utterance("a-1", "a", "sam", saved(tmp_path / "1.wav", SOUND[::-1])))
    copies = copies_among(tmp_path, [*takes, Utterance(name, "a", "sam", saved(tmp_path / "c.wav", noisy))])
    assert copies.originals == ({name: "a-0"} if is_found else {})


def test_a_recording_cut_off_while_loud_is_the_same_sound():
    loudest = int(np.abs(SOUND).argmax())
    assert same_sound(SOUND, SOUND[: loudest + RATE // 8], RATE, BITS)


def test_one_sound_under_two_words_is_a_fault(tmp_path):
    faults = copies_among(tmp_path, [*takes_in(tmp_path), Utterance("a-x", "a", "o", FORMS["mp3"](tmp_path))]).faults
    assert {fault.id: fault.cause for fault in faults} == {
        "a-0": "is labelled sam, and is the same recording as a-x, which is labelled o",
        "a-x": "is labelled o, and is the same recording as a-0, which is labelled sam",
    }


def test_copies_of_several_microphones_are_found_and_discarded(tmp_path):
    takes = [replace(u, audio=None, microphones=(u.audio, u.audio)) for u in takes_in(tmp_path)]
    copy = Utterance("a-copy", "a", "sam", microphones=(None, FORMS["mp3"](tmp_path)))
    intake = take_in([*takes, copy], CorpusSettings(importer="x"), tmp_path / "data")
    intake.discard(find_copies(intake).originals)
    assert set(intake.heard) == {path.stem for path in tmp_path.glob("data/mic?/wav/*")} == {u.id for u in takes}


def test_supplied_features_are_compared_whatever_their_offset_scale_and_ends(tmp_path):
    rng = np.random.default_rng(0)
    word = rng.standard_normal((80, 13)).cumsum(axis=0)
    frames = {f"a-{k}": word + rng.standard_normal(word.shape) for k in range(5)}
    frames["a-copy"] = 3 * frames["a-2"][4:-3] + 7
    with ArchiveWriter(tmp_path / "given.ark", compress=True) as archive:
        listed = [Utterance(id_, "a", "go", features=archive.write(id_, frames[id_].astype("f"))) for id_ in frames]
    assert copies_among(tmp_path, listed).originals == {"a-copy": "a-2"}


def test_videos_without_sound_are_compared_by_their_pictures(tmp_path):
    for k, (_, pictures) in enumerate(TAKES):
        write_video(tmp_path / f"{k}.mkv", pictures, FPS)
    write_video(tmp_path / "darker.mkv", (0.9 * PICTURES[2:]).astype(np.uint8), FPS)
    listed = [Utterance(f"a-{path.stem}", "a", "sam", video=Clip(str(path))) for path in tmp_path.glob("*.m*")]
    assert copies_among(tmp_path, listed).originals == {"a-darker": "a-0"}


def test_silence_beside_different_videos_is_no_copy(tmp_path):
    silence, listed = saved(tmp_path / "silence.wav", np.zeros(RATE)), takes_in(tmp_path)
    for k in 1, 2:
        write_video(tmp_path / f"{k}.mkv", TAKES[k][1], FPS)
        listed[k] = replace(listed[k], audio=silence, video=Clip(str(tmp_path / f"{k}.mkv")))
    assert not copies_among(tmp_path, listed).originals


def test_real_takes_are_no_copies(tmp_path, corpora):
    paths = sorted(corpora.glob("fsdd/recordings/*_nicolas_*.wav"))
    assert len(paths) > 100
    listed = [Utterance(path.stem, "nicolas", path.stem[0], Clip(str(path))) for path in paths]
    assert not copies_among(tmp_path, listed).originals


def test_candidates_are_those_of_comparing_all_pairs_and_stay_few():
    rng = np.random.default_rng(0)
    bits = rng.random((2000, BITS)) < 0.5
    bits[:100] = bits[100:200] ^ (rng.random((100, BITS)) < 0.2)
    assert sorted(candidates([np.packbits(row).tobytes() for row in bits])) == [(k, k + 100) for k in range(100)]
    assert len(candidates([bytes(BITS // 8)] * 2000)) <= CANDIDATES * 2000


SAID = [Utterance(f"{speaker}-{word}", speaker, word) for speaker in "abcdefz" for word in ("go", "no", "up")]
PEOPLE = {"a": "a", "z": "a"}


@pytest.mark.parametrize("given", ["dealt", "test", "file", "importer"])
def test_no_split_divides_a_person(tmp_path, given):
    (tmp_path / "folds").write_text("a 1\nb 1\nc 2\nd 2\ne 3\nf 0\nz 3\n")
    settings = {"test": FoldSettings(test="^z"), "file": FoldSettings(file=str(tmp_path / "folds"))}
    said = [replace(u, fold=int(u.speaker in "ab")) for u in SAID] if given == "importer" else SAID
    kept = assign_folds(said, settings.get(given, FoldSettings()), {"z-go"}, PEOPLE)
    assert [u.id for u in kept] == [u.id for u in SAID if u.id != "z-go"]
    splits = main_splits(as_people(kept, PEOPLE))
    for split in splits + [dev for main in splits for dev in dev_splits(main, 4)]:
        assert not ({u.id[0] for u in split.train} & {"a", "z"} and {u.id[0] for u in split.test} & {"a", "z"})
    assert any(u.id == "z-no" for split in splits for u in split.test)


def test_a_test_set_of_nothing_but_copies_is_refused():
    said = [replace(u, speaker="unknown") for u in SAID]
    with pytest.raises(InputError, match=r"nothing to test.*z-go.* are copies"):
        assign_folds(said, FoldSettings(test="^z"), {"z-go", "z-no", "z-up"})


def test_stage_1_names_the_copies_and_keeps_their_speakers_together(tmp_path):
    for k, speaker in enumerate(["anna", "omar", "zoe"]):
        saved(tmp_path / f"corpus/go/{speaker}_1.wav", TAKES[2 * k][0])
        saved(tmp_path / f"corpus/stop/{speaker}_1.wav", TAKES[2 * k + 1][0])
    saved(tmp_path / "corpus/go/zoe_2.mp3", SOUND)
    places = "--corpus", tmp_path / "corpus", "--workdir", tmp_path / "work", "--set", r"speaker_pattern=/([a-z]+)_\d"
    printed = command(REPO / "egs/template/run.sh", *places, "--stop-stage", "1")
    assert "1 recording left out for being a copy" in printed
    assert "anna is zoe" in printed
    clean = tmp_path / "work/data/clean"
    assert len((clean / "copies.tsv").read_text().splitlines()) == 2
    assert len(keyed(clean / "utt2hash")) == len(list(clean.glob("wav/*"))) == 6
    assert {(u.speaker, u.fold) for u in read_people(clean)} == {("omar", 1), ("zoe", 2)}
