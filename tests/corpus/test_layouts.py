"""Users' corpora as they really save them."""

import subprocess
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from helpers import REPO, Recipe, keyed, script, tone
from hypothesis import given
from hypothesis import strategies as st

from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.layouts import find_utterances, listed_files
from wordfuse.corpus.layouts.reading import Reading
from wordfuse.corpus.layouts.speakers import name_speakers
from wordfuse.corpus.utterance import Clip, Fault
from wordfuse.errors import InputError
from wordfuse.intake.importer import Importer
from wordfuse.intake.tools import combine, fix, subset, validate
from wordfuse.media.audio import read_speech
from wordfuse.media.pauses import count_takes, takes, trimmed

WORDS = "007", "NA", "no", "it's $a | b", "삼"


def write(path, samples=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, tone() if samples is None else samples, 16000, format="WAV")
    return path


def test_word_folders_keep_their_names_and_skip_litter(tmp_path):
    for word in WORDS:
        write(tmp_path / "top" / word / "anna_1.WAV")
        for litter in ".DS_Store", "._anna_1.WAV":
            (tmp_path / "top" / word / litter).write_text("x")
    write(tmp_path / "top/no/anna_1.flac")
    found = name_speakers(find_utterances(tmp_path), Reading(r"/(\w+)_\d"), tmp_path)
    assert {u.id for u in found if u.word != "no"} == {f"anna-{word}-anna_1" for word in WORDS if word != "no"}
    assert len({u.id for u in found if u.id.startswith("anna-no-anna_1-")}) == 2
    assert {(u.speaker, u.word) for u in found} == {("anna", word) for word in WORDS}
    spaced = [u for u in found if " " in u.word]
    assert {u.speaker for u in name_speakers(spaced, Reading("(s .a)"), tmp_path)} == {"s_$a"}
    assert "finds no speaker in top/007/anna_1.WAV" in name_speakers(found[:1], Reading("omar"), tmp_path)[0].cause


@pytest.mark.parametrize(
    "text",
    [
        "path,word,speaker,start,end\n삼/a b.wav,NA,007,0.1,0.4\n",
        "\ufeffMy recordings;;;;\r\n\r\nWord;PATH;Start (s);End (s);Speaker;notes\r\n"
        "NA;삼\\a b.wav;0,1;0,4;007;ok\r\n;;;;\r\n",
        "File\tLabel\tspeaker\tstart\tend\n\n 삼/a b.wav \tNA\t007\t.1\t0:00.4",
        'path, word, speaker, start, end\n"./삼/a b.wav", NA, 007, "0,1", 0.4\n',
    ],
)
def test_a_list_gives_the_same_however_it_was_saved(tmp_path, text):
    recording = write(tmp_path / unicodedata.normalize("NFD", "삼") / "a b.wav")
    (tmp_path / "list.csv").write_bytes(text.encode())
    (found,) = find_utterances(tmp_path / "list.csv")
    assert (found.word, found.speaker, found.audio.start, found.audio.end) == ("NA", "007", 0.1, 0.4)
    assert recording.samefile(found.audio.path)
    assert recording.samefile(listed_files(tmp_path / "list.csv")[0])


def test_a_lists_faults_come_with_their_lines(tmp_path):
    (tmp_path / "a.csv").write_text("path,word,start,end\nx.wav,,,\ny.wav,up,soon,\nz.wav,up,2,1\n")
    assert [f.cause[:13] for f in find_utterances(tmp_path / "a.csv") if isinstance(f, Fault)] == [
        "a.csv:2 lacks",
        "a.csv:3 has '",
        "a.csv:4 needs",
    ]
    (tmp_path / "a.csv").write_text("path,word,start\nx.wav,up,0,5\n")
    with pytest.raises(InputError, match=r"a.csv:2  has more fields"):
        find_utterances(tmp_path / "a.csv")


