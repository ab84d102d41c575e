"""Stage 9 through run.sh, on a small synthetic corpus in which two words are intruders."""

import runpy
import shutil

import numpy as np
import pytest
from helpers import REPO, Recipe, keyed, play_backwards
from sklearn.metrics import roc_curve

METHODS = [("discrete", m) for m in ("likelihood_ratio", "entropy", "model_entropy")] + [("audio_robust", "confidence")]
SETTINGS = (
    "systems=discrete audio_robust",
    "corpus.vocabulary=일 삼 오 육 칠 팔 구 공 영",
    "rejection.systems=best",
    "folds.count=3",
    "noise.snrs=10",
    "noise.train_snrs=5",
    "system.discrete.transform.codewords=32",
    "system.audio_robust.network={width: 32, layers: 2, channels: 8, epochs: 60}",
)


def start(folder, corpus):
    recipe = Recipe(folder / "work", corpus)
    recipe.start("--only-folds", "1", *(f"--set={setting}" for setting in SETTINGS))
    return recipe


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reject")
    runpy.run_path(str(REPO / "local" / "demo.py"))["generate"](folder / "corpus", speakers=6, takes=2)
    for film in folder.glob("corpus/*/*.mkv"):
        film.unlink()
    return start(folder, folder / "corpus")


def test_the_table_of_detections_agrees_with_scikit_learns_curve(done):
    rows, text = done.rows("results/rejection.tsv"), keyed(done.work / "data/clean/text")
    assert list(rows[0]) == ["system", "method", "condition", "false_alarm", "detection"]
    assert [(row["system"], row["method"]) for row in rows[::20]] == METHODS
    assert [int(row["false_alarm"]) for row in rows[:10]] == [1, 5, 10, 20, 30, 40, 50, 60, 70, 80]
    for row in rows:
        verdicts = done.rows("results/rejection/{system}/{method}/{condition}.tsv".format(**row))
        assert (len(verdicts), list(verdicts[0])) == (44, ["utt", "word", "score", "accepted"])
        counted = [
            (v["word"] == text[v["utt"]], float(v["score"])) for v in verdicts if text[v["utt"]] in (v["word"], "<unk>")
        ]
        false_alarms, detections, _ = roc_curve(*zip(*counted, strict=True), drop_intermediate=False)
        expected = detections[false_alarms <= int(row["false_alarm"]) / 100].max()
        assert float(row["detection"]) == pytest.approx(100 * expected, abs=0.006)


def test_intruders_are_no_errors_of_accuracy(done):
    assert {row["words"] for row in done.rows("results/accuracy.tsv")} == {"36"}


def test_the_confidence_accepts_words_and_rejects_noise_and_silence(done):
    rows = {r["condition"]: r for r in done.rows("results/thresholds.tsv") if r["method"] == "confidence"}
    assert float(rows["clean"]["right_accepted"]) > 50
    assert max(float(rows[name]["intruders_accepted"]) for name in ("noise_alone", "silence")) < 5
    scores = np.array([float(row["score"]) for row in done.rows("results/rejection/audio_robust/confidence/clean.tsv")])
    assert 0 <= scores.min() < scores.max() <= 1
    page = (done.work / "results/RESULTS.md").read_text(encoding="utf-8")
    assert all(part in page for part in ("(figures/det.png)", "(figures/reliability.png)", "entropy in bits"))


def test_nothing_fitted_depends_on_intruders_or_test_speakers(done, tmp_path):
    corpus = shutil.copytree(done.corpus, tmp_path / "corpus")
    for path in {*corpus.glob("*/i-*"), *corpus.glob("*/sa-*"), *corpus.glob("synth01/*")}:
        play_backwards(path)
    other = start(tmp_path, corpus)
    for system, method in METHODS:
        for pattern in f"exp/fold1/{system}/*", f"exp/fold1/{system}/reject_{method}/*":
            assert any(name.endswith(".npz") for name in done.contents(pattern))
            assert other.contents(pattern) == done.contents(pattern)


def test_another_false_alarm_rate_redoes_only_stage_9(done):
    pending = done.pending("--only-folds", "1", "--set", "rejection.false_alarm=1")
    assert len(pending) > 1
    assert all("/reject_" in name for name in pending - {"results"})
