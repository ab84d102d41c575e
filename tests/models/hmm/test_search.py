"""The compiled search against sums over every path, written out."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.special import logsumexp

from wordfuse import vecmath
from wordfuse.models.hmm import search
from wordfuse.models.hmm.topology import Topology


def every_path(topology, word, loglikes):
    """Each path's nodes and log probability, from the definition of a chain rather than from its graph."""
    silence, spoken, frames = list(topology.silence), list(topology.words[word]), len(loglikes)
    states = silence + spoken + silence
    for before, after in itertools.product((False, True) if silence else (False,), repeat=2):
        nodes = range(0 if before else len(silence), len(states) - (0 if after else len(silence)))
        for cuts in itertools.combinations(range(1, frames), len(nodes) - 1):
            durations = np.diff([0, *cuts, frames])
            stay = topology.stay[[states[node] for node in nodes]]
            path = np.repeat(nodes, durations)
            moves = np.sum((durations - 1) * np.log(stay) + np.log(1 - stay)) + (np.log(0.25) if silence else 0)
            yield path, moves + sum(float(loglikes[t, states[node]]) for t, node in enumerate(path))


@st.composite
def cases(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    lengths = {"a": draw(st.integers(1, 4)), "b": draw(st.integers(1, 4))}
    plain = Topology.whole_word(lengths, draw(st.integers(0, 2)))
    topology = Topology(plain.words, plain.silence, rng.uniform(0.05, 0.95, len(plain.stay)))
    spread = draw(st.sampled_from([1, 300]))  # the second would underflow outside the log domain
    frames = draw(st.lists(st.integers(1, 8), min_size=1, max_size=3))
    loglikes = rng.normal(-spread, spread, (sum(frames), len(plain.stay))).astype(np.float32)
    return topology, loglikes, np.cumsum([0, *frames])


@given(cases())
def test_scores_are_the_sums_over_all_paths(case):
    topology, loglikes, offsets = case
    expected = [
        [logsumexp([-np.inf, *(p for _, p in every_path(topology, word, part))]) for word in topology.words]
        for part in np.split(loglikes, offsets[1:-1])
    ]
    scores = [search.score(part, topology.graph(topology.words)) for part in np.split(loglikes, offsets[1:-1])]
    np.testing.assert_allclose(scores, expected, atol=1e-4)


@given(cases())
def test_posteriors_and_alignment_follow_from_all_paths(case):
    topology, loglikes, offsets = case
    chain = topology.graph(["b"])
    posteriors, totals, _ = search.occupancy(loglikes, offsets, chain)
    alignment = search.align(loglikes, offsets, chain)
    for total, (first, last) in zip(totals, itertools.pairwise(offsets), strict=True):
        paths = list(every_path(topology, "b", loglikes[first:last]))
        expected = np.zeros_like(posteriors[first:last])
        for path, probability in paths:
            expected[np.arange(last - first), path] += np.exp(probability - logsumexp([p for _, p in paths]))
        np.testing.assert_allclose(posteriors[first:last], expected, atol=1e-4)
        assert np.isfinite(total) == bool(paths)
        best = max(paths, key=lambda pair: pair[1])[0] if paths else -1
        assert (alignment[first:last] == best).all()


def test_no_frames_score_nothing():
    topology = Topology.whole_word({"a": 1}, 1)
    assert search.score(np.empty((0, 2), np.float32), topology.graph(["a"]))[0] == -np.inf


def test_posteriors_stay_normalised_over_thirty_seconds():
    topology = Topology.whole_word({"a": 20}, 1)
    loglikes = np.random.default_rng(0).normal(-80, 20, (3000, 21)).astype(np.float32)
    posteriors, *_ = search.occupancy(loglikes, np.array([0, 3000]), topology.graph(["a"]))
    np.testing.assert_allclose(posteriors.sum(axis=1), 1, atol=1e-3)


def test_exp_and_log_add_match_numpy():
    both = njit(lambda x: (vecmath.exp(x), vecmath.log_add(x - 1e4, -1e4)))
    for x in np.linspace(-39, 20, 1001, dtype=np.float32).tolist():
        expected = pytest.approx(np.exp(x), rel=1e-6, abs=0), pytest.approx(np.logaddexp(x, 0) - 1e4, abs=4e-6, rel=0)
        assert both(x) == expected