@pytest.fixture
def kaldi(tmp_path):
    """Paths from the recipe's folder, a pipe, a segment to the end, and ids that do not begin with the speaker."""
    write(tmp_path / "audio/long.wav", tone(2))
    folder = tmp_path / "data/train"
    folder.mkdir(parents=True)
    (folder / "wav.scp").write_text("r2 cat audio/long.wav |\nr1 audio/long.wav\n")
    (folder / "segments").write_text("u2 r2 1.5 -1\nu1 r1 0 1\n")
    (folder / "text").write_bytes(b"u1 no\r\n\r\nu2\tnull\r\n")
    (folder / "utt2spk").write_text("u1 omar\nu2 anna\n")
    return folder


def test_a_kaldi_data_dir_is_read_from_anywhere(kaldi):
    found = find_utterances(kaldi)
    assert [(u.word, len(read_speech(u.audio, 16000))) for u in found] == [("no", 16000), ("null", 8000)]
    assert listed_files(kaldi) == [str(kaldi.parent.parent / "audio/long.wav")]


def test_fixing_keeps_a_backup_and_lists_what_it_dropped(kaldi):
    for name, lines in {
        "wav.scp": "r3 false |\nr4 gone.wav\n",
        "segments": "u3 r3 0 1\nu4 r4 0 1\nu5 r1 1 9\nu6 r1 0 1\nu7 r1 0 1\n",
        "text": "u3 a\nu4 a\nu5 a\nu7 a\nu7 b\n",
        "utt2spk": "".join(f"u{n} anna\n" for n in range(3, 8)),
    }.items():
        (kaldi / name).write_bytes((kaldi / name).read_bytes() + lines.encode())
    (kaldi / "utt2lang").write_text("u1 ko\nu1 ko\nu3 ar\n")
    (kaldi / "feats.scp").write_text("u1 gone.ark:3\n")
    before = {path.name: path.read_bytes() for path in kaldi.iterdir()}
    with pytest.raises(InputError, match=r"(?s)u3 .*exit code 1.*u4 .*u5 .*u6 .*u7 .*not sorted"):
        validate(kaldi)
    dropped, mended, backup = fix(kaldi)
    assert list(dropped) == list(keyed(backup / "dropped")) == ["u3", "u4", "u5", "u6", "u7"]
    assert all((backup / name).read_bytes() == text for name, text in before.items())
    assert (len(mended), keyed(kaldi / "utt2lang"), keyed(kaldi / "feats.scp")) == (2, {"u1": "ko"}, {})
    assert keyed(kaldi / "wav.scp") == {"r1": "audio/long.wav", "r2": "cat audio/long.wav |"}
    validated = script("utils/validate_data_dir.py", kaldi)
    assert "2 utterances, no faults" in validated
    assert "not in order by speaker" in validated
    assert subprocess.run(["sort", "-c", kaldi / "spk2utt"], env={"LC_ALL": "C"}).returncode == 0


def test_the_validator_and_stage_1_name_the_same_faults(kaldi, tmp_path):
    soundfile.write(tmp_path / "audio/minute.wav", np.random.default_rng(0).normal(0, 0.1, 8000 * 60), 8000)
    for name, lines in {
        "wav.scp": "r3 audio/minute.wav\nr4 gone.wav\n",
        "segments": "u3 r3 0 40\nu4 r9 0 1\nu5 r1 2 1\nu6 r4 0 1\n",
        "text": "u3 a\nu4 a\nu5 a\nu6 a\n",
        "utt2spk": "u3 anna\nu4 anna\nu5 anna\nu6 anna\n",
    }.items():
        (kaldi / name).write_bytes((kaldi / name).read_bytes() + lines.encode())
    staged = Recipe(tmp_path / "work", kaldi, "template").run("--corpus", kaldi, "--stop-stage=1", fails=True)
    validated = script("utils/validate_data_dir.py", kaldi, fails=True)
    for fault in "lasts over 30 s", "wav.scp lacks r9", "segments:5  u5 has no recording, start", "does not exist":
        assert (fault in staged, fault in validated) == (True, True), fault


