import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from wordfuse.decisions import weight_network
from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.gamma import gamma_intervals, reliability, right_at
from wordfuse.decisions.scores import ScoreTable, stack
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams

NONE = -np.inf


def table(scores, words="abc"):
    scores = np.array(scores, float)
    return ScoreTable(
        tuple(f"u{n}" for n in range(len(scores))),
        tuple(words),
        scores,
        dict.fromkeys(["fit", "start", "end"], np.zeros(len(scores))),
    )


def test_reliability_of_a_worked_example():
    assert reliability(np.array([[-10.0, -13, -20]])).tolist() == [13]


def test_the_interval_of_a_worked_example():
    # b beats a while 3.05γ < 9(1-γ), so up to 0.747; and c while 7γ > 2(1-γ), so from 0.222.
    streams = Streams.of(table([[-9.95, -13, -20]]), table([[-14, -5, -3]]))
    low, high = gamma_intervals(right_at(streams, {"u0": "b"}))
    assert (low[0], high[0]) == pytest.approx((0.23, 0.74))


def test_the_error_points_into_the_interval_from_both_sides():
    errors = weight_network.interval_error(np.array([0.1, 0.5, 0.9]), np.array(0.3), np.array(0.6))
    np.testing.assert_allclose(errors, [0.2, 0, -0.3])


def test_a_margin_draws_in_only_the_ends_that_lose_the_word():
    targets = weight_network.targets(np.array([0, 0.5, 0.2, 0]), np.array([0.5, 1, 0.7, 1]), 0.2)
    np.testing.assert_allclose(targets, [[0, 0.6, 0.3, 0], [0.4, 1, 0.6, 1]])


@given(st.integers(0, 100), st.integers(1, 6))
def test_the_networks_derivatives_match_finite_differences(seed, units):
    rng = np.random.default_rng(seed)
    weights, inputs = rng.normal(size=4 * units + 1), rng.normal(size=(4, 2))
    expected = approx_fprime(weights, lambda w: weight_network.network(w, inputs)[0])
    np.testing.assert_allclose(weight_network.network(weights, inputs)[1], expected, atol=1e-6)


def simulated(seed, count=1500):
    """Lips of one quality, and audio that is clear or mere noise."""
    rng = np.random.default_rng(seed)
    truth, clear = rng.integers(3, size=count), rng.random(count) < 0.5
    audio = 60 * clear[:, None] * np.eye(3)[truth] + rng.normal(0, 1, (count, 3)) * np.where(clear, 1, 8)[:, None]
    lips = 2 * np.eye(3)[truth] + rng.normal(0, 1, (count, 3))
    audio[clear] *= 2
    return Streams.of(table(audio), table(lips)), {f"u{n}": "abc"[word] for n, word in enumerate(truth)}, clear


@pytest.mark.parametrize("settings", [FusionSettings(), FusionSettings(margin=0, saturation=0)])
def test_the_network_trusts_the_audio_only_when_it_is_clear(tmp_path, settings):
    Fusion.fit("weight_network", *simulated(0)[:2], settings).save(tmp_path)
    streams, text, clear = simulated(1)
    fused = Fusion.load(tmp_path)(streams)
    right = np.array([text[id_] == word for id_, word in fused.hypotheses().items()])
    assert fused.evidence["weight1"][~clear].mean() < 0.15
    assert right[clear].mean() > 0.98
    assert right[~clear].mean() > 0.75  # the lips alone get 0.87, and the audio 0.33


def test_the_fixed_weight_is_the_middle_of_the_best():
    streams = Streams.of(table([[0, -7.9], [0, -4.1]], "ab"), table([[-2, 0], [-6, 0]], "ab"))
    fusion = Fusion.fit("fixed_weight", streams, {"u0": "a", "u1": "b"}, FusionSettings())
    assert fusion.parameters["gamma"] == pytest.approx(0.4)  # right on both from 0.21 to 0.59


@pytest.mark.parametrize("rule", ["weight_network", "fixed_weight", "calibrated", "product"])
def test_a_stream_without_scores_leaves_the_decision_to_the_other(rule):
    fusion = Fusion.fit(rule, *simulated(0, 100)[:2], FusionSettings(restarts=1))
    audio = table([[NONE] * 3, [-5, -1, -9], [NONE] * 3, [-1, NONE, -50]])
    lips = table([[-3, -2, -1], [NONE] * 3, [NONE] * 3, [-1, -9, NONE]])
    fused = fusion(Streams.of(audio, lips))
    assert list(fused.hypotheses().values()) == ["c", "b", None, "a"]
    assert fused.evidence["weight1"][:2].tolist() == [0, 1]
    assert not np.isnan(fused.scores).any()


def test_tables_keep_awkward_words_and_unscored_rows(tmp_path):
    words = ("007", "NA", "frames", 'say"so', "일")
    scores = np.array([[-1.5, NONE, -3, -0.25, -9], [NONE] * 5])
    ScoreTable(("null", "1e3"), words, scores, {"frames": np.array([4, 0])}).save(tmp_path)
    loaded = ScoreTable.load(tmp_path)
    assert (loaded.ids, loaded.words, loaded.scores.tolist()) == (("null", "1e3"), words, scores.tolist())
    assert [word for _, _, word, _ in loaded.n_best(3)] == ['say"so', "007", "frames"]
    assert (tmp_path / "hyp.txt").read_text() == '1e3\nnull say"so\n'


def test_stacking_joins_vocabularies():
    assert stack([table([[1, 2]], "ac"), table([[3, 4]], "bc")]).scores.tolist() == [[1, NONE, 2], [NONE, 3, 4]]
