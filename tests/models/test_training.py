import json
import sys

import numpy as np
import pytest
import torch
from helpers import command
from scipy.special import logsumexp
from scipy.stats import norm

from wordfuse.errors import InputError
from wordfuse.features.description import Description
from wordfuse.features.settings import TransformSettings
from wordfuse.features.transform import fit_transform
from wordfuse.models.model import Model
from wordfuse.models.pomegranate_hmm import dense_hmm
from wordfuse.models.settings import HmmSettings
from wordfuse.models.training import train, update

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
    return train(examples, dict.fromkeys(SHAPES, "abc"), settings), examples


def test_emissions_match_scipy():
    training, examples = trained()
    mixtures, frames = training.hmm.emissions, examples["up"][0]
    densities = norm.logpdf(frames[:, None, None], mixtures.means, np.sqrt(mixtures.variances)).sum(axis=3)
    np.testing.assert_allclose(mixtures.log_likelihoods(frames), logsumexp(densities, 2, mixtures.weights), atol=1e-4)


@pytest.mark.parametrize(("silence", "gaussians"), [(0, 1), (0, 2), (3, 2)])
def test_likelihoods_match_pomegranate(silence, gaussians):
    training, examples = trained(silence, gaussians=gaussians)
    for column, word in enumerate(training.hmm.words):
        theirs = dense_hmm(training.hmm, word)
        for frames in examples[word][:5]:
            expected = theirs.log_probability(torch.tensor(frames[None], dtype=torch.float64)).item()
            assert training.hmm.score(frames)[column] == pytest.approx(expected, abs=1e-3)


def test_one_update_matches_pomegranates_own():
    training, examples = trained()
    theirs = dense_hmm(training.hmm, "up")
    for frames in examples["up"]:
        theirs.summarize(torch.tensor(frames[None], dtype=torch.float64))
    theirs.from_summaries()

    ours, _ = update(training.hmm, examples, variance_floor=1e-6)
    states = list(ours.chains.words["up"])
    assert np.abs(ours.emissions.means - training.hmm.emissions.means).max() > 0.005, "the update must do something"
    np.testing.assert_allclose(ours.chains.stay[states], theirs.edges.exp().diag(), atol=1e-4)
    for state, mixture in zip(states, theirs.distributions, strict=True):
        np.testing.assert_allclose(ours.emissions.weights[state], mixture.priors, atol=1e-4)
        np.testing.assert_allclose(
            ours.emissions.means[state], [d.means.tolist() for d in mixture.distributions], atol=1e-4
        )
        np.testing.assert_allclose(
            ours.emissions.variances[state], [d.covs.tolist() for d in mixture.distributions], atol=1e-4
        )


def test_training_recovers_the_levels_and_the_silence():
    training, examples = trained(silence=8, gaussians=1, passes=8)
    hmm = training.hmm
    assert np.diff([p.log_likelihood for p in training.passes]).min() > -1e-5
    np.testing.assert_allclose(hmm.emissions.means[[0, *hmm.chains.words["down"]], 0, 0], [3, 1, 0, -1], atol=0.12)
    assert hmm.chains.stay[0] == pytest.approx(7 / 8, abs=0.01)
    assert (hmm.align("up", examples["up"])[0][:8] == 0).all()


def test_without_a_lexicon_states_follow_the_duration():
    rng = np.random.default_rng(0)
    short = utterances("up", 20, rng, silence=10)
    long = [np.repeat(frames, [1] * 10 + [3] * (len(frames) - 20) + [1] * 10, axis=0) for frames in short]
    words = train({"short": short, "long": long}, {}, HmmSettings(passes=1, frames_per_state=3)).hmm.chains.words
    assert len(words["short"]) in (4, 5)
    assert len(words["long"]) in (13, 14)


def test_short_constant_and_lone_utterances_leave_a_usable_model():
    rng = np.random.default_rng(0)
    examples = {"up": [*utterances("up", 5, rng), np.zeros((1, 2), np.float32)], "flat": [np.ones((9, 2), np.float32)]}
    hmm = train(examples, {"up": "abc", "flat": "a" * 30}, HmmSettings()).hmm
    assert all(np.isfinite(values).all() for values in (hmm.emissions.means, hmm.emissions.variances, hmm.chains.stay))
    assert hmm.emissions.variances.min() >= HmmSettings().variance_floor - 1e-9
    assert hmm.score(examples["flat"][0]).argmax() == 1
    assert (hmm.score(examples["up"][-1]) == -np.inf).all()


@pytest.fixture
def saved(tmp_path):
    rng = np.random.default_rng(0)
    stored = {f"{word}{n}": frames for word in SHAPES for n, frames in enumerate(utterances(word, 5, rng))}
    transform, frames = fit_transform(stored, TransformSettings(pca=2))
    hmm = train({word: [frames[f"{word}{n}"] for n in range(5)] for word in SHAPES}, {}, HmmSettings(passes=3)).hmm
    model = Model(Description(kind="supplied"), 2, transform, hmm)
    model.save(tmp_path)
    return model, stored["up0"]


def test_a_saved_model_scores_the_same(saved, tmp_path):
    model, frames = saved
    assert (Model.load(tmp_path).score(frames) == model.score(frames)).all()
    assert type(Model.load(tmp_path).dense_hmm("up")).__name__ == "DenseHMM"


def test_scoring_imports_neither_torch_nor_pomegranate(saved, tmp_path):
    program = (
        "import sys, numpy; from wordfuse.models.model import Model;"
        "Model.load(sys.argv[1]).score(numpy.zeros((20, 2), 'f4')); print({'torch', 'pomegranate'} & set(sys.modules))"
    )
    assert command(sys.executable, "-c", program, tmp_path).strip() == "set()"


@pytest.mark.parametrize(
    ("change", "message"), [({"version": 2}, "format version 2"), ({"words": {"up": [10**6]}}, "damaged")]
)
def test_a_model_that_cannot_be_trusted_is_refused(saved, tmp_path, change, message):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        Model.load(tmp_path)


def test_a_pickle_in_a_model_is_refused(saved, tmp_path):
    np.savez(tmp_path / "model.npz", stay=np.array([{}], dtype=object))
    with pytest.raises(InputError, match="more than plain data"):
        Model.load(tmp_path)
