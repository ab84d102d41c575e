"""What stage 1 makes of a user's folders, lists and corrections. No recording is opened, so the files are empty."""

import itertools
import re
import shlex
import subprocess
import unicodedata
from collections import Counter

import pytest
from helpers import REPO
from hypothesis import given
from hypothesis import strategies as st

from wordfuse.corpus.datadir import write_data_dir
from wordfuse.corpus.layouts import is_list, listed_files, locate
from wordfuse.corpus.layouts.ids import in_kaldi_order
from wordfuse.corpus.settings import CorpusSettings, FoldSettings
from wordfuse.corpus.utterance import Clip, Fault, Utterance
from wordfuse.errors import InputError
from wordfuse.intake.listing import list_corpus, report_faults

MANUAL = r"([^/_]+)_[^/]*$"
SPEAKERS = "anna", "lucas", "omar", "theo"
ENGLISH, GERMAN = ("one", "two", "zero"), ("eins", "null", "zwei")


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def build(folder, layout, words=ENGLISH, test="test"):
    """Each path with its speaker and word. W is the word, S the speaker, N their number, T the take, X their set."""
    truth = {}
    for (number, speaker), word, take in itertools.product(enumerate(SPEAKERS, 1), words, "01"):
        fields = {"W": word, "S": speaker, "N": f"0{number}", "T": take, "X": test if speaker == "theo" else "train"}
        truth[re.sub("[WSNTX]", lambda match, fields=fields: fields[match[0]], layout) + ".wav"] = speaker, word
    touch(folder, *truth)
    return truth


def read(corpus, pattern=None, corrections=None, **settings):
    settings = CorpusSettings(importer="template", **settings)
    return list_corpus(REPO / "local/template.py", corpus, corpus, pattern, settings, FoldSettings(), corrections)


def by_path(listing, corpus):
    return {u.audio.path.removeprefix(f"{corpus}/"): (u.speaker, u.word) for u in listing.found}


def offered(error, setting):
    """The values of a setting that a message offers."""
    options = [shlex.split(text)[0] for text in re.findall(r"--set ('[^']*')", str(error.value))]
    return [option.partition("=")[2] for option in options if option.startswith(setting)]


@pytest.mark.parametrize(
    ("layout", "words", "pattern"),
    [
        ("S/W/T", ENGLISH, ""),
        ("S/W/T", ENGLISH, MANUAL),
        ("top/S/W/W_T", ENGLISH, ""),
        ("S/W/W_T", ENGLISH, MANUAL),
        ("S/W/take_T", ENGLISH, MANUAL),
        ("S/W_T", ENGLISH, ""),
        ("S/W_T", ENGLISH, MANUAL),
        ("S_W_T", ENGLISH, MANUAL),
        ("W/S_T", ("speaker_off", "speaker_on"), MANUAL),
        ("S/W/T", GERMAN, "^([^/]+)/"),
        ("S/W/S_T", GERMAN, MANUAL),
        ("W/S/T", GERMAN, "/([^/]+)/"),
        ("W/sessionT/S_1", GERMAN, MANUAL),
        ("2024-01-1T/W/S_1", GERMAN, MANUAL),
        ("S/W_T", ENGLISH, "^([^/]+)/"),
        ("X/W/S_T", GERMAN, MANUAL),
        ("W/X/S_T", GERMAN, MANUAL),
        ("X/S/W/T", ENGLISH, ""),
        ("W/S_nohash_T", GERMAN, ""),
        ("W/S_T", ("test", "train", "bus"), MANUAL),
        ("W/S_T", ("0", "1", "007", "A", "+", "c", "c#", "=1", "-1", "1.5", "it's", "<up>"), MANUAL),
    ],
)
def test_words_and_speakers_are_found_wherever_they_lie(tmp_path, layout, words, pattern):
    truth = build(tmp_path, layout, words)
    listing = read(tmp_path, pattern)
    assert by_path(listing, tmp_path) == truth
    assert {u.speaker for u in listing.found if u.fold} == ({"theo"} if "X" in layout else set())
    assert len({u.id for u in listing.found}) == len(truth)


