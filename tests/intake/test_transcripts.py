"""Sentences in each layout, and the importers of the recipes that have them."""

import numpy as np
import pytest
import soundfile
from helpers import REPO, tone, write_film

from wordfuse.corpus.lexicon import spelled
from wordfuse.corpus.settings import CorpusSettings, FoldSettings
from wordfuse.corpus.utterance import faults_in
from wordfuse.errors import InputError
from wordfuse.intake.listing import list_corpus


def listed(corpus, importer="template", corrections=None, **settings):
    (converted := corpus.parent / "converted").mkdir(exist_ok=True)
    settings = CorpusSettings(importer=importer, **settings)
    listing = list_corpus(REPO / f"local/{importer}.py", corpus, converted, None, settings, FoldSettings(), corrections)
    assert not faults_in(listing.found)
    return sorted(listing.found, key=lambda utterance: utterance.id)


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus").mkdir()
    return tmp_path / "corpus"


def write_list(corpus, column, labels):
    (corpus / "list.tsv").write_text(f"path\t{column}\n" + "".join(f"{n}.wav\t{x}\n" for n, x in enumerate(labels)))
    return corpus / "list.tsv"


def test_a_data_dirs_sentences_lose_their_marks_and_punctuation(corpus):
    text = ["<s> Lights  on, please. </s>", "lights [noise] off", "on - off", "lights <UNK>", "[noise]", "it's 5"]
    (corpus / "text").write_text("".join(f"u{n} {said}\r\n" for n, said in enumerate(text)))
    (corpus / "wav.scp").write_text("".join(f"u{n} {n}.wav\n" for n in range(len(text))))
    assert [u.word for u in listed(corpus)] == ["lights on please", "lights off", "on off", "<unk>", "<unk>", "it's 5"]
    assert [u.word for u in listed(corpus, vocabulary="lights on off")][:3] == ["<unk>", "lights off", "on off"]
    assert [u.word for u in listed(corpus, leave_out="lights")] == ["on off", "<unk>", "it's 5"]
    (corrections := corpus.parent / "corrections").write_text(f"{listed(corpus)[2].id} relabel off on  # heard\n")
    assert listed(corpus, corrections=corrections)[2].word == "off on"


@pytest.mark.parametrize(
    ("column", "takes", "setting", "expected"),
    [
        ("transcript", 1, "auto", "zoom in"),
        ("text", 3, "auto", "zoom_in"),
        ("label", 1, "auto", "zoom_in"),
        ("label", 3, True, "zoom in"),
        ("text", 1, False, "zoom_in"),
    ],
)
def test_a_list_has_sentences_unless_they_are_commands(corpus, column, takes, setting, expected):
    utterances = listed(write_list(corpus, column, ["zoom in", "zoom out now"] * takes), sentences=setting)
    assert min(utterance.word for utterance in utterances) == expected


def test_a_stray_sentence_among_isolated_words_is_asked_about(corpus):
    with pytest.raises(InputError, match=r"only 1 of 41 .*\(up please\).*corpus.sentences=true"):
        listed(write_list(corpus, "text", [*(f"word{n}" for n in range(40)), "up please"]))


def test_letters_tell_apart_words_that_differ_in_their_marks():
    words = "काल", "कुल", "ดี", "ดู", "かぎ", "かき", "мой", "мои"
    assert len(set(map(spelled, words))) == len(words)


def test_yesno_is_split_as_kaldi_splits_it(corpus):
    for name in "1_0", "0_1", "1_1", "0_0":
        soundfile.write(corpus / f"{name}.wav", tone(), 8000)
    assert [(u.word, u.fold) for u in listed(corpus, "yesno")] == [
        ("NO NO", 0),
        ("NO YES", 0),
        ("YES NO", 1),
        ("YES YES", 1),
    ]


@pytest.mark.parametrize("form", ["sph", "<", ">"])
def test_an4_is_read_in_each_form_that_it_is_published_in(corpus, form):
    (corpus / "etc").mkdir()
    (corpus / "etc/an4.dic").write_text("GO G OW\n")
    (corpus / "etc/an4_train.transcription").write_text("<s> GO A </s> (an1-fash-b)\n")
    (corpus / "etc/an4_test.transcription").write_text("A B (an2-mjgk-b)\n")
    for name in "an4_clstk/fash/an1-fash-b", "an4test_clstk/mjgk/an2-mjgk-b":
        (path := corpus / "wav" / name).parent.mkdir(parents=True)
        if form == "sph":
            soundfile.write(path.with_suffix(".sph"), tone(level=0.05), 16000, format="NIST")
        else:
            path.with_suffix(".raw").write_bytes((32768 * tone(level=0.05)).astype(f"{form}i2").tobytes())
    utterances = listed(corpus, "an4")
    assert [(u.speaker, u.word, u.fold) for u in utterances] == [("fash", "GO A", 0), ("mjgk", "A B", 1)]
    np.testing.assert_allclose(soundfile.read(utterances[0].audio.path)[0], tone(level=0.05), atol=1e-4)
    assert (corpus.parent / "converted/lexicon.txt").read_text() == "GO G OW\n"


def test_a_grid_file_is_named_by_its_sentence(corpus):
    (corpus / "s7").mkdir()
    write_film(corpus / "s7/pwizzs.mkv", np.zeros((2, 8, 8), np.uint8), [0, 0.04], tone())
    assert [(u.speaker, u.word) for u in listed(corpus, "grid_sentences")] == [("s7", "place white in z zero soon")]


def test_grids_names_agree_with_its_alignments(corpora, corpus):
    (corpus / "s1").mkdir()
    for video in sorted((corpora / "grid/s1").iterdir())[::8]:
        (corpus / "s1" / video.name).symlink_to(video)
    for utterance in listed(corpus, "grid_sentences"):
        aligned = (corpora / f"grid/alignments/s1/{utterance.id[3:]}.align").read_text().split()[2::3]
        assert utterance.words == [word for word in aligned if word not in ("sil", "sp")]