def test_subsets_combine_to_the_whole(kaldi, tmp_path):
    (kaldi / "spk2gender").write_text("anna f\nomar m\n")
    script("utils/subset_data_dir.py", kaldi, tmp_path / "a", "--speakers", "anna")
    subset(kaldi, tmp_path / "b", {"word": ["null"]}, exclude=True)
    script("utils/combine_data_dirs.py", tmp_path / "c", tmp_path / "a", tmp_path / "b")
    whole = [(u.id, u.speaker, u.word, u.audio) for u in find_utterances(kaldi)]
    whole[1] = *whole[1][:3], replace(whole[1][3], end=2.0)  # Kaldi's validator refuses an end of -1
    assert [(u.id, u.speaker, u.word, u.audio) for u in read_data_dir(tmp_path / "c")] == whole
    assert (keyed(tmp_path / "a/spk2gender"), keyed(tmp_path / "a/segments")) == ({"anna": "f"}, {"u2": "r2 1.5 2"})
    (tmp_path / "b/text").write_text("u1 yes\n")
    with pytest.raises(InputError, match="under the same ids: u1"):
        combine([kaldi, tmp_path / "b"], tmp_path / "d")
    with pytest.raises(InputError, match="not empty"):
        subset(kaldi, kaldi, {"word": ["no"]}, exclude=False)


def spoken(pauses, rng, floor=1e-3):
    """Tones of 0.4 s with these pauses before, between and after them."""
    parts = [part for pause in pauses for part in (np.zeros(round(16000 * pause)), tone(0.4))][:-1]
    return (np.concatenate(parts) + rng.normal(0, floor, sum(map(len, parts)))).astype(np.float32)


@given(st.lists(st.floats(0.6, 2), min_size=3, max_size=6))
def test_takes_are_found_where_they_are(pauses):
    samples = spoken(pauses, np.random.default_rng(0))
    starts = np.cumsum(pauses[:-1]) + 0.4 * np.arange(len(pauses) - 1)
    np.testing.assert_allclose(takes(samples, 16000), np.column_stack([starts, starts + 0.4]), atol=0.03)
    assert count_takes(samples, 16000) == len(starts)


def test_long_silence_is_cut_off_and_a_pause_within_a_phrase_is_not():
    rng = np.random.default_rng(0)
    phrase = spoken([3, 0.4, 2], rng)
    assert count_takes(phrase, 16000) == 1
    kept = trimmed(phrase, 16000)
    assert (kept.start / 16000, kept.stop / 16000) == pytest.approx((2.75, 4.45), abs=0.03)
    clip = spoken([0.3, 0.3], rng)
    padded = np.pad(clip, (40000, 30000))
    assert (padded[trimmed(padded, 16000)] == clip).all()


def test_the_splitter_writes_segments_and_clips(tmp_path):
    write(tmp_path / "corpus/up/anna.wav", spoken([1, 1, 0.8, 1], np.random.default_rng(0)))
    write(tmp_path / "corpus/down/anna.wav")
    printed = script("utils/split_takes.py", tmp_path / "corpus", tmp_path / "cut", "--speaker-pattern", r"(\w+)\.wav")
    assert "3 takes in" in printed
    cut = find_utterances(tmp_path / "cut")
    assert [(u.speaker, u.word) for u in cut] == [("anna", "down"), *[("anna", "up")] * 3]
    for utterance in cut[1:]:
        clip = soundfile.read(tmp_path / f"cut/wav/{utterance.id}.wav")[0]
        assert len(clip) / 16000 == pytest.approx(0.9, abs=0.05)
        np.testing.assert_allclose(read_speech(utterance.audio, 16000), clip, atol=1e-4)