@pytest.mark.parametrize("layout", ["speakerN/W/T", "spkN/W_T", "sN/W/T"])
def test_folders_that_are_called_speakers_are_no_words(tmp_path, layout):
    truth = build(tmp_path, layout, GERMAN)
    assert by_path(read(tmp_path), tmp_path) == {path: (path.split("/")[0], word) for path, (_, word) in truth.items()}


@pytest.mark.parametrize(
    ("layout", "words"), [("S/W/T", GERMAN), ("W/S/T", GERMAN), ("W/S/T", ("10", "20")), ("S/W_T", ("left", "right"))]
)
def test_where_two_levels_could_be_the_words_the_way_out_works(tmp_path, layout, words):
    truth = build(corpus := tmp_path / "corpus", layout, words)
    with pytest.raises(InputError, match="which of these are the words") as error:
        read(corpus)
    assert " ".join(words) in offered(error, "corpus.vocabulary")
    (tmp_path / "lexicon").write_text("".join(f"{word} a\n" for word in words))
    for settings in {"vocabulary": words}, {"lexicon": str(tmp_path / "lexicon")}:
        found = by_path(read(corpus, **settings), corpus)
        assert {path: word for path, (_, word) in found.items()} == {path: word for path, (_, word) in truth.items()}


def test_numbered_folders_are_no_words_where_the_names_have_those(tmp_path):
    truth = build(spelt := tmp_path / "spelt", "N/W_N_T")
    assert by_path(read(spelt), spelt) == {path: (path[:2], word) for path, (_, word) in truth.items()}
    truth = build(digits := tmp_path / "digits", "N/W_N_T", "012")
    with pytest.raises(InputError, match="vocabulary=0 1 2"):
        read(digits)
    found = by_path(read(digits, MANUAL, vocabulary=("0", "1", "2")), digits)
    assert found == {path: (path[:2], word) for path, (_, word) in truth.items()}


def test_one_persons_sessions_are_not_taken_for_several_speakers(tmp_path):
    build(tmp_path, "S_dayT/W/1")
    assert {utterance.speaker for utterance in read(tmp_path).found} == {"unknown"}


@pytest.mark.parametrize(
    "table", [b"note\ncaf\xe9", "a,b".encode("utf-16"), b"file,label\nx.wav,a", b"path,speaker\nx.wav,anna"]
)
def test_an_unrelated_table_beside_the_folders_is_passed_over(tmp_path, table):
    truth = build(tmp_path, "W/S_T")
    (tmp_path / "other.csv").write_bytes(table)
    listing = read(tmp_path, MANUAL)
    assert by_path(listing, tmp_path) == truth
    assert any("passed over" in note and "other.csv" in note for note in listing.notes)


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16"])
def test_a_list_beside_the_folders_must_be_utf_8(tmp_path, encoding):
    build(tmp_path, "W/S_T")
    (tmp_path / "list.csv").write_text("path,word,speaker\none/anna_0.wav,one,zoë\n", encoding)
    with pytest.raises(InputError, match="not UTF-8"):
        read(tmp_path)


def test_underscores_mark_noise_and_intruders_and_a_hyphen_is_a_space(tmp_path):
    folders = "zoom in", "zoom-in", "noise", "_silence", "__background__", "_unknown", "_other_"
    touch(tmp_path, *(f"{folder}/{number}.wav" for number, folder in enumerate(folders)))
    words = Counter(utterance.word.replace("-", "_") for utterance in read(tmp_path).found)
    assert words == {"zoom_in": 2, "noise": 1, "<unk>": 2}
    assert len({utterance.word for utterance in read(tmp_path).found}) == 3


def test_folders_that_may_be_rooms_are_not_taken_for_speakers(tmp_path):
    touch(tmp_path, *(f"{room}/{word}/anna_1.wav" for room in ("hall", "kitchen") for word in ENGLISH))
    assert "not speaker-independent" in read(tmp_path).label


