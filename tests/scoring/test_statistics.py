import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, bootstrap, permutation_test

from wordfuse.scoring.statistics import Sample, holm, mcnemar, significantly_worse


@given(st.integers(2, 9), st.integers(0, 2**16))
def test_the_paired_test_is_scipys_permutation_test_over_speakers(speakers, seed):
    wrong, other = np.random.default_rng(seed).random((2, 3, 5 * speakers)) < [[[0.2]], [[0.4]]]
    totals = [errors.reshape(3, speakers, 5).sum(axis=(0, 2)) for errors in (wrong, other)]
    expected = permutation_test(totals, lambda a, b: (a - b).sum(), permutation_type="samples").pvalue
    assert Sample.of(np.repeat(np.arange(speakers), 5)).p_value(wrong, other) == pytest.approx(expected, abs=1e-9)


def test_intervals_resample_speakers_or_one_speakers_recordings():
    rng = np.random.default_rng(0)
    wrong = rng.random((1, 1000)) < np.repeat(rng.uniform(0, 0.6, 20), 50)
    for speakers, units in (np.repeat(np.arange(20), 50), 20), (np.zeros(1000), 1000):
        accuracies = 100 - 100 * wrong.reshape(1, units, -1).mean(axis=(0, 2))
        expected = bootstrap([accuracies], np.mean, method="percentile", rng=0).confidence_interval
        assert Sample.of(speakers).interval(wrong) == pytest.approx(tuple(expected), rel=0.008)
    wilson = binomtest(1000, 1000).proportion_ci(method="wilson")
    assert Sample.of(np.arange(1000) // 50).interval(np.zeros((24, 1000))) == pytest.approx((100 * wilson.low, 100))


def test_five_speakers_are_too_few_to_tell():
    for count, said in (5, "too few speakers to tell"), (6, "better"):
        assert (
            Sample.of(np.repeat(np.arange(count), 99)).verdict(*np.tile([[[False]], [[True]]], 99 * count))[1] == said
        )


@given(st.integers(0, 30), st.integers(0, 30))
def test_mcnemar_is_the_exact_binomial_test(only, other_only):
    wrong, other = np.repeat([[True, False, True], [False, True, True]], [only, other_only, 7], axis=1)
    expected = binomtest(only, only + other_only).pvalue if only + other_only else 1
    assert mcnemar(wrong, other) == pytest.approx(expected)


def test_holm_on_a_worked_example():
    np.testing.assert_allclose(holm(np.array([0.01, 0.04, 0.03, 0.005])), [0.03, 0.06, 0.06, 0.02])


def test_one_condition_can_be_significantly_worse_with_fewer_errors_pooled():
    def errors(*counts):
        return np.arange(100) < np.array(counts)[:, None]

    assert significantly_worse(errors(2, 0), errors(0, 50)).tolist() == [False, False]
    assert significantly_worse(errors(9, 0), errors(0, 50)).tolist() == [True, False]


@given(st.integers(0, 2**16))
def test_the_weighted_test_is_scipys_permutation_test(seed):
    rng = np.random.default_rng(seed)
    wrong, other = rng.random((2, 2, 700)) < [[[0.2]], [[0.3]]]
    weights = rng.choice([6.67, 2.22, 0.417], 700, p=[0.05, 0.15, 0.8])
    totals = [(errors * weights).reshape(2, 7, 100).sum(axis=(0, 2)) for errors in (wrong, other)]
    expected = permutation_test(totals, lambda a, b: (a - b).sum(), permutation_type="samples").pvalue
    # Rounding may move one pair of the 128 sign patterns across the observed sum.
    assert Sample.of(np.arange(700) // 100, weights).p_value(wrong, other) == pytest.approx(expected, abs=2.1 / 128)
