import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from wordfuse.decisions.rejection import HeldOut, Rejector, threshold_at
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import RejectionSettings
from wordfuse.scoring.detection import calibration_error, detection, judged, reliability


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=60), st.integers(0, 99))
def test_the_threshold_is_the_lowest_that_keeps_to_the_rate(scores, percent):
    scores = np.array(scores, float)
    threshold = threshold_at(scores, percent / 100)
    assert 100 * np.sum(scores > threshold) <= percent * len(scores) < 100 * np.sum(scores >= threshold)


def held_out(seed, count=8000):
    """Half are commands, whose fit is N(1, 1); an intruder's is N(-1, 1), and in noise N(-2, 1) if `seed` is odd."""
    rng = np.random.default_rng(seed)
    right, noisy = rng.random((2, count)) < 0.5
    fit = rng.normal(np.where(right, 1, -1 - seed % 2 * noisy))
    evidence = {"fit": fit, "agreement": rng.random(count)}
    table = ScoreTable(tuple(map(str, range(count))), ("a", "b"), np.tile([0.0, -1], (count, 1)), evidence)
    return HeldOut(table, right, np.where(right, "command", "left out"), noisy)


def test_the_confidence_is_the_posterior_at_the_stated_share_of_intruders(tmp_path):
    Rejector.fit("confidence", held_out(0), RejectionSettings(intruders=20)).save(tmp_path)
    table = held_out(2).table
    expected = expit(2 * table.evidence["fit"] + np.log(80 / 20))
    assert np.abs(Rejector.load(tmp_path).scores(table) - expected).mean() < 0.015


def test_the_false_alarm_rate_holds_in_the_worse_of_quiet_and_noise():
    rejector, tested = Rejector.fit("confidence", held_out(1), RejectionSettings(false_alarm=10)), held_out(3)
    accepted = rejector.scores(tested.table) > rejector.threshold
    assert accepted[~tested.right & ~tested.noisy].mean() == pytest.approx(0.1, abs=0.02)
    assert accepted[~tested.right & tested.noisy].mean() < 0.03


def test_what_no_word_scores_is_rejected():
    rejector = Rejector.fit("confidence", held_out(0, 200), RejectionSettings(false_alarm=100))
    table = ScoreTable(("u",), ("a", "b"), np.full((1, 2), -np.inf), {"fit": np.zeros(1), "agreement": np.zeros(1)})
    assert rejector.scores(table) == 0 <= rejector.threshold


def test_rates_and_calibration_of_a_worked_example():
    scores = np.array([0.95, 0.95, 0.95, 0.15, 0.15])
    verdicts = pd.DataFrame({"utt": [*"vwxyz"], "word": [*"aabaa"], "score": scores})
    rows = judged(verdicts, {"v": "a", "w": "<unk>", "x": "a", "y": "a"})
    assert rows["answer"].tolist() == ["right", "intruder", "wrong", "right", "intruder"]
    assert detection(rows, [49, 50]) == [0, 50]
    # At 40% intruders all weigh alike: a third of the high bin is right, and half of the low one.
    assert calibration_error(reliability(rows, 40)) == pytest.approx(0.6 * (0.95 - 1 / 3) + 0.4 * (0.5 - 0.15))


def with_talk(words, commands, near=3):
    """Right answers fit at N(4, 0.5), left-out words at N(near, 1) and talk at N(-1, 1)."""
    rng, kinds = np.random.default_rng(0), np.repeat(["command", "left out", "talk"], [commands, 200, 2000])
    fit = rng.normal(*np.repeat([[4, 0.5], [near, 1], [-1, 1]], [commands, 200, 2000], axis=0).T)
    scores = np.tile(-np.arange(words, dtype=float), (len(fit), 1))
    table = ScoreTable(tuple(map(str, range(len(fit)))), tuple(map(str, range(words))), scores, {"fit": fit})
    rejector = Rejector.fit("confidence", HeldOut(table, kinds == "command", kinds, fit > 99), RejectionSettings())
    return {kind: (rejector.scores(table) > rejector.threshold)[kinds == kind].mean() for kind in set(kinds)}


def test_left_out_words_set_the_threshold_only_where_they_are_many():
    assert with_talk(words=30, commands=300, near=1.4)["left out"] == pytest.approx(0.05, abs=0.01)
    few = with_talk(words=10, commands=300)
    assert few["command"] >= 0.99
    assert few["left out"] < 0.7


def test_talk_alone_sets_the_threshold_where_hardly_anything_is_held_out():
    assert with_talk(words=10, commands=2)["talk"] == pytest.approx(0.045, abs=0.002)


def test_noise_that_fits_a_short_sentence_does_not_cost_the_right_ones():
    rng, kinds = np.random.default_rng(0), np.repeat(["command", "left out", "noise"], [1000, 300, 240])
    is_noise, right = kinds == "noise", kinds == "command"
    fit = np.where(right, rng.normal(-0.6, 0.25, len(kinds)), rng.normal(-1.5, 0.3, len(kinds)))
    fit[is_noise] = np.where(rng.random(240) < 0.03, -0.5, -4)
    evidence = {
        "fit": fit,
        "over_silence": np.where(is_noise, rng.uniform(3, 4.5, len(kinds)), rng.uniform(5, 13, len(kinds))),
    }
    scores = np.zeros((len(kinds), 1))
    table = ScoreTable(
        tuple(map(str, range(len(kinds)))), ("001",), scores, evidence, np.full(scores.shape, "a b", object)
    )
    rejector = Rejector.fit("confidence", HeldOut(table, right, kinds, is_noise), RejectionSettings())
    accepted = rejector.scores(table) > rejector.threshold
    assert accepted[right].mean() > 0.97
    assert accepted[is_noise].sum() <= 1


@pytest.mark.parametrize(("false_alarm", "accepted"), [(5, 0.95), (1, 0.75)])
def test_words_that_cannot_be_told_from_commands_cost_only_so_many_right_answers(false_alarm, accepted):
    kinds = np.repeat(["command", "left out", "talk"], [400, 100, 200])
    fit = np.random.default_rng(0).normal(np.repeat([0, -0.5, -9], [400, 100, 200]))
    words = tuple(map(str, range(30)))
    table = ScoreTable(tuple(map(str, range(700))), words, np.zeros((700, 30)), {"fit": fit})
    held_out = HeldOut(table, kinds == "command", kinds, np.zeros(700, bool))
    rejector = Rejector.fit("confidence", held_out, RejectionSettings(false_alarm=false_alarm))
    assert np.mean(rejector.scores(table)[:400] > rejector.threshold) == pytest.approx(accepted, abs=0.005)
