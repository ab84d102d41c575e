"""Files that the first release wrote still open, and give the answers that it gave. See README.md."""

import json
import shutil
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from helpers import Recipe, command, keyed, script

from wordfuse import Recognizer
from wordfuse.corpus.archive import read_features
from wordfuse.corpus.datadir import read_data_dir, read_scp
from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.rejection import Rejector
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.streams import Streams
from wordfuse.models.model import Model
from wordfuse.simulate.room import Room

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "answers.json").read_text(encoding="utf-8"))
CLOSE = {"rtol": 1e-3, "atol": 1e-3}  # processors round single precision differently, and tables hold few digits
CLIP = HERE / "clip/sam-1.wav"
WORDFUSE = sys.executable, "-c", "from wordfuse.cli import main; main()"


def assert_holds(new, old):
    """A later version may describe more."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value)
    else:
        assert new == old or (new, old) == (None, "")  # for a setting that is not given


def opened_whole(kind, folder, scratch):
    """Saved again, it must have lost nothing."""
    (opened := kind.load(folder)).save(scratch)
    (arrays,) = folder.glob("*.npz")
    np.testing.assert_equal(dict(np.load(scratch / arrays.name)), dict(np.load(arrays)))
    name = arrays.with_suffix(".json").name
    assert_holds(*(json.loads((place / name).read_bytes()) for place in (scratch, folder)))
    return opened


@pytest.fixture
def work(tmp_path):
    with tarfile.open(HERE / "work.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    return tmp_path / "work"


@pytest.mark.parametrize("name", ["audio", "discrete", "audio_robust", "lips", "lips_robust"])
def test_models(tmp_path, name):
    model = opened_whole(Model, HERE / "models" / name, tmp_path)
    features = np.load(HERE / "clip/features.npz")[model.features.kind]
    np.testing.assert_allclose(model.score(features), ANSWERS["models"][name], **CLOSE)


@pytest.mark.parametrize(
    ("name", "streams"),
    [
        ("av", "audio lips"),
        ("av_fixed", "audio lips"),
        ("av_robust", "audio_robust lips_robust"),
        ("bn", "mic1 mic2 mic3 mic4"),
    ],
)
def test_fusions(tmp_path, name, streams):
    fusion = opened_whole(Fusion, HERE / "fusions" / name, tmp_path)
    expected, *tables = (ScoreTable.load(HERE / "scores" / system) for system in (name, *streams.split()))
    np.testing.assert_allclose(fusion(Streams.of(*tables)).scores, expected.scores, **CLOSE)


@pytest.mark.parametrize(
    "name", ["av_robust/confidence", "discrete/likelihood_ratio", "discrete/entropy", "discrete/model_entropy"]
)
def test_rejections(tmp_path, name):
    rejector = opened_whole(Rejector, folder := HERE / "rejections" / name, tmp_path)
    scores = rejector.scores(ScoreTable.load(HERE / "scores" / folder.parent.name))
    verdicts = Recipe(folder, None).rows("verdicts.tsv")
    np.testing.assert_allclose(scores, [float(row["score"]) for row in verdicts], **CLOSE)
    assert (scores > rejector.threshold).tolist() == [row["accepted"] == "1" for row in verdicts]


def test_a_room(tmp_path):
    room, (position, levels) = opened_whole(Room, HERE / "room", tmp_path), ANSWERS["room"]
    samples = soundfile.read(CLIP, dtype="float32")[0]
    assert room.position("a") == position
    assert [room.speech("a", samples, microphone).std() for microphone in range(4)] == pytest.approx(levels, rel=1e-3)


@pytest.mark.parametrize("given", ["sound and lips", "sound"])
def test_an_export_of_two_networks(given):
    recognizer, expected = Recognizer.load(HERE / "export"), ANSWERS["export"][given]
    result = recognizer.recognize(*soundfile.read(CLIP)) if given == "sound" else recognizer.recognize(CLIP)
    assert_holds(
        recognizer.manifest.model_dump(mode="json"), json.loads((HERE / "export/recognizer.json").read_bytes())
    )
    assert (result.word, result.best) == (expected["word"], expected["best"])
    # OpenCV may round a pixel of the mouth the other way.
    for field in "scores", "confidence", "start", "end":
        assert getattr(result, field) == pytest.approx(expected[field], rel=0.01, abs=0.01)


def test_data_dirs(work):
    stored = read_scp(work / "feats/mfcc/clean/feats.scp")
    utterances = read_data_dir(work / "data/clean")
    assert [u.id for u in utterances] == list(ANSWERS["data"])
    for u, (speaker, word, duration, spread) in zip(utterances, ANSWERS["data"].values(), strict=True):
        assert (u.speaker, u.word, u.duration) == (speaker, word, duration)
        assert read_features(stored[u.id]).std() == pytest.approx(spread, rel=1e-4)
    for name in "data/clean", "data/synthetic_hiss_5dB", "feats/mfcc/clean":
        script("utils/validate_data_dir.py", work / name)


def test_a_run_resumes_in_a_work_directory_and_compare_reads_its_results(work):
    old = shutil.copytree(work, work.with_name("old"))
    (work / "exp/notes.txt").write_text("mine")
    recipe = Recipe(work, None)
    recipe.run()
    assert recipe.pending() == set()
    assert (work / "exp/notes.txt").read_text() == "mine"
    assert keyed(work / "results/hyp/audio/clean.txt") == keyed(old / "results/hyp/audio/clean.txt")
    clean = next(row for row in Recipe(old, None).rows("results/accuracy.tsv") if row["condition"] == "clean")
    for other in shutil.copytree(old, work.with_name("twin")), work:
        printed = command(*WORDFUSE, "compare", old, other, "--format=tsv")
        header, *rows = (line.split("\t") for line in printed.splitlines() if "\t" in line)
        accuracies = [float(row[header.index("clean")]) for row in rows]
        assert accuracies == pytest.approx([float(clean["accuracy"])] * 2, abs=0.06)
