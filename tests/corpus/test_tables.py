import os
import pickle
import unicodedata
from dataclasses import replace

import kaldiio
import numpy as np
import pytest
from helpers import command
from hypothesis import given
from hypothesis import strategies as st

from wordfuse.corpus.archive import ArchiveWriter, read_archive, read_entry, read_features
from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.corpus.lexicon import read_lexicon
from wordfuse.corpus.settings import FoldSettings
from wordfuse.corpus.splits import assign_folds, dev_splits, main_splits
from wordfuse.corpus.utterance import Clip, Utterance
from wordfuse.errors import InputError

names = st.text("abZ09_-일é$'\"", min_size=1, max_size=5)


def test_archives_round_trip_and_kaldiio_reads_them(tmp_path):
    entries = {
        "m": np.eye(3, dtype="f4"),
        "v": np.arange(4, dtype="i4"),
        "그림": np.arange(256, dtype="u1").reshape(2, -1),
    }
    with ArchiveWriter(tmp_path / "a.ark") as archive:
        locations = {key: archive.write(key, values) for key, values in entries.items()}
    for read in dict(read_archive(tmp_path / "a.ark")), dict(kaldiio.load_ark(str(tmp_path / "a.ark"))):
        for key, values in entries.items():
            np.testing.assert_array_equal(read[key], values)
            np.testing.assert_array_equal(read_entry(locations[key]), values)


@pytest.mark.parametrize("options", [{"text": True}, {"compression_method": 2}])
def test_text_and_compressed_archives_are_read(tmp_path, options):
    values = np.random.default_rng(0).uniform(size=(20, 3)).astype("f4")
    kaldiio.save_ark(str(tmp_path / "a.ark"), {"a": values, "b": values}, **options)
    np.testing.assert_allclose(dict(read_archive(tmp_path / "a.ark"))["b"], values, atol=0.01)


def test_a_pickle_in_an_archive_is_refused_unread(tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "a.ark").write_bytes(b"a PKL" + pickle.dumps(Marker()))
    with pytest.raises(InputError, match="was not read"):
        list(read_archive(tmp_path / "a.ark"))
    assert not (tmp_path / "ran").exists()


def test_cut_and_nan_features_are_errors(tmp_path):
    with ArchiveWriter(tmp_path / "a.ark") as archive:
        nan, cut = archive.write("a", np.full((2, 2), np.nan, "f4")), archive.write("b", np.ones((9, 2), "f4"))
    os.truncate(tmp_path / "a.ark", (tmp_path / "a.ark").stat().st_size - 8)
    for location, cause in (nan, "NaN"), (cut, "cut short"):
        with pytest.raises(InputError, match=cause):
            read_features(location)


@given(st.dictionaries(names, st.tuples(names, names, st.booleans()), min_size=1, max_size=6))
def test_data_dirs_round_trip_in_kaldis_order(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("data")
    written = [
        Utterance(
            id_, speaker, word, Clip(f"/a b/{id_}.wav", 0.5 * cut), Clip("/v.mp4", 1, 2.25) if cut else None, fold=2
        )
        for id_, (speaker, word, cut) in rows.items()
    ]
    write_data_dir(folder, written)
    assert read_data_dir(folder) == sorted(written, key=lambda utterance: utterance.id)
    command("env", "LC_ALL=C", "sort", "-c", "-k1,1", folder / "text")


def test_a_data_dir_as_people_save_it_reads_like_a_clean_one(tmp_path):
    (tmp_path / "wav.scp").write_bytes("\ufeffrec\tsox a.flac -t wav - |\r\n\r\n".encode())
    (tmp_path / "segments").write_text("b rec 2 -1\na  rec  0  1.5 \n")
    (tmp_path / "text").write_text(unicodedata.normalize("NFD", "b 일\na no\n"), encoding="utf-8")
    pipe = "sox a.flac -t wav -"
    assert [(u.id, u.word, u.audio) for u in read_data_dir(tmp_path)] == [
        ("a", "no", Clip(pipe, 0, 1.5, piped=True)),
        ("b", "일", Clip(pipe, 2, None, piped=True)),
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("text", b"a x\nb y\na z\n", "text:3  a is listed twice"),
        ("text", b"a x\n", "text lacks b"),
        ("text", b"a x\nb\n", "has no word"),
        ("text", b"a x\nb caf\xe9\n", "text:2 is not UTF-8"),
        ("segments", b"a a 0 1\nb b 1,5 2\n", "segments:2"),
        ("format", b"version 2\n", "Upgrade wordfuse"),
    ],
)
def test_a_bad_table_is_named_with_its_line(tmp_path, name, text, message):
    (tmp_path / "wav.scp").write_text("a a.wav\nb b.wav\n")
    (tmp_path / name).write_bytes(text)
    with pytest.raises(InputError, match=message):
        read_data_dir(tmp_path)


def test_a_lexicon_names_the_words_it_lacks(tmp_path):
    (tmp_path / "lexicon.txt").write_text("no n o\nno n o w\n")
    assert read_lexicon(tmp_path / "lexicon.txt", ["no"]) == {"no": (("n", "o"), ("n", "o", "w"))}
    with pytest.raises(InputError, match="lacks up, yes"):
        read_lexicon(tmp_path / "lexicon.txt", ["yes", "no", "up"])


def corpus(speakers, takes=3):
    return [Utterance(f"s{s:02}-{w}-{t}", f"s{s:02}", w) for s in range(speakers) for w in "ab" for t in range(takes)]


@given(st.integers(2, 20))
def test_speakers_are_dealt_in_turn_and_never_on_both_sides(speakers):
    utterances = assign_folds(corpus(speakers)[::-1], FoldSettings())
    assert all(utterance.fold == int(utterance.speaker[1:]) % 4 + 1 for utterance in utterances)
    *folds, everything = main_splits(utterances)
    assert (everything.name, len(everything.train), everything.test) == ("all", len(utterances), ())
    for fold in folds:
        turns = dev_splits(fold, 4)
        assert not fold.shares_speakers
        assert speakers == 2 or not any(turn.shares_speakers for turn in turns)
        assert all({*turn.train, *turn.test} == {*fold.train} for turn in turns)
        assert sum(len(turn.test) for turn in turns) == len(fold.train)


def test_one_speakers_folds_each_get_every_word():
    folds = main_splits(assign_folds(corpus(1, takes=4), FoldSettings()))[:-1]
    assert [sorted(utterance.word for utterance in fold.test) for fold in folds] == [["a", "b"]] * 4


def test_users_bring_their_own_split(tmp_path):
    (tmp_path / "folds").write_text("s00 0\ns01 1\ns01-a-0 7\n")
    assert [u.fold for u in assign_folds(corpus(2, 1), FoldSettings(file=str(tmp_path / "folds")))] == [0, 0, 7, 1]
    assert [u.fold for u in assign_folds(corpus(1, 2), FoldSettings(test="-1$"))] == [0, 1, 0, 1]
    given_folds = [replace(utterance, fold=n) for n, utterance in enumerate(corpus(1, 1))]
    assert assign_folds(given_folds, FoldSettings()) == given_folds
    with pytest.raises(InputError, match="nothing to test"):
        assign_folds(corpus(2), FoldSettings(test="nobody"))
    with pytest.raises(InputError, match="s02-a-0 has no fold"):
        assign_folds(corpus(3), FoldSettings(file=str(tmp_path / "folds")))