def test_ids_of_word_folders_are_the_speaker_the_word_and_the_rest_of_the_path(tmp_path):
    touch(tmp_path, "top/eins/a/anna_1.wav", "top/eins/b/omar_1.wav", "top/null/c/anna_1.wav")
    assert [u.id for u in read(tmp_path, MANUAL).found] == [
        "anna-eins-a-anna_1",
        "omar-eins-b-omar_1",
        "anna-null-c-anna_1",
    ]


@pytest.mark.parametrize("test", ["test", "Testing", "dev", "valid", "validation", "eval", "test_set"])
def test_the_test_folder_is_fold_1(tmp_path, test):
    build(tmp_path, "X/W/S_T", test=test)
    assert {(u.speaker == "theo", u.fold) for u in read(tmp_path, MANUAL).found} == {(True, 1), (False, 0)}


@pytest.mark.parametrize("beside", ["extra/one/bo_1.wav", "_unknown_/bo_1.wav"])
def test_another_folder_beside_the_sets_is_not_tested(tmp_path, beside):
    build(touch(tmp_path, beside), "X/W/S_T")
    found = read(tmp_path, MANUAL).found
    assert (len(found), {u.speaker for u in found if u.fold}) == (25, {"theo"})


def test_numbered_speakers_are_told_from_digits_by_the_vocabulary(tmp_path):
    touch(tmp_path, *(f"{speaker}/{digit}/take1.wav" for speaker in "12" for digit in "0123"))
    assert {(u.speaker, u.word) for u in read(tmp_path, vocabulary=list("0123")).found} >= {("1", "0"), ("2", "3")}


def test_sets_without_words_stop(tmp_path):
    truth = build(tmp_path, "X/W_S_T", GERMAN)
    with pytest.raises(InputError, match="no folders for two or more words"):
        read(tmp_path)
    assert by_path(read(tmp_path, "_([a-z]+)_", vocabulary=GERMAN), tmp_path) == truth


def test_speech_commands_are_read_as_published(tmp_path):
    truth = build(tmp_path, "W/S_nohash_T")
    touch(tmp_path, "_background_noise_/pink.wav", "_silence_/1.wav", "_unknown_/cat_0cb74144_nohash_0.wav", "LICENSE")
    for name, speaker in ("testing", "theo"), ("validation", "omar"):
        (tmp_path / f"{name}_list.txt").write_text("".join(f"{path}\r\n" for path in truth if speaker in path))
    for pattern in "", MANUAL:
        listing = read(tmp_path, pattern)
        assert by_path(listing, tmp_path) == truth | {"_unknown_/cat_0cb74144_nohash_0.wav": ("0cb74144", "<unk>")}
        assert Counter(u.speaker for u in listing.found if u.fold) == {"theo": 6}
        assert all(name in str(listing.notes) for name in ("pink.wav", "_silence_/1.wav", "LICENSE"))


@pytest.mark.parametrize(
    ("layout", "pattern", "cause"),
    [
        ("W/0T_S", MANUAL, "numbers of takes"),
        ("W/takeT_S", MANUAL, "takes or dates"),
        ("W/2024-01-1T_S", MANUAL, "takes or dates"),
        ("W/W_S_T", MANUAL, "the words"),
        ("W/vT_S", MANUAL, "numbers of takes"),
        ("W/NT_S", MANUAL, "numbers of takes"),
        ("W/S/T", MANUAL, "no speaker in any path"),
        ("W/S_T", "^([^/]+)/", "the words"),
        ("W/S_T", r"([^/]+)\.wav", "number of a take"),
        ("W/S_T", r"(.+)\.wav", "in every file"),
        ("X/W/S_T", "^([^/]+)/", "sets of a split"),
    ],
)
def test_a_pattern_that_finds_no_speakers_stops_and_offers_one_that_does(tmp_path, layout, pattern, cause):
    truth = build(tmp_path, layout)
    with pytest.raises(InputError, match=f"speaker_pattern finds [^:]*({cause})") as error:
        read(tmp_path, pattern)
    assert by_path(read(tmp_path, *offered(error, "speaker_pattern")), tmp_path) == truth


