"""Hidden Markov models for a vocabulary: a topology with its emissions."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.models.emissions import Emissions, Trainable
from wordfuse.models.hmm import search
from wordfuse.models.hmm.graph import PAUSE, Graph
from wordfuse.models.hmm.topology import Topology
from wordfuse.vecmath import summing

E_co = TypeVar("E_co", bound=Emissions, covariant=True)


def end_to_end(utterances: Sequence[Array]) -> tuple[Array, Array]:
    """All frames in one matrix, and the offsets at which the utterances begin and the last ends."""
    return np.concatenate(utterances), np.cumsum([0, *map(len, utterances)])


@dataclass(frozen=True)
class Hmm(Generic[E_co]):
    topology: Topology
    emissions: E_co
    _chains: dict[str, Graph] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(self.topology.words)

    def score(self, frames: Array) -> Array:
        """(words,) log P(frames | word); -inf for a word with more states than there are frames."""
        return self.search(self.outputs(frames)[0])

    def outputs(self, frames: Array) -> tuple[Array, Array]:
        loglikes, values = self.emissions.outputs(frames)
        if loglikes.shape[1] != len(self.topology.stay):  # the compiled searches do not check their indices
            raise InputError("the model is damaged: its emissions and its chains differ in their states.")
        return loglikes, values

    def search(self, loglikes: Array, sentences: Sequence[str] | None = None) -> Array:
        """The log likelihood of each word, or of each of those sentences: -inf if it has a word that is not known."""
        if sentences is None:
            return search.score(loglikes, self._graph)
        scores, words = np.full(len(sentences), -np.inf), self.topology.words.keys()
        if known := [row for row, sentence in enumerate(sentences) if words >= {*sentence.split()}]:
            scores[known] = search.score(loglikes, self.topology.graph(sentences[row] for row in known))
        return scores

    def chain(self, sentence: str) -> Graph:
        """Those of single words are kept."""
        if not (chain := self._chains.get(sentence)):
            chain = self.topology.graph([sentence])
            if sentence in self.topology.words:
                self._chains[sentence] = chain
        return chain

    def align(self: "Hmm[Trainable]", sentence: str, utterances: Sequence[Array]) -> list[Array]:
        """The emission state of every frame, for utterances of it that are long enough for its chain."""
        states, chain, emissions = self.isolate(sentence)
        frames, offsets = end_to_end(utterances)
        nodes = search.align(emissions.log_likelihoods(frames), offsets, chain)
        return np.split(states[nodes].astype(np.int32), offsets[1:-1])

    def isolate(self: "Hmm[Trainable]", sentence: str) -> tuple[Array, Graph, Trainable]:
        """The states of a sentence's nodes, and its chain over emissions that hold just those, one per node."""
        chain = self.chain(sentence)
        nodes = np.arange(len(chain.state), dtype=chain.state.dtype)
        return chain.state, chain._replace(state=nodes), self.emissions.of_states(chain.state)

    @cached_property
    def _graph(self) -> Graph:
        return self.topology.graph(self.words)


class BestPath:
    """Of one of the `candidates` or words, through one utterance that is long enough for it."""

    def __init__(self, hmm: Hmm[Emissions], sentence: str, loglikes: Array, candidates: Sequence[str] = ()) -> None:
        self.hmm, self.loglikes, self.candidates, chain = hmm, loglikes, candidates or hmm.words, hmm.chain(sentence)
        nodes = search.align(loglikes, np.array([0, len(loglikes)]), chain)
        # Each frame's log likelihood. From the first word to the last: where each state begins and the last ends,
        # those states, and the place of each one's word.
        self.emitted, self.bounds, self.states, self.places = _traced(loglikes, nodes, chain.state, chain.place)

    def state_means(self, values: Array) -> Array:
        """(frames, …) values as each state's mean."""
        return (np.add.reduceat(values[: self.bounds[-1]], self.bounds[:-1]).T / np.diff(self.bounds)).T

    def words(self) -> Iterator["BestPath"]:
        """The part of it that each word takes."""
        for place in range(self.places[0], self.places[-1] + 1):
            word, visits = copy(self), np.flatnonzero(self.places == place)
            word.states, word.places = self.states[visits], self.places[visits]
            word.bounds = self.bounds[visits[0] : visits[-1] + 2]
            yield word


@summing
def _traced(loglikes: Array, nodes: Array, states: Array, places: Array) -> tuple[Array, Array, Array, Array]:
    emitted, bounds = np.empty(len(nodes), np.float32), np.empty(len(nodes) + 1, np.int64)
    seen, seen_places, count, spoken, end = np.empty_like(bounds), np.empty_like(bounds), 0, 0, 0
    for t, node in enumerate(nodes):
        emitted[t] = loglikes[t, states[node]]
        if (t == 0 or node != nodes[t - 1]) and (count or places[node] != PAUSE):
            bounds[count], seen[count], seen_places[count] = t, states[node], places[node]
            count += 1
        if places[node] != PAUSE:
            spoken, end = count, t + 1
    bounds[spoken] = end
    return emitted, bounds[: spoken + 1], seen[:spoken], seen_places[:spoken]
