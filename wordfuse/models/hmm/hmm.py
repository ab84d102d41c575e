"""Hidden Markov models for a vocabulary: a topology with its emissions."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.models.emissions import Emissions, Trainable
from wordfuse.models.hmm import search
from wordfuse.models.hmm.graph import Graph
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
        return self.search(self.emissions.log_likelihoods(frames))

    def search(self, loglikes: Array) -> Array:
        if loglikes.shape[1] != len(self.topology.stay):  # the compiled search does not check its indices
            raise InputError("the model is damaged: its emissions and its chains differ in their states.")
        return search.score(loglikes, self._graph)

    def chain(self, word: str) -> Graph:
        if word not in self._chains:
            self._chains[word] = self.topology.graph([word])
        return self._chains[word]

    def align(self: "Hmm[Trainable]", word: str, utterances: Sequence[Array]) -> list[Array]:
        """The emission state of every frame, for utterances of `word` that are long enough for its chain."""
        states, chain, emissions = self.isolate(word)
        frames, offsets = end_to_end(utterances)
        nodes = search.align(emissions.log_likelihoods(frames), offsets, chain)
        return np.split(states[nodes].astype(np.int32), offsets[1:-1])

    def isolate(self: "Hmm[Trainable]", word: str) -> tuple[Array, Graph, Trainable]:
        """The states of a word's nodes, and its chain over emissions that hold just those, one per node."""
        chain = self.chain(word)
        nodes = np.arange(len(chain.state), dtype=chain.state.dtype)
        return chain.state, chain._replace(state=nodes), self.emissions.of_states(chain.state)

    @cached_property
    def _graph(self) -> Graph:
        return self.topology.graph(self.words)


class BestPath:
    """Of a word, through one utterance that is long enough for it."""

    def __init__(self, hmm: Hmm[Emissions], word: str, loglikes: Array) -> None:
        self.hmm, self.loglikes, self.states, chain = hmm, loglikes, hmm.topology.words[word], hmm.chain(word)
        nodes = search.align(loglikes, np.array([0, len(loglikes)]), chain)
        # Each frame's log likelihood, silence included; where each of the word's states begins, and the last ends.
        self.emitted, self.bounds = _traced(loglikes, nodes, chain.state, len(hmm.topology.silence))

    def state_means(self, values: Array) -> Array:
        """(frames, …) values as each state's mean."""
        return (np.add.reduceat(values[: self.bounds[-1]], self.bounds[:-1]).T / np.diff(self.bounds)).T


@summing
def _traced(loglikes: Array, nodes: Array, states: Array, silence: int) -> tuple[Array, Array]:
    emitted, bounds = np.empty(len(nodes), np.float32), np.zeros(len(states) - 2 * silence + 1, np.int64)
    for t, node in enumerate(nodes):
        emitted[t] = loglikes[t, states[node]]
        bounds[max(node - silence + 1, 0) :] += 1
    return emitted, bounds