@pytest.mark.parametrize(
    ("layout", "pattern"), [("W/N_NO_T", MANUAL), ("W/N_S_T", MANUAL), ("W/T_S", r"(?P<speaker>\d)")]
)
def test_speakers_may_be_numbers(tmp_path, layout, pattern):
    build(tmp_path, layout)
    assert all(u.speaker.isdecimal() for u in read(tmp_path, pattern).found)


def test_spellings_of_one_name_are_merged_and_settings_still_match(tmp_path):
    words = [
        "zero",
        "Zero",
        "ZERO!",
        "one",
        "one.",
        "“one”",
        "\uff4f\uff4e\uff45",
        "Été",
        unicodedata.normalize("NFD", "été"),
    ]
    rows = [f"{n}.wav\t{word}\t{'Theo' if n == 1 else 'theo'}\n" for n, word in enumerate(words)]
    (corpus := tmp_path / "list.tsv").write_text("path\tword\tspeaker\n" + "".join(rows), encoding="utf-8")
    listing = read(corpus)
    assert Counter((u.speaker, u.word) for u in listing.found) == {
        ("theo", "zero"): 3,
        ("theo", "one"): 4,
        ("theo", "été"): 2,
    }
    assert all(merged in str(listing.notes) for merged in ("Theo as theo", "Zero as zero", "one. as one"))
    assert Counter(u.word for u in read(corpus, vocabulary=["Zero"], leave_out=["ONE"]).found) == {
        "Zero": 3,
        "<unk>": 2,
    }
    (tmp_path / "lexicon").write_text("ZERO z\nONE w\n")
    (tmp_path / "fixes").write_text("Theo-Zero-1 relabel One\n")
    found = read(corpus, corrections=tmp_path / "fixes", lexicon=str(tmp_path / "lexicon")).found
    assert Counter(u.word for u in found) == {"ZERO": 2, "ONE": 5, "été": 2}
    assert {u.word for u in read(corpus, vocabulary=["zero", "Zero"]).found} == {"zero", "Zero", "<unk>"}


def write_list(path, header, truth, row="{path},{word},{speaker}"):
    rows = [row.format(path=name, speaker=speaker, word=word) for name, (speaker, word) in truth.items()]
    path.write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("client_id\tpath\tsentence_id\tsentence\tup_votes", "{speaker}\t{path}\t7\t{word}\t2"),
        ("wav_filename,wav_filesize,transcript,speaker", "{path},9,{word},{speaker}"),
        ("file_name,word,sentence,speaker", "{path},{word},say it,{speaker}"),
        ("path,speaker", "{path},{speaker}"),
    ],
)
def test_a_list_beside_the_folders_is_read_and_its_speakers_win(tmp_path, header, row):
    truth = build(tmp_path, "W/xN_T")
    write_list(tmp_path / "metadata.csv", header, truth, row)
    listing = read(tmp_path, MANUAL)
    assert by_path(listing, tmp_path) == truth
    assert "speaker_pattern is not used" in str(listing.notes)


def test_common_voices_lists_are_one_split(tmp_path):
    truth = build(tmp_path / "en/clips", "W_S_T")
    touch(tmp_path, "en/clips/rejected.wav")
    sets = {"train": ("anna", "lucas"), "dev": ("omar",), "test": ("theo",), "validated": SPEAKERS}
    for name, speakers in sets.items():
        rows = {path: said for path, said in truth.items() if said[0] in speakers}
        write_list(tmp_path / f"en/{name}.tsv", "path\tsentence\tclient_id", rows, "{path}\t{word}\t{speaker}")
    listing = read(tmp_path)
    assert (len(listing.found), by_path(listing, tmp_path / "en/clips")) == (24, truth)
    assert {u.speaker for u in listing.found if u.fold} == {"theo"}
    assert "rejected.wav" in str(listing.notes)


