"""The template's default: a head on a (random, tiny) Whisper, with other speech, its export, and `adapt`."""

import shutil
import sys
import tarfile

import numpy as np
import pytest
import soundfile
from helpers import REPO, Recipe, command, play_backwards, serving, tiny_whisper

import wordfuse
from wordfuse.decisions.scores import ScoreTable
from wordfuse.simulate.talk import generated_talk

WORDFUSE = sys.executable, "-c", "from wordfuse.cli import main; main()"
QUICK = (
    "--set=speaker_pattern=/(synth\\d+)",
    "--set=noise={test: synthetic_hiss, snrs: 10, train_snrs: 10}",
    "--set=folds.count=2",
    "--set=system.audio.hmm.passes=2",
    "--set=system.pretrained.head.copies=6",
    "--set=system.audio_robust.network={width: 32, layers: 2, channels: 8, epochs: 20, least_examples: 0}",
    "--set=system.whisper.network={width: 32, least_examples: 0}",
    "--set=talk.excerpts=120",
    "--set=whisper.layers=1",
)


def as_word_folders(corpus, folder, words, speakers="*"):
    for word in words:
        (folder / word).mkdir(parents=True)
        for path in corpus.glob(f"{speakers}/{word}-*.wav"):
            shutil.copy(path, folder / word / f"{path.parent.name} {path.name[-5:]}")
    return folder


def start(folder, corpus, given, *options):
    recipe = Recipe(folder / "work", corpus, "template")
    recipe.printed = recipe.run("--corpus", corpus, *QUICK, f"--set=whisper.model={given / 'whisper'}", *options)
    return recipe


@pytest.fixture(scope="module")
def given(tmp_path_factory, small_corpus):
    folder = tmp_path_factory.mktemp("given")
    tiny_whisper(folder / "whisper", width=64)
    as_word_folders(small_corpus, folder / "corpus", ["sam", "o", "chil"])
    (folder / "talk").mkdir()
    for number, samples in enumerate(generated_talk("test", 16000)):
        soundfile.write(folder / f"talk/{number}.flac", samples, 16000)
    return folder


@pytest.fixture(scope="module")
def done(tmp_path_factory, given):
    return start(tmp_path_factory.mktemp("done"), given / "corpus", given, "--talk-dir", given / "talk")


def test_the_default_exports_the_head_and_measures_it_on_other_speech(done):
    assert "pretrained is exported" in done.printed
    rows = {row["conditions"]: row for row in done.rows("results/export.tsv")}
    assert float(rows["clean"]["accuracy"]) > 80
    assert rows["talk"]["others"] == "60"  # 30 excerpts, under each fold's model
    assert done.pending() == set()


def test_the_export_scores_as_the_stages_do_without_torch(done, tmp_path):
    export = shutil.copytree(done.work / "export", tmp_path / "export")
    shutil.copytree(done.work / "exp/fold1/pretrained", export / "models/pretrained", dirs_exist_ok=True)
    table, recognizer = ScoreTable.load(export / "models/pretrained/decode_clean"), wordfuse.Recognizer.load(export)
    for id_, scores in zip(table.ids, table.scores, strict=True):
        result = recognizer.recognize(done.work / f"data/clean/wav/{id_}.wav")
        np.testing.assert_allclose([*result.scores.values()], scores, atol=3)  # the stages store 8 bits of a feature
    program = (
        "import sys, wordfuse; wordfuse.Recognizer.load(sys.argv[1]).recognize(sys.argv[2]);"
        "print({'torch', 'transformers', 'sklearn', 'kaldiio', 'onnx'} & set(sys.modules))"
    )
    assert command(sys.executable, "-c", program, export, next(done.corpus.glob("o/*"))).strip() == "set()"


def test_stage_7_by_hand_uses_the_encoder_of_an_export(done, tmp_path):
    model = done.work / "export/models/pretrained"
    command(sys.executable, REPO / "steps/07_decode.py", done.work / "data/clean", model, tmp_path / "out")
    assert len(ScoreTable.load(tmp_path / "out").ids) == len([*done.corpus.glob("*/*.wav")])


def test_nothing_fitted_depends_on_test_speakers_or_test_talk(given, tmp_path):
    options = (
        "--systems=audio_pretrained",
        "--only-folds=1",
        "--talk-dir",
        shutil.copytree(given / "talk", tmp_path / "t"),
    )
    recipe = start(tmp_path, shutil.copytree(given / "corpus", tmp_path / "corpus"), given, *options)
    patterns = "exp/fold1/*/model.*", "exp/fold1/*/network.onnx", "exp/fold1/*/reject_confidence/*"
    fitted, tested = [*map(recipe.contents, patterns)], recipe.contents("exp/fold1/*/decode_talk/*")
    for path in [*recipe.corpus.glob("*/synth0[13]*"), *sorted((tmp_path / "t").iterdir())[-3:]]:
        play_backwards(path)
    assert "stage 6, train networks: up to date" not in recipe.run(*options)
    assert all(fitted)
    assert [*map(recipe.contents, patterns)] == fitted
    assert recipe.contents("exp/fold1/*/decode_talk/*") != tested


