"""`wordfuse evaluate`, with the first release's export of sound and lips."""

import csv
import json
import shutil
import sys

import numpy as np
import pytest
import soundfile
from helpers import REPO, command

from wordfuse import InputError, Recognizer
from wordfuse.scoring.evaluate import evaluate

EXPORT = REPO / "tests/released/export"
WORDS = {"sam": "삼", "o": "오", "chil": "칠", "yuk": "=other"}


def wordfuse(*arguments, without=(), **options):
    code = f"import sys; sys.modules.update(dict.fromkeys({without})); from wordfuse.cli import main; main()"
    return command(sys.executable, "-c", code, *arguments, **options)


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def answered(corpus, tmp_path, export=EXPORT):
    evaluate(export, corpus, None, [], tmp_path / "answers.tsv")
    return rows_of(tmp_path / "answers.tsv")


@pytest.fixture
def corpus(small_corpus, tmp_path):
    for path in small_corpus.glob("*/*"):
        word, _, take = path.name.partition("-")
        (folder := tmp_path / "new" / path.parent.name / WORDS[word]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / take)
    return tmp_path / "new"


def test_the_figures_count_what_recognize_prints_and_a_bad_file_is_named(corpus, tmp_path):
    (corpus / "synth01/오/1.wav").replace(corpus / "synth01/삼/3.wav")  # a wrong label
    (corpus / "synth01/오/1.mkv").replace(corpus / "synth01/삼/3.mkv")
    lines = [line.split("\t") for line in wordfuse("recognize", EXPORT, *corpus.rglob("*.wav")).splitlines()]
    (corpus / "synth01/삼/4.wav").write_text("no sound")
    before = sorted(corpus.rglob("*"))
    absent = "torch", "pomegranate", "matplotlib", "sklearn", "onnx", "yaml", "kaldialign", "jinja2"
    options = "--tsv", tmp_path / "a.tsv", r"--set=speaker_pattern=synth\d+"
    printed = wordfuse("evaluate", EXPORT, corpus, *options, without=absent, fails=True)
    assert sorted(corpus.rglob("*")) == before
    assert "4.wav cannot be read as audio" in printed

    *rows, unusable = rows_of(tmp_path / "a.tsv")
    assert unusable["outcome"] == "unusable"
    assert {row["said"] for row in rows} == {"삼", "오", "칠", "'=other"}
    assert {r["file"]: f"{float(r['confidence']):.3f}" for r in rows} == {file: p for file, _, p in lines}
    pairs = [(file.split("/")[-2], word) for file, word, _ in lines]
    commands = [(said, word) for said, word in pairs if said != "=other"]
    right, rejected = sum(said == word for said, word in commands), sum(word == "<unk>" for _, word in commands)
    shares = (f"{100 * count / 24:.1f}%" for count in (right, rejected, 24 - right - rejected))
    assert "Commands: {} of 24 recordings accepted and right, {} rejected, {} wrong.".format(*shares) in printed
    assert f"let in: {sum(said == '=other' and word != '<unk>' for said, word in pairs)} of 8 recordings" in printed
    assert "too little to measure other speech: 8 recordings. Record at least 12 more" in printed
    assert f"{corpus}/synth01/삼/3.wav" in printed
    assert "| synth04 " in printed


def test_a_threshold_of_one_rejects_all(corpus, capsys):
    evaluate(EXPORT, corpus / "synth01/삼", 1.0, [], None)
    printed = capsys.readouterr().out
    assert "0 of 2 recordings accepted and right, 2 of 2 rejected" in printed
    assert "Other speech was not measured" in printed


def test_a_segment_gets_the_answer_of_its_own_file(corpus, tmp_path):
    files = [shutil.copy(corpus / f"synth01/{word}/1.wav", tmp_path / f"{word}.wav") for word in "삼오"]
    clips = [soundfile.read(file, dtype="int16")[0] for file in files]
    soundfile.write(tmp_path / "both.wav", np.concatenate(clips), 16000)
    middle, end = np.cumsum([len(clip) for clip in clips]) / 16000
    (tmp_path / "list.csv").write_text(f"path,word,start,end\nboth.wav,삼,0,{middle}\nboth.wav,오,{middle},{end}\n")
    expected = [Recognizer.load(EXPORT).recognize(file).confidence for file in files]
    assert [float(row["confidence"]) for row in answered(tmp_path / "list.csv", tmp_path)] == pytest.approx(expected)


def test_a_data_dir_with_a_pipe_and_its_video_elsewhere(corpus, tmp_path):
    (data := tmp_path / "data").mkdir()
    film = shutil.copy(corpus / "synth01/삼/1.mkv", tmp_path / "film.mkv")
    tables = {"wav.scp": f"cat {corpus}/synth01/삼/1.wav |", "video.scp": film, "text": "삼", "utt2spk": "a"}
    for name, entry in tables.items():
        (data / name).write_text(f"a-1 {entry}\n")
    expected = Recognizer.load(EXPORT).recognize(corpus / "synth01/삼/1.wav").confidence
    assert float(answered(data, tmp_path)[0]["confidence"]) == pytest.approx(expected)


def test_microphones_are_heard_together_or_one_by_one(corpus, tmp_path):
    files = [tmp_path / f"room/mic{number}/삼/1.wav" for number in (1, 2)]
    for take, file in enumerate(files, 1):
        file.parent.mkdir(parents=True)
        shutil.copy(corpus / f"synth01/삼/{take}.wav", file)
    assert [row["file"] for row in answered(tmp_path / "room", tmp_path)] == list(map(str, files))
    manifest = shutil.copytree(EXPORT, two := tmp_path / "two") / "recognizer.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"microphones": 2}))
    (row,) = answered(tmp_path / "room", tmp_path, two)
    assert float(row["confidence"]) == pytest.approx(Recognizer.load(two).recognize(files).confidence)


def test_long_talk_is_measured_whole_and_a_long_command_is_a_fault(corpus, tmp_path):
    (talk := tmp_path / "talk").mkdir()
    soundfile.write(talk / "radio.wav", np.resize(soundfile.read(corpus / "synth01/삼/1.wav")[0], 31 * 16000), 16000)
    rows = answered(talk, tmp_path)
    assert {row["said"] for row in rows} == {"<unk>"}
    assert [*(row["start"] for row in rows), "31.000"] == ["0.000", *(row["end"] for row in rows)]
    with pytest.raises(InputError, match="lasts over 30 s"):
        answered(talk.rename(tmp_path / "삼"), tmp_path)


def test_refusals(corpus):
    with pytest.raises(InputError, match="would write into the corpus"):
        evaluate(EXPORT, corpus, None, [], corpus / "answers.tsv")
    assert "pip install kaldiio pandas" in wordfuse(
        "evaluate", EXPORT, corpus, without=("kaldiio", "pandas"), fails=True
    )