def test_lists_that_may_not_be_the_corpus_stop(tmp_path):
    truth = build(tmp_path, "W/S_T")
    write_list(tmp_path / "noisy.csv", "path,word,speaker", dict(list(truth.items())[:2]))
    with pytest.raises(InputError, match="only 2 of the 24"):
        read(tmp_path)
    write_list(tmp_path / "other.csv", "path,word,speaker", truth)
    with pytest.raises(InputError, match="several lists"):
        read(tmp_path)


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize(
    "notes",
    [{3: '"too far'}, {3: '"too far', 9: 'by 5"'}, {3: '"a', 9: '"b'}, {23: '"a'}, {3: '"two\nlines"', 4: '"a"", b"'}],
)
def test_a_quote_in_a_note_costs_no_row(tmp_path, delimiter, notes):
    truth = build(tmp_path, "W/S_T")
    rows = [[path, word, notes.get(n, ""), speaker] for n, (path, (speaker, word)) in enumerate(truth.items())]
    (tmp_path / "a.csv").write_text("\n".join(map(delimiter.join, [["path", "word", "note", "speaker"], *rows])))
    assert by_path(read(tmp_path / "a.csv"), tmp_path) == truth


def test_a_stray_quote_in_a_word_is_named_by_its_line(tmp_path):
    (tmp_path / "a.csv").write_text('path,word\na.wav,up\nb.wav,"up\nc.wav,down\n')
    with pytest.raises(InputError, match=r"a\.csv:3  has a quote"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("columns", "cells", "span"),
    [
        ("start,duration", "0.1,0.2", (0.1, 0.3)),
        ("offset,duration", "1,0.5", (1, 1.5)),
        ("start,duration", "5E-02,\uff11", (0.05, 1.05)),
        ("Duration (s)", "0.2", (0, 0.2)),
        ("start,end,duration", "1,2,1", (1, 2)),
    ],
)
def test_a_duration_ends_the_clip(tmp_path, columns, cells, span):
    (tmp_path / "a.csv").write_text(f"path,word,{columns}\na.wav,up,{cells}\n")
    assert [u.audio for u in read(tmp_path / "a.csv").found] == [Clip(str(tmp_path / "a.wav"), *span)]


@pytest.mark.parametrize("name", ["a.xlsx", "a.XLS", "a.ods"])
def test_a_spreadsheet_is_named_as_one(tmp_path, name):
    assert is_list(touch(tmp_path, name, "audio/a.wav") / name)
    for corpus in tmp_path / name, tmp_path:
        with pytest.raises(InputError, match=r"spreadsheet.*CSV"):
            read(corpus)


def test_a_correction_stays_with_its_recording_in_any_order_of_rows(tmp_path):
    rows, fixes, corpus = (
        ["a/1.wav,up,anna", "b/1.wav,up,anna", "c/1.wav,up,anna"],
        tmp_path / "fixes",
        tmp_path / "a.csv",
    )
    for order in itertools.permutations(rows):
        corpus.write_text("\n".join(["path,word,speaker", *order]))
        if not fixes.exists():
            fixes.write_text(f"{read(corpus).found[1].id} relabel down\n")
        assert [path for path, said in by_path(read(corpus, "", fixes), tmp_path).items() if "down" in said] == [
            "b/1.wav"
        ]
    for numbered_by_order in "anna-up-1", "anna-up-1-2":
        fixes.write_text(f"{numbered_by_order} exclude\n")
        with pytest.raises(InputError, match=r"fixes:1 .* is no recording's id. It may be anna-up-1-"):
            read(corpus, "", fixes)


