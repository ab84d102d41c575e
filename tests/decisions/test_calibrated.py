import numpy as np
import pytest
from scipy.special import softmax

from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams

WORDS = tuple("abcde")


def streams(seed, strengths, count=2000):
    """Scores whose sum, each times its strength, is the true log posterior; over 10 to 40 frames."""
    rng = np.random.default_rng(seed)
    truth, ids, tables = rng.integers(5, size=count), tuple(map(str, range(count))), []
    for strength in strengths:
        scores, frames = strength * np.eye(5)[truth] + rng.normal(size=(count, 5)), rng.integers(10, 40, count)
        per_frame = (scores - scores.max(axis=1, keepdims=True)) / 2 - 2
        tables.append(ScoreTable(ids, WORDS, per_frame * frames[:, None], {"frames": frames}))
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


def test_held_out_speakers_without_errors_leave_both_streams_in():
    held_out, text, _ = streams(0, (30, 8), count=100)
    gamma = Fusion.fit("calibrated", held_out, text, FusionSettings())(held_out).evidence["weight1"]
    assert 0.3 < gamma.mean() < 0.7


def test_the_product_counts_each_streams_mean_per_frame_once():
    first = ScoreTable(("u",), ("a", "b"), np.array([[-30.0, -60]]), {"frames": np.array([30])})
    second = ScoreTable(("u",), ("a", "b"), np.array([[-30.0, -10]]), {"frames": np.array([10])})
    np.testing.assert_allclose(Fusion("product", {}, FusionSettings())(Streams.of(first, second)).scores, [[-4, -3]])