def test_talk_is_downloaded_once_and_a_run_goes_on_without_it(done, given, tmp_path):
    recipe = Recipe(shutil.copytree(done.work, tmp_path / "work"), done.corpus, "template")
    (tmp_path / "site").mkdir()
    with serving(tmp_path / "site") as address:
        printed = recipe.run("--talk-dir", "", f"--set=talk.url={address}/talk.tar", "--stop-stage=2")
        assert "goes on without it" in printed
        assert "other speech is synthetic" in printed
        with tarfile.open(tmp_path / "site/talk.tar", "w") as tar:
            tar.add(given / "talk", "talk")
        assert "synthetic, so" not in recipe.run("--stop-stage=2")
    assert recipe.contents("data/train_talk/wav/*") == done.contents("data/train_talk/wav/*")
    assert recipe.pending("--stop-stage=2") == set()
    copied = Recipe(shutil.copytree(recipe.work, tmp_path / "copied"), done.corpus, "template")
    assert copied.pending("--stop-stage=2") == set()


def test_talk_that_overlaps_the_corpus_is_refused(given, tmp_path):
    recipe = Recipe(tmp_path / "work", given / "corpus", "template")
    for talk in given / "corpus/sam", given:
        assert "overlap" in recipe.run("--corpus", recipe.corpus, "--talk-dir", talk, "--dry-run", fails=True)


def test_a_head_trains_without_a_dead_microphone(given, tmp_path):
    for path in (corpus := shutil.copytree(given / "corpus", tmp_path / "corpus")).glob("*/*.wav"):
        samples, rate = soundfile.read(path)
        soundfile.write(path, np.column_stack([samples, np.roll(samples, 3), 0 * samples]), rate)
    options = "--systems=pretrained", "--only-folds=1", "--stop-stage=6", "--talk-dir", given / "talk"
    assert start(tmp_path, corpus, given, *options).contents("exp/fold1/pretrained/model.npz")


def test_without_whisper_a_run_stops_before_any_work_and_names_the_ways_on(given, tmp_path):
    recipe = Recipe(tmp_path / "work", given / "corpus", "template")
    printed = recipe.run("--corpus", recipe.corpus, "--set=talk.url=", fails=True)  # the tests' hub is offline
    assert "--set whisper.model=DIR" in printed
    assert "--systems audio_robust" in printed
    assert not list(recipe.work.glob("data/*dB"))


def test_adapt_learns_a_word_and_keeps_the_others(done, small_corpus, tmp_path):
    takes = as_word_folders(small_corpus, tmp_path / "takes", ["yuk"], "synth0[12]")
    before = done.contents("export/**/*")
    assert "New words: yuk" in command(*WORDFUSE, "adapt", done.work / "export", takes, tmp_path / "new")
    assert done.contents("export/**/*") == before
    old, new = map(wordfuse.Recognizer.load, (done.work / "export", tmp_path / "new"))
    assert {new.recognize(path).best for path in takes.glob("yuk/*")} == {"yuk"}  # a random encoder knows no others
    known = next(done.corpus.glob("sam/*"))
    assert {word: new.recognize(known).scores[word] for word in old.words} == pytest.approx(
        old.recognize(known).scores, abs=0.01
    )

    assert "holds something already" in command(
        *WORDFUSE, "adapt", tmp_path / "new", takes, tmp_path / "new", fails=True
    )
    assert "within the corpus" in command(*WORDFUSE, "adapt", tmp_path / "new", takes, takes / "out", fails=True)
    assert "within the export" in command(*WORDFUSE, "adapt", tmp_path / "new", takes, tmp_path / "new/out", fails=True)
    (takes / "yuk/broken.wav").write_text("no sound")
    assert "broken.wav" in command(*WORDFUSE, "adapt", tmp_path / "new", takes, tmp_path / "newer", fails=True)
    assert not (tmp_path / "newer").exists()


def test_evaluate_blames_a_damaged_encoder_and_not_the_recordings(done, tmp_path):
    export = shutil.copytree(done.work / "export", tmp_path / "export")
    (export / "models/pretrained/encoder.onnx").write_text("cut short")
    printed = command(*WORDFUSE, "evaluate", export, done.corpus, fails=True)
    assert printed.count("encoder.onnx is damaged") == 1
    assert "Repair or remove" not in printed


def test_adapt_keeps_a_fusions_head_and_refuses_an_export_without_one(done, small_corpus, tmp_path):
    recipe = Recipe(shutil.copytree(done.work, tmp_path / "work"), done.corpus, "template")
    recipe.run("--systems=audio_pretrained", "--only-folds=all")
    assert len(list(recipe.work.glob("export/models/*/encoder.onnx"))) == 1
    assert wordfuse.Recognizer.load(recipe.work / "export").recognize(next(done.corpus.glob("sam/*"))).best == "sam"
    takes = as_word_folders(small_corpus, tmp_path / "takes", ["yuk"], "synth01")
    assert "only the pretrained stream" in command(*WORDFUSE, "adapt", recipe.work / "export", takes, tmp_path / "new")
    manifest = wordfuse.Recognizer.load(tmp_path / "new").manifest
    assert (manifest.system, manifest.threshold) == (
        "pretrained",
        wordfuse.Recognizer.load(done.work / "export").manifest.threshold,
    )
    recipe.run("--systems=audio_robust", "--only-folds=all")
    assert "--systems pretrained" in command(
        *WORDFUSE, "adapt", recipe.work / "export", takes, tmp_path / "no", fails=True
    )
