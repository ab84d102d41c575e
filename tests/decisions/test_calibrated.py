import numpy as np
import pytest
from scipy.special import softmax

from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams

WORDS = tuple("abcde")


def evidence(frames, fit):
    return {"frames": frames, "start": 0 * frames, "end": 0 * frames + 1, "fit": fit}


def streams(seed, strengths, count=2000):
    """Scores whose sum, each times its strength, is the true log posterior; over 10 to 40 frames."""
    rng = np.random.default_rng(seed)
    frames = rng.integers(10, 40, count)
    truth, ids, tables = rng.integers(5, size=count), tuple(map(str, range(count))), []
    for strength in strengths:
        scores = strength * np.eye(5)[truth] + rng.normal(size=(count, 5))
        per_frame = (scores - scores.max(axis=1, keepdims=True)) / 2 - 2
        tables.append(ScoreTable(ids, WORDS, per_frame * frames[:, None], evidence(frames, np.full(count, -1.5))))
    return Streams.of(*tables), dict(zip(ids, np.array(WORDS)[truth], strict=True)), truth


@pytest.mark.parametrize("strengths", [(2.5, 1.0), (0.2, 2.0)])
def test_the_weights_are_the_best_there_are_and_the_posteriors_are_calibrated(strengths):
    fusion = Fusion.fit("calibrated", *streams(0, strengths)[:2], FusionSettings())
    tested, _, truth = streams(1, strengths)
    fused = fusion(tested)
    right = fused.scores.argmax(axis=1) == truth
    assert fused.evidence["weight1"].mean() == pytest.approx(strengths[0] / sum(strengths), abs=0.06)
    assert softmax(fused.scores, axis=1).max(axis=1).mean() == pytest.approx(right.mean(), abs=0.025)
    assert right.mean() >= (tested.scores.argmax(axis=2) == truth).mean(axis=1).max() - 0.005


def microphones(seed, count=1500):
    """Three, each of which hears only noise a third of the time: its scores are then wild, and its fit poor."""
    rng = np.random.default_rng(seed)
    truth, ids, tables = rng.integers(5, size=count), tuple(map(str, range(count))), []
    for frames in 20, 20, 5:
        deaf = rng.random(count) < 1 / 3
        scores = np.where(deaf[:, None], 3, 1) * rng.normal(size=(count, 5)) + 2 * ~deaf[:, None] * np.eye(5)[truth]
        tables.append(
            ScoreTable(ids, WORDS, frames * scores, evidence(np.full(count, frames), np.where(deaf, -5.0, -1)))
        )
    return Streams.of(*tables), dict(zip(ids, np.array(WORDS)[truth], strict=True)), truth


def test_microphones_that_hear_only_noise_are_left_out_and_a_short_one_counts_for_no_more():
    tested, _, truth = microphones(1)
    fused = Fusion.fit("calibrated", *microphones(0)[:2], FusionSettings(tied_from=1))(tested)
    hearing = tested.evidence["fit"] > -2
    errors = [
        np.sum(scores.argmax(axis=1) != truth)
        for scores in (fused.scores, tested.summed(hearing + 1e-9), *tested.scores)
    ]
    assert errors[0] < 1.1 * errors[1] < 0.6 * min(errors[2:])
    assert fused.evidence["weight3"][hearing.all(axis=0)] == pytest.approx(1 / 3)


def test_held_out_speakers_without_errors_leave_both_streams_in():
    held_out, text, _ = streams(0, (30, 8), count=100)
    gamma = Fusion.fit("calibrated", held_out, text, FusionSettings())(held_out).evidence["weight1"]
    assert 0.3 < gamma.mean() < 0.7


def test_the_product_counts_each_streams_mean_per_frame_once():
    first = ScoreTable(("u",), ("a", "b"), np.array([[-30.0, -60]]), {"frames": np.array([30])})
    second = ScoreTable(("u",), ("a", "b"), np.array([[-30.0, -10]]), {"frames": np.array([10])})
    np.testing.assert_allclose(Fusion("product", {}, FusionSettings())(Streams.of(first, second)).scores, [[-4, -3]])
