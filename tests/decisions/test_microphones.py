"""Ji and Kim's rules on an example that is worked out by hand.

Two microphones give 2-best lists of the words a, b and c. Their likelihoods per frame are:

    microphone 1 (10 frames):  a 0.06   b 0.04   (c 0.01, not on the list)
    microphone 2 (20 frames):  b 0.04   c 0.01   (a 0.001, not on the list)
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams
from wordfuse.errors import InputError

TWO_BEST = FusionSettings(n_best=2, dirichlet=1)
RULES = "max_likelihood", "likelihood_integration", "bayes_network"


def table(rows, frames, ids="u"):
    values = {"frames": frames, "start": 0, "end": 1, "fit": -frames / 20}
    evidence = {name: np.full(len(ids), value) for name, value in values.items()}
    with np.errstate(divide="ignore"):
        return ScoreTable(tuple(ids), tuple("abc"), frames * np.log(rows), evidence)


FIRST, SECOND, DEAD = table([[0.06, 0.04, 0.01]], 10), table([[0.001, 0.04, 0.01]], 20), table([[0, 0, 0]], 0.1)


def fused(rule, *tables, parameters=None):
    return np.exp(Fusion(rule, parameters or {}, TWO_BEST)(Streams.of(*tables)).scores[0])


def test_ml_takes_the_list_with_the_highest_likelihood_per_frame():
    np.testing.assert_allclose(fused("max_likelihood", FIRST, SECOND), [0.06, 0.04, 0])
    shorter = table([[0.001, 0.04, 0.01]], 5)  # its total is the higher one
    np.testing.assert_allclose(fused("max_likelihood", shorter, FIRST), [0.06, 0.04, 0])


def test_li_multiplies_the_shares_and_floors_a_missing_word_at_the_last_one():
    # Shares: a 0.6, b 0.4 and so c 0.4; b 0.8, c 0.2 and so a 0.2.
    np.testing.assert_allclose(fused("likelihood_integration", FIRST, SECOND), [0.6 * 0.2, 0.4 * 0.8, 0.4 * 0.2])
    np.testing.assert_allclose(fused("likelihood_integration", DEAD, FIRST), [0.6, 0.4, 0])


def test_bn_counts_its_tables_and_applies_them(tmp_path):
    # Held out: the example's lists three times, when the word was a, a and b. LI says b each time.
    held_out = Streams.of(table([[0.06, 0.04, 0.01]] * 3, 10, "xyz"), table([[0.001, 0.04, 0.01]] * 3, 20, "xyz"))
    Fusion.fit("bayes_network", held_out, {"x": "a", "y": "a", "z": "b"}, TWO_BEST).save(tmp_path)
    counts = Fusion.load(tmp_path).parameters
    assert counts["ranks"].tolist() == [[[2, 0, 0], [0, 1, 0], [0, 0, 0]], [[0, 0, 2], [1, 0, 0], [0, 0, 0]]]
    assert counts["decisions"].tolist() == [[0, 2, 0], [0, 1, 0], [0, 0, 0]]
    # The priors, from all words' counts plus one: ranks (3, 2, 1) / 6 and (2, 1, 3) / 6; LI is right 2 times in 5.
    word = np.array([3, 2, 1]) / 6
    decision = np.array([(2 + 0.3) / 3, (1 + 0.4) / 2, 0.3])
    first = np.array([(2 + 3 / 6) / 3, (1 + 2 / 6) / 2, 1 / 6])
    second = np.array([(2 + 3 / 6) / 3, (1 + 2 / 6) / 2, 1 / 6])
    posterior = fused("bayes_network", FIRST, SECOND, parameters=counts)
    np.testing.assert_allclose(posterior, word * decision * first * second)
    assert posterior.argmax() == 0, "BN has learned to overrule LI"
    # Without the first microphone LI still says b, and a is on no list.
    np.testing.assert_allclose(
        fused("bayes_network", DEAD, SECOND, parameters=counts), word * decision * second * [0, 1, 1]
    )


@given(st.integers(0, 1000), st.sampled_from([*RULES[:2], "calibrated"]))
def test_a_dead_microphone_and_the_microphones_order_change_nothing(seed, rule):
    rng = np.random.default_rng(seed)
    live = [table(rng.uniform(0.01, 1, (1, 3)), rng.integers(5, 50)) for _ in range(3)]
    parameters = Fusion.fit(rule, Streams.of(*live), {"u": "a"}, FusionSettings(tied_from=1)).parameters
    expected = fused(rule, *live, parameters=parameters)
    np.testing.assert_allclose(fused(rule, live[2], DEAD, *live[:2], parameters=parameters), expected)


@pytest.mark.parametrize("rule", RULES)
def test_no_word_comes_from_dead_microphones(rule):
    fusion = Fusion.fit(rule, Streams.of(FIRST, SECOND), {"u": "a"}, TWO_BEST)
    assert fusion(Streams.of(DEAD, DEAD)).hypotheses() == {"u": None}


def test_tables_of_different_utterances_are_refused():
    with pytest.raises(InputError, match="streams 1 and 3 list different utterances: they differ in u, v"):
        Streams.of(FIRST, SECOND, table([[1, 1, 1]], 1, "v"))
