import numpy as np
import pytest
import torch
from scipy.special import logsumexp
from scipy.stats import norm

from wordfuse.models.hmm.baum_welch import train, update
from wordfuse.models.hmm.pomegranate_bridge import dense_hmm
from wordfuse.models.settings import HmmSettings

SHAPES = {"up": [-1.0, 0.0, 1.0], "down": [1.0, 0.0, -1.0]}


def utterances(word, count, rng, silence=0):
    """Three levels in turn, with noise wide enough that pomegranate's own passes do not underflow."""
    made = []
    for _ in range(count):
        levels = np.pad(np.repeat(SHAPES[word], rng.integers(3, 7, 3)), silence, constant_values=3)
        made.append((levels[:, None] + rng.normal(0, 0.5, (len(levels), 2))).astype(np.float32))
    return made


def trained(silence=0, **changes):
    rng = np.random.default_rng(1)
    examples = {word: utterances(word, 40, rng, silence) for word in SHAPES}
    settings = {"states_per_phone": 1, "silence_states": int(bool(silence)), "gaussians": 2, "passes": 4}
    settings = HmmSettings(**settings | {"variance_floor": 1e-3} | changes)
    return train(examples, dict.fromkeys(SHAPES, ("abc",)), settings), examples


def test_emissions_match_scipy():
    (hmm, _), examples = trained()
    mixtures, frames = hmm.emissions, examples["up"][0]
    densities = norm.logpdf(frames[:, None, None], mixtures.means, np.sqrt(mixtures.variances)).sum(axis=3)
    np.testing.assert_allclose(mixtures.log_likelihoods(frames), logsumexp(densities, 2, mixtures.weights), atol=1e-4)


@pytest.mark.parametrize(("silence", "gaussians"), [(0, 1), (0, 2), (3, 2)])
def test_likelihoods_match_pomegranate(silence, gaussians):
    (hmm, _), examples = trained(silence, gaussians=gaussians)
    for column, word in enumerate(hmm.words):
        theirs = dense_hmm(hmm, word)
        for frames in examples[word][:5]:
            expected = theirs.log_probability(torch.tensor(frames[None], dtype=torch.float64)).item()
            assert hmm.score(frames)[column] == pytest.approx(expected, abs=1e-3)


def test_one_update_matches_pomegranates_own():
    (hmm, _), examples = trained()
    theirs = dense_hmm(hmm, "up")
    for frames in examples["up"]:
        theirs.summarize(torch.tensor(frames[None], dtype=torch.float64))
    theirs.from_summaries()

    ours, _ = update(hmm, examples, HmmSettings(variance_floor=1e-6))
    states = list(ours.topology.words["up"])
    assert np.abs(ours.emissions.means - hmm.emissions.means).max() > 0.005, "the update must do something"
    np.testing.assert_allclose(ours.topology.stay[states], theirs.edges.exp().diag(), atol=1e-4)
    for state, mixture in zip(states, theirs.distributions, strict=True):
        np.testing.assert_allclose(ours.emissions.weights[state], mixture.priors, atol=1e-4)
        np.testing.assert_allclose(
            ours.emissions.means[state], [d.means.tolist() for d in mixture.distributions], atol=1e-4
        )
        np.testing.assert_allclose(
            ours.emissions.variances[state], [d.covs.tolist() for d in mixture.distributions], atol=1e-4
        )


def test_training_recovers_the_levels_and_the_silence():
    (hmm, passes), examples = trained(silence=8, gaussians=1, passes=8)
    assert np.diff([p.log_likelihood for p in passes]).min() > -1e-5
    np.testing.assert_allclose(hmm.emissions.means[[0, *hmm.topology.words["down"]], 0, 0], [3, 1, 0, -1], atol=0.12)
    assert hmm.topology.stay[0] == pytest.approx(7 / 8, abs=0.01)
    assert (hmm.align("up", examples["up"])[0][:8] == 0).all()


def test_without_a_lexicon_states_follow_the_duration():
    rng = np.random.default_rng(0)
    short = utterances("up", 20, rng, silence=10)
    long = [np.repeat(frames, [1] * 10 + [3] * (len(frames) - 20) + [1] * 10, axis=0) for frames in short]
    words = train({"short": short, "long": long}, {}, HmmSettings(passes=1, frames_per_state=3))[0].topology.words
    assert len(words["short"]) in (4, 5)
    assert len(words["long"]) in (13, 14)


def test_short_constant_and_lone_utterances_leave_a_usable_model():
    rng = np.random.default_rng(0)
    examples = {"up": [*utterances("up", 5, rng), np.zeros((1, 2), np.float32)], "flat": [np.ones((9, 2), np.float32)]}
    hmm, _ = train(examples, {"up": ["abc"], "flat": ["a" * 30]}, HmmSettings())
    assert all(
        np.isfinite(values).all() for values in (hmm.emissions.means, hmm.emissions.variances, hmm.topology.stay)
    )
    assert hmm.emissions.variances.min() >= HmmSettings().variance_floor - 1e-9
    assert hmm.words[hmm.score(examples["flat"][0]).argmax()] == "flat"
    assert (hmm.score(examples["up"][-1]) == -np.inf).all()
