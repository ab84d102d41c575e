import shutil

import pytest

from wordfuse.errors import InputError
from wordfuse.recognizer.recordings import read_recordings

KNOWN = "Lights_on", "aus", "test"


def touched(folder, paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).touch()
    return folder


@pytest.mark.parametrize(
    "words",
    [
        {"lights on/1.wav": "Lights_on", "AUS/1.wav": "aus", "Neu/1.wav": "Neu", "_unknown_/1.wav": "<unk>"},
        {"aus/1.wav": "aus"},
        {"neu/1.wav": "neu", "neu/2.wav": "neu"},
        {"neu/1.wav": "neu", "alt/1.wav": "alt"},
        {"test/1.wav": "test", "test/2.wav": "test"},
        {"anna/aus/1.wav": "aus", "omar/aus/1.wav": "aus"},
        {"aus/anna/1.wav": "aus", "aus/omar/1.wav": "aus"},
        {"aus/anna/1.wav": "aus", "neu/anna/1.wav": "neu", "aus/omar/1.wav": "aus", "neu/omar/1.wav": "neu"},
        {"aus_1.wav": "aus", "aus_2.wav": "aus"},
        {"anna_aus_1.wav": "aus", "omar_aus_1.wav": "aus"},
        {"anna/aus_1.wav": "aus", "anna/neu_1.wav": "neu", "omar/aus_1.wav": "aus", "omar/neu_1.wav": "neu"},
        {"radio.wav": "<unk>", "aus-dem-radio.wav": "<unk>", "kitchen.wav": "<unk>"},
        {"speaker1/a.wav": "<unk>", "speaker2/b.wav": "<unk>"},
        {"_unknown_/a.wav": "<unk>"},
    ],
)
def test_the_exports_words_settle_the_layout(tmp_path, words):
    corpus = touched(tmp_path / "new", words)
    found = read_recordings(corpus, KNOWN, tmp_path / "scratch").found
    assert {u.audio.path.removeprefix(f"{corpus}/"): u.word for u in found} == words


def test_the_corpus_can_be_a_words_own_folder(tmp_path):
    found = read_recordings(touched(tmp_path / "Aus", ["1.wav", "2.wav"]), KNOWN, tmp_path).found
    assert [u.word for u in found] == ["aus", "aus"]


def test_an_archive_with_speakers_above_one_word(tmp_path):
    corpus = touched(tmp_path / "new", ["anna/aus/1.wav", "omar/aus/1.wav"])
    archive = tmp_path / shutil.make_archive(corpus, "zip", corpus)
    found = read_recordings(archive, KNOWN, tmp_path / "scratch").found
    assert [(u.speaker, u.word) for u in found] == [("anna", "aus"), ("omar", "aus")]


def test_settings(tmp_path):
    corpus = touched(tmp_path / "new", ["anna/neu/1.wav", "omar/neu/1.wav"])
    found = read_recordings(corpus, KNOWN, tmp_path, ["corpus.vocabulary=neu", "speaker_pattern=^(a|o)"]).found
    assert [(u.speaker, u.word) for u in found] == [("a", "neu"), ("o", "neu")]
    for setting, message in ("speaker_patern=a", "Did you mean speaker_pattern"), ("speaker_pattern=(", "regular"):
        with pytest.raises(InputError, match=message):
            read_recordings(corpus, KNOWN, tmp_path, [setting])