def test_ids_that_begin_with_a_hash_are_corrected_and_comments_are_not(tmp_path):
    corpus, fixes = (
        touch(tmp_path / "corpus", "up/#1_a.wav", "up/#1_b.wav", "go/#1_a.wav", "go/bo_a.wav"),
        tmp_path / "fixes",
    )
    fixes.write_text("# exclude coughs\n#by Bo\n#1-up-#1_a exclude\n##1-up-#1_b exclude\n#bo-go-bo_a exclude\n")
    assert [u.id for u in read(corpus, MANUAL, fixes).found] == ["#1-go-#1_a", "bo-go-bo_a", "#1-up-#1_b"]
    for line in "#1-up-#1_c exclude", "#1-up-#1_a exclud", "bo-go-bo_a relabel up\nbo-go-bo_a relabel no":
        fixes.write_text(line)
        with pytest.raises(InputError, match=r"fixes:\d"):
            read(corpus, MANUAL, fixes)


def test_the_faults_file_and_corrections_work_on_ids_that_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    corpus = touch(tmp_path / "corpus", *(f"{w}/{s}_1.wav" for w in ENGLISH for s in ("anna", "theo", "theo-jon")))
    assert {u.speaker for u in read(corpus, MANUAL).found if u.former_id} == {"theo"}
    (tmp_path / "fixes").write_text("theo-zero-theo_1 exclude\n")
    report_faults([Fault("theo+one-theo_1", "is\nsilent")], 9, tmp_path / "fixes")
    assert [u.word for u in read(corpus, MANUAL, tmp_path / "data/faults.txt").found if u.speaker == "theo"] == ["two"]


names = st.text("ab'+-_1", min_size=1, max_size=4)


@given(st.dictionaries(names, names, min_size=1, max_size=8), st.booleans())
def test_ids_sort_as_their_speakers_do(speakers, prefixed):
    given = {f"{speaker}-{id_}" if prefixed else id_: speaker for id_, speaker in speakers.items()}
    ordered = in_kaldi_order([Utterance(id_, speaker, "up") for id_, speaker in given.items()])
    pairs = sorted((u.id, u.speaker) for u in ordered)
    assert pairs == sorted(pairs, key=lambda pair: pair[::-1])
    assert len(dict(pairs)) == len(given)
    assert [u.former_id or u.id for u in ordered] == list(given)
    assert in_kaldi_order(ordered) == ordered


def test_speakers_whose_ids_cannot_be_put_in_order_are_named():
    with pytest.raises(InputError, match="speaker a sorts before a!!"):
        in_kaldi_order([Utterance(f"{speaker}-1", speaker, "up") for speaker in ("a", "a!!")])


def test_a_data_dir_keeps_its_label_and_speakers_and_is_put_in_order(tmp_path):
    speakers = ["theo-jon", "theo", "o'brien", "o"]
    write_data_dir(tmp_path, [Utterance(f"u{n}", s, "up", Clip(f"x_{n}.wav")) for n, s in enumerate(speakers)])
    (tmp_path / "label").write_text("synthetic\n")
    listing = read(tmp_path, MANUAL)
    assert (listing.label, [u.speaker for u in listing.found]) == ("synthetic", speakers)
    write_data_dir(tmp_path / "out", listing.found)
    assert subprocess.run(["sort", "-c", "-k2", tmp_path / "out/utt2spk"], env={"LC_ALL": "C"}).returncode == 0


def test_data_dirs_called_train_and_test_are_one_split(tmp_path):
    for name in "train", "test":
        write_data_dir(tmp_path / name, [Utterance(f"{name}1", name, "up", Clip("x.wav"))])
    assert [(u.id, u.fold) for u in read(tmp_path).found] == [("test1", 1), ("train1", 0)]


@pytest.mark.parametrize(("table", "entry"), [("wav.scp", "x.ark:17"), ("feats.scp", "x.ark:17[0:14]")])
def test_entries_in_archives_are_located(tmp_path, table, entry):
    folder = touch(tmp_path, "x.ark", "data/text") / "data"
    (folder / table).write_text(f"u {entry}\n")
    (folder / "text").write_text("u up\n")
    assert (locate(entry, folder), listed_files(folder)) == (f"{tmp_path}/{entry}", [f"{tmp_path}/x.ark"])
