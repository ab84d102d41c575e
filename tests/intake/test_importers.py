"""Each importer on a miniature of its publisher's layout, and on the real recordings where they are at hand."""

import struct

import numpy as np
import pytest
import scipy.io
from helpers import REPO

from wordfuse.corpus.archive import read_features
from wordfuse.corpus.lexicon import read_lexicon
from wordfuse.corpus.utterance import Fault, Utterance
from wordfuse.intake.importer import Importer
from wordfuse.media.video import read_video


def imported(name, corpus, converted):
    found = Importer.load(REPO / "local" / f"{name}.py").utterances(corpus, converted)
    return {u.id: u for u in found if isinstance(u, Utterance)}, {f.id: f.cause for f in found if isinstance(f, Fault)}


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def test_fsdd(tmp_path):
    names = "recordings/7_theo_49.wav", "recordings/._7_theo_49.wav", "recordings/notes.wav", "utils/beep.wav"
    utterances, faults = imported("fsdd", lay_out(tmp_path, {f"top/{name}": "" for name in names}), tmp_path)
    assert [(u.id, u.speaker, u.word) for u in utterances.values()] == [("theo-seven-49", "theo", "seven")]
    assert list(faults) == ["notes"]


def test_asc(tmp_path):
    names = "dataset/zoom in/00000003_NO_10.WAV", "dataset/.DS_Store", "background_noise/fan.wav"
    utterances, faults = imported("asc", lay_out(tmp_path, dict.fromkeys(names, "")), tmp_path)
    assert ([(u.id, u.word) for u in utterances.values()], faults) == ([("00000003-zoom_in-10", "zoom_in")], {})


def test_grid_pairs_folders_by_their_sentences(tmp_path):
    def alignment(start, digit):
        return f"0 {start} sil\r\n{start} {start + 5000} {digit}\r\n"

    files = dict.fromkeys(["s10/a.mpg", "s10/b.mpg", "s10/lost.mpg", "s13/a.mpg", "s13/c.mpg", "s13/Thumbs.db"], "")
    files |= dict.fromkeys(["s2/a.mpg", "s2/x.mpg", "s2/y.mpg"], "")
    files |= {"alignments/s13/a.align": alignment(25000, "one"), "alignments/s13/b.align": alignment(500, "two")}
    files |= {"alignments/s10/a.align": alignment(50000, "one"), "alignments/s10/c.align": "0 1 sil\n"}
    files |= {"alignments/s10/d.align": "", "alignments/s13/e.align": ""}
    utterances, faults = imported("grid", lay_out(tmp_path, files), tmp_path)
    assert {id_: (u.word, u.video.start, u.video.end) for id_, u in utterances.items()} == {
        "s10-a": ("one", 0.96, 1.24),
        "s10-b": ("two", 0, 0.26),
        "s13-a": ("one", 1.96, 2.24),
    }
    assert set(faults) == {"s10-lost", "s13-c", "s2-a", "s2-x", "s2-y"}


def test_avletters(tmp_path):
    features = np.arange(52, dtype=">f4").reshape(2, 26)
    htk = struct.pack(">IIHH", 2, 200000, 104, 326) + features.tobytes()
    sounds = {
        "Audio/mfcc/Clean/B3_Yi.mfcc": htk,
        "Audio/mfcc/Clean/C1_Yi.mfcc": htk[:-4],
        "Audio/mfcc/10dB/B3_Yi.mfcc": "",
    }
    corpus = lay_out(tmp_path / "corpus", sounds | {"Lips/D1_Yi-lips.mat": ""})
    frames = np.random.default_rng(0).integers(256, size=(3, 60, 80), dtype=np.uint8)
    scipy.io.savemat(corpus / "Lips" / "B3_Yi-lips.mat", {"vid": np.column_stack([f.ravel(order="F") for f in frames])})
    utterances, faults = imported("avletters", corpus, tmp_path / "converted")
    np.testing.assert_array_equal(read_features(utterances["Yi-B-3"].features), features)
    np.testing.assert_array_equal(read_video(utterances["Yi-B-3"].video).frames, frames)
    assert set(faults) == {"Yi-C-1", "Yi-D-1"}


@pytest.mark.parametrize(("name", "words"), [("asc", 40), ("fsdd", 10), ("grid", 10)])
def test_real_corpora_import_whole_and_their_lexicons_cover_them(corpora, tmp_path, name, words):
    utterances, faults = imported(name, corpora / name, tmp_path)
    assert not faults
    assert len(utterances) == sum(
        path.suffix in (".wav", ".flac", ".mp4", ".mpg") for path in (corpora / name).rglob("*")
    )
    assert (
        len(read_lexicon(REPO / "egs" / name / "conf" / "lexicon.txt", (u.word for u in utterances.values()))) == words
    )