def test_bumps_and_clicks_neither_hide_the_word_nor_count_as_takes():
    rng = np.random.default_rng(0)
    for seconds, level in (0.15, 0.3), (0.005, 0.9):
        samples = 0.3 * spoken([1, 3], rng, floor=3e-4)
        samples[48000 : 48000 + round(16000 * seconds)] += rng.normal(0, level, round(16000 * seconds))
        kept = trimmed(samples, 16000)
        assert (count_takes(samples, 16000), kept.start < 16000, kept.stop > 22400) == (1, True, True)


def test_softer_takes_count():
    samples = spoken([1] * 5, np.random.default_rng(0), floor=0)
    samples[len(samples) // 2 :] *= 10 ** (-16 / 20)
    assert count_takes(samples + np.random.default_rng(0).normal(0, 1e-4, len(samples)), 16000) == 4


@pytest.mark.parametrize("suffix", ["wav", "mp3", "ogg", "flac", "aiff", "nist", "rf64", "w64", "au"])
def test_a_file_that_is_cut_short_is_named_in_every_format(tmp_path, suffix):
    soundfile.write(path := tmp_path / f"a.{suffix}", np.random.default_rng(0).normal(0, 0.1, 40000), 16000)
    assert len(read_speech(Clip(str(path)), 16000)) == 40000
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 8 // 10])
    with pytest.raises(InputError, match=r"cut short|cannot be read"):
        read_speech(Clip(str(path)), 16000)


@pytest.mark.parametrize("sizes", [(0, 0), (36, 0), (2**32 - 1, 0), (2**32 - 1, 2**32 - 1)])
def test_a_streamed_wav_with_any_name_is_read_whole(tmp_path, sizes):
    data = write(tmp_path / "a.wav").read_bytes()
    path = tmp_path / "\udcbb\udcef.wav"  # Hangul in Windows' encoding
    path.write_bytes(
        data[:4] + sizes[0].to_bytes(4, "little") + data[8:40] + sizes[1].to_bytes(4, "little") + data[44:]
    )
    np.testing.assert_allclose(read_speech(Clip(str(path)), 16000), tone(), atol=1e-4)


def test_times_in_other_units_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("path,word,start (ms)\nx.wav,up,500\n")
    with pytest.raises(InputError, match="times in seconds"):
        find_utterances(tmp_path / "a.csv")


def imported(corpus, names):
    for name in names:
        write(corpus / name)
    return Importer.load(REPO / "local/template.py").utterances(corpus, corpus)


@pytest.mark.parametrize("layout", ["top/mic{}/{}/a.wav", "{1}/mic{0}/a.wav", "{1}/Mic{0}_a.wav", "{1}/a.ch{0}.wav"])
def test_microphones_are_found_wherever_they_are_named_and_keep_their_numbers(tmp_path, layout):
    found = imported(tmp_path, [layout.format(number, word) for number in (1, 2, 4) for word in ("up", "down")])
    assert [(u.word, [bool(clip) for clip in u.microphones]) for u in found] == [
        (w, [1, 1, 0, 1]) for w in ("down", "up")
    ]


def test_words_that_sound_like_microphones_stay_words(tmp_path):
    words = ["channel_1", "channel_2", "left", "mic1", "mic2"]
    assert [(u.word, u.microphones) for u in imported(tmp_path, [f"{w}/a.wav" for w in words])] == [
        (w, ()) for w in words
    ]


def test_each_microphones_data_dir_lists_its_files_and_all_must_agree(tmp_path):
    for number, ids in (1, "uv"), (2, "u"):
        (folder := tmp_path / f"corpus/mic{number}").mkdir(parents=True)
        (folder / "wav.scp").write_text("".join(f"{id_} {write(tmp_path / f'{id_}{number}.wav')}\n" for id_ in ids))
        (folder / "text").write_text("".join(f"{id_} up\n" for id_ in ids))
    assert [path.rpartition("/")[2] for path in listed_files(tmp_path / "corpus")] == ["u1.wav", "v1.wav", "u2.wav"]
    with pytest.raises(InputError, match="mic2 lacks v"):
        imported(tmp_path / "corpus", [])
