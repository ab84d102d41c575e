"""Phone models and discrete emissions, on words whose phones are plain levels."""

import numpy as np
import pytest
import torch

from wordfuse.features.description import Description
from wordfuse.features.quantise import quantise
from wordfuse.features.settings import TransformSettings
from wordfuse.features.transform import fit_transform
from wordfuse.models.hmm.baum_welch import train, update
from wordfuse.models.hmm.discrete import PSEUDOCOUNT, Discrete, word_entropy
from wordfuse.models.hmm.hmm import BestPath, Hmm
from wordfuse.models.hmm.phones import in_context, monophones
from wordfuse.models.hmm.pomegranate_bridge import dense_hmm
from wordfuse.models.hmm.topology import Topology
from wordfuse.models.model import Model
from wordfuse.models.nnet.units import Units
from wordfuse.models.settings import HmmSettings

LEVELS = {"a": (1, 1), "b": (-1, 1), "c": (1, -1), "-": (-2, -2)}
LEXICON = {word: [word] for word in ("ab", "bc", "cab", "aba", "cba", "ax")}


def said(word, rng):
    levels = np.repeat([LEVELS[phone] for phone in f"-{word}-"], rng.integers(5, 9, len(word) + 2), axis=0)
    return (levels + rng.normal(0, 0.3, levels.shape)).astype(np.float32)


def recorded(rng):
    return {word: [said(word, rng) for _ in range(20)] for word in ("ab", "bc", "cab", "aba")}


@pytest.mark.parametrize("units", ["monophones", "triphones"])
def test_a_word_is_recognised_without_recordings_of_it(units):
    rng = np.random.default_rng(0)
    hmm, _ = train(recorded(rng), LEXICON, HmmSettings(units=units, states_per_phone=3, gaussians=1, passes=6))
    assert hmm.words == ("ab", "aba", "bc", "cab", "cba"), "nobody has said the phone x"
    assert {hmm.words[hmm.score(said("cba", rng)).argmax()] for _ in range(20)} == {"cba"}


def test_rare_and_unseen_contexts_back_off_to_the_monophone():
    lexicon = {"ab": ["ab"], "cab": ["cab"], "ba": ["ba"]}
    plain = monophones(lexicon, 3, 1)
    topology = in_context(plain, lexicon, {"ab": 6, "cab": 4}, least=10)
    in_a_context = {word: [state >= len(plain.stay) for state in states] for word, states in topology.words.items()}
    # Only what both recorded words share is common enough: the end of a before b, and all of the final b.
    assert in_a_context == {"ab": [0, 0, 1, 1, 1, 1], "cab": [0, 0, 0, 0, 0, 1, 1, 1, 1], "ba": [0] * 6}
    assert topology.words["ab"][2:] == topology.words["cab"][5:]
    assert all(tuple(topology.parents[list(topology.words[word])]) == plain.words[word] for word in lexicon)


def test_the_monophones_to_back_off_to_keep_what_they_learned_from_all_contexts():
    examples, settings = recorded(np.random.default_rng(0)), {"states_per_phone": 3, "gaussians": 1}
    plain, _ = train(examples, LEXICON, HmmSettings(units="monophones", passes=3, **settings))
    widened, _ = train(examples, LEXICON, HmmSettings(units="triphones", passes=6, least_recordings=30, **settings))
    count = len(plain.topology.stay)
    assert len(widened.topology.stay) > count
    np.testing.assert_allclose(widened.emissions.means[:count], plain.emissions.means, atol=1e-6)
    np.testing.assert_allclose(widened.topology.stay[:count], plain.topology.stay, atol=1e-6)


def test_progress_counts_a_phone_that_comes_twice():
    units = Units(monophones({"aba": ["aba"]}, 1, 1), by_phones=False)
    assert (6 * units.example("aba", np.array([0, 1, 1, 2, 1, 0]), 6).progress).tolist() == [-6, 1, 1, 3, 5, -6]


def test_a_frame_gets_its_nearest_codeword_in_each_codebook():
    rng = np.random.default_rng(0)
    frames, codebooks = rng.normal(size=(50, 6)), rng.normal(size=(2, 9, 3))
    distances = np.linalg.norm(frames.reshape(50, 2, 1, 3) - codebooks, axis=3)
    assert (quantise(frames, codebooks) == distances.argmin(axis=2)).all()


def test_a_discrete_model_scores_and_updates_as_pomegranates_does(tmp_path):
    rng = np.random.default_rng(0)
    stored = {f"{word} {n}": frames for word, takes in recorded(rng).items() for n, frames in enumerate(takes)}
    transform, codes = fit_transform(stored, TransformSettings(codewords=8, subtract_mean=0))
    examples = {"bc": [frames for id_, frames in codes.items() if id_.startswith("bc")]}
    settings = HmmSettings(units="monophones", states_per_phone=2, silence_states=0, passes=1)
    hmm, _ = train(examples, {"bc": ["bc"]}, settings, codewords=8)
    Model(Description(kind="supplied"), 2, transform, hmm).save(tmp_path)
    model, theirs = Model.load(tmp_path), dense_hmm(hmm, "bc")
    expected = theirs.log_probability(torch.tensor(codes["bc 0"][None]).long()).item()
    assert model.score(stored["bc 0"])[0] == pytest.approx(expected, abs=1e-3)

    for frames in examples["bc"]:
        theirs.summarize(torch.tensor(frames[None]).long())
    counts = np.stack([state._xw_sum.numpy() for state in theirs.distributions]) + PSEUDOCOUNT
    ours = update(hmm, examples, settings)[0].emissions.probabilities
    np.testing.assert_allclose(ours, counts / counts.sum(axis=2, keepdims=True), atol=1e-4)


def test_the_papers_three_tests_on_a_worked_example():
    # Two words of one phone with two states. Three frames: the codewords 0, 0 and 1.
    tables = np.array([[[0.8, 0.2]], [[0.1, 0.9]], [[0.5, 0.5]], [[0.5, 0.5]]])
    hmm = Hmm(Topology({"a": (0, 1), "b": (2, 3)}, (), np.full(4, 0.5), phone_states=2), Discrete(tables))
    loglikes = hmm.emissions.log_likelihoods(np.array([[0], [0], [1]]))
    found = hmm.emissions.evidence(BestPath(hmm, "a", loglikes), hmm.search(loglikes), None)
    # a gives the frames 0.8, 0.8 and 0.9, and b 0.5 each, so the filler gives 0.65, 0.65 and 0.7.
    assert found["likelihood_ratio"] == pytest.approx(np.log(0.8 / 0.65 * 0.8 / 0.65 * 0.9 / 0.7) / 3, abs=1e-5)
    assert found["entropy"] == pytest.approx(-np.log2(0.65 * 0.7) + np.log2(0.8 * 0.9), abs=1e-5)
    assert word_entropy(hmm, "a") == pytest.approx(0.7219 + 0.4690, abs=1e-4)
    assert found["model_entropy"] == pytest.approx((1.1909 + 2) / 2 - 1.1909, abs=1e-4)
