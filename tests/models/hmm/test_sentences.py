"""Both searches against every path through every sentence of a small graph, and training without word times."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from wordfuse.features.description import Description
from wordfuse.language.bigram import bigram
from wordfuse.language.word_graph import WordGraph
from wordfuse.models.decoder import Decoder, Heard, Language
from wordfuse.models.hmm import search
from wordfuse.models.hmm.baum_welch import train
from wordfuse.models.hmm.beam import Search
from wordfuse.models.hmm.gaussian import Gaussians
from wordfuse.models.hmm.hmm import Hmm
from wordfuse.models.hmm.prefix_trees import prefix_trees
from wordfuse.models.hmm.topology import Topology
from wordfuse.models.model import Model
from wordfuse.models.settings import HmmSettings, SearchSettings

WEIGHT, COST = 1.5, 0.7
BIGRAM = bigram(["a b", "b b c", "c", "a"])
GRAMMAR = WordGraph([{"a": (1, -1), "b": (2, -2)}, {"b": (2, -0.5), "c": (3, -1)}, {"c": (3, 0)}, {}], {1: -1, 3: 0})


def every_path(topology, sentence, loglikes):
    """Each path's log probability, its states, and its words' first and last frames, from the definition."""
    words, frames = sentence.split(), len(loglikes)
    pauses = [[(None, ()), (None, topology.silence)] if topology.silence else [(None, ())]]
    choices = pauses + [c for k, w in enumerate(words) for c in ([(k, chain) for chain in topology.chains(w)], *pauses)]
    for parts in itertools.product(*choices):
        states, places = (np.array(row) for row in zip(*((s, k) for k, chain in parts for s in chain), strict=True))
        for cuts in itertools.combinations(range(1, frames), len(states) - 1):
            durations, stay = np.diff([0, *cuts, frames]), topology.stay[states]
            path, place = np.repeat(states, durations), np.repeat(places, durations)
            moves = np.sum((durations - 1) * np.log(stay) + np.log(1 - stay))
            moves += (len(words) + 1) * np.log(0.5) if topology.silence else 0
            spans = [tuple(np.flatnonzero(place == k)[[0, -1]] + [0, 1]) for k in range(len(words))]
            yield moves + loglikes[np.arange(frames), path].sum(dtype=float), path, spans


@st.composite
def cases(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    words, variants = {"a": (2, 3), "b": (2, 4), "c": (5, 6)}, {"b": ((7,), (2, 7, 4))}
    topology = Topology(words, (0, 1)[: draw(st.integers(0, 2))], rng.uniform(0.1, 0.9, 8), variants=variants)
    return topology, rng.normal(-3, 3, (draw(st.integers(2, 5)), 8)).astype(np.float32)


@given(cases(), st.sampled_from(["b", "a b", "b b c"]))
def test_scores_alignments_and_jumps_follow_from_all_paths(case, sentence):
    topology, loglikes = case
    paths, offsets = list(every_path(topology, sentence, loglikes)), np.array([0, len(loglikes)])
    chain, total = topology.graph([sentence]), logsumexp([-np.inf, *(score for score, *_ in paths)])
    assert search.score(loglikes, topology.graph(["a c", sentence]))[1] == pytest.approx(total, abs=1e-4)
    if paths:
        posteriors, _, jumped = search.occupancy(loglikes, offsets, chain)
        expected = sum(np.exp(score - total) * np.eye(8)[path] for score, path, _ in paths)
        np.testing.assert_allclose(posteriors @ np.eye(8)[chain.state], expected, atol=1e-4)
        best = max(paths, key=lambda path: path[0])[1]
        assert chain.state[search.align(loglikes, offsets, chain)].tolist() == best.tolist()
        for jump, count in enumerate(jumped):  # how often it is taken is the slope of the score along its weight
            nudged = chain._replace(jump=chain.jump + 0.01 * (np.arange(len(jumped)) == jump))
            assert (search.score(loglikes, nudged)[0] - total) / 0.01 == pytest.approx(count, abs=0.01)


@given(cases(), st.sampled_from([BIGRAM, GRAMMAR]))
def test_the_search_finds_what_an_exhaustive_one_does(case, graph):
    topology, loglikes = case
    possible = (" ".join(said) for n in range(1, len(loglikes) + 1) for said in itertools.product("abc", repeat=n))
    exhaustive = {}
    for said in (said for said in possible if said in graph and topology.shortest(said) <= len(loglikes)):
        score, _, spans = max(every_path(topology, said, loglikes), key=lambda path: path[0])
        exhaustive[said] = score + WEIGHT * graph.log_probability(said) - COST * len(said.split()), spans
    found = Search(prefix_trees(graph, topology, WEIGHT, COST), 1e4, 10**6).accept(loglikes).n_best(3, 1e4)
    texts = [" ".join("abc"[word] for word in each.words) for each in found]
    assert texts[0] == max(exhaustive, key=exhaustive.get)
    assert (found[0].score, found[0].frames) == (pytest.approx(exhaustive[texts[0]][0]), exhaustive[texts[0]][1])
    # A word keeps only its best start for each end, so a later entry may be short of its best path.
    assert len(set(texts)) == len(texts)
    assert all(each.score <= exhaustive[text][0] + 1e-9 for each, text in zip(found, texts, strict=True))
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)


def test_the_list_has_the_best_sentences_where_their_words_end_together():
    topology, rng = Topology.whole_word(dict.fromkeys("abc", 1), 0), np.random.default_rng(0)
    graph = WordGraph([*(dict.fromkeys("abc", (n + 1, 0)) for n in range(4)), {}], {4: 0})
    loglikes = rng.normal(size=(4, 3)).astype(np.float32)
    ranked = sorted(itertools.product(range(3), repeat=4), key=lambda said: -loglikes[range(4), said].sum())
    trees = prefix_trees(graph, topology, 1, 0)
    assert [tuple(each.words) for each in Search(trees, 99, 99).accept(loglikes).n_best(20, 99)] == ranked[:20]
    without = Search(trees, 99, 99, without=1).accept(loglikes).n_best(5, 99)
    assert [tuple(each.words) for each in without] == [said for said in ranked if 1 not in said][:5]


def test_blocks_of_any_size_give_one_answer_over_thirty_seconds():
    topology = Topology.whole_word(dict.fromkeys("abc", 2), 1)
    loglikes = np.random.default_rng(0).normal(size=(3000, 7)).astype(np.float32)
    trees = prefix_trees(BIGRAM, topology, WEIGHT, COST)
    in_blocks = Search(trees, 30, 25)
    for block in np.array_split(loglikes, [0, 1, 8, 2000]):
        in_blocks.accept(block)
    assert len(whole := Search(trees, 30, 25).accept(loglikes).n_best(5, 10)) == 5
    assert in_blocks.n_best(5, 10) == whole


def test_training_finds_pauses_durations_and_pronunciations_from_transcripts_alone():
    levels, rng, examples = {"a": (1, 1), "b": (-1, 1), "c": (1, -1), "-": (-2, -2)}, np.random.default_rng(0), {}
    lexicon = {"x": ["ab"], "y": ["ca", "cb"], "z": ["bc"]}

    def said(phones):
        frames = np.repeat([levels[phone] for phone in phones], 8, axis=0)
        return (frames + rng.normal(0, 0.2, frames.shape)).astype(np.float32)

    for words in rng.choice([*lexicon], (60, 3)):
        phones = "-" + "-".join(rng.choice(lexicon[word]) for word in words) + "-"
        examples.setdefault(" ".join(words), []).append(said(phones))
    settings = HmmSettings(units="monophones", states_per_phone=1, gaussians=1, passes=8, variance_floor=0.01)
    hmm, _ = train(examples, lexicon, settings)
    np.testing.assert_allclose(hmm.topology.stay, 1 - 1 / 8, atol=0.01)
    assert hmm.align("y x y", [said("-cbab-ca")])[0].tolist() == np.repeat([0, 3, 2, 1, 2, 0, 3, 1], 8).tolist()


def test_a_small_graph_keeps_a_sentence_that_begins_badly():
    topology, loglikes = Topology.whole_word({"a": 2, "b": 2}, 0), np.zeros((6, 4), np.float32)
    loglikes[0, 0] = loglikes[1:, 2:] = -300
    graph = WordGraph([{"a": (1, 0), "b": (1, 0)}, {}], {1: 0})
    model = Model(Description(kind="supplied"), 1, None, Hmm(topology, Gaussians.flat_start(1)))
    assert [*Decoder(model, Language(graph, SearchSettings())).n_best(Heard(loglikes, loglikes, 0.01))] == ["a"]
