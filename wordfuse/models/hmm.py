"""Hidden Markov models for a vocabulary: chains of states with their emissions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.models import search
from wordfuse.models.chains import Chains
from wordfuse.models.discrete import Discrete
from wordfuse.models.gaussian import Gaussians
from wordfuse.models.search import Graph


def end_to_end(utterances: Sequence[Array]) -> tuple[Array, Array]:
    """All frames in one matrix, and the offsets at which the utterances begin and the last ends."""
    return np.concatenate(utterances), np.cumsum([0, *map(len, utterances)])


class Emissions(Protocol):
    def log_likelihoods(self, frames: Array) -> Array:
        """(frames, states) float32. There may be fewer frames than went in."""


Trainable = Gaussians | Discrete  # by Baum-Welch
E_co = TypeVar("E_co", bound=Emissions, covariant=True)


@dataclass(frozen=True)
class Hmm(Generic[E_co]):
    chains: Chains
    emissions: E_co

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(self.chains.words)

    def score(self, frames: Array) -> Array:
        """(words,) log P(frames | word); -inf for a word with more states than there are frames."""
        return self.search(self.emissions.log_likelihoods(frames))

    def search(self, loglikes: Array) -> Array:
        if loglikes.shape[1] != len(self.chains.stay):  # the compiled search does not check its indices
            raise InputError("the model is damaged: its emissions and its chains differ in their states.")
        return search.score(loglikes, np.array([0, len(loglikes)]), self._graph)[0]

    def best_path(self, word: str, loglikes: Array) -> tuple[Array, Graph]:
        """Each frame's node in the word's chain, and that chain. The utterance must be long enough for the word."""
        if word not in self._word_graphs:
            self._word_graphs[word] = self.chains.graph([word])
        nodes = search.align(loglikes, np.array([0, len(loglikes)]), self._word_graphs[word])
        return nodes, self._word_graphs[word]

    def align(self: "Hmm[Trainable]", word: str, utterances: Sequence[Array]) -> list[Array]:
        """The emission state of every frame, for utterances of `word` that are long enough for its chain."""
        states, chain, emissions = self.isolate(word)
        frames, offsets = end_to_end(utterances)
        nodes = search.align(emissions.log_likelihoods(frames), offsets, chain)
        return np.split(states[nodes].astype(np.int32), offsets[1:-1])

    def isolate(self: "Hmm[Trainable]", word: str) -> tuple[Array, Graph, Trainable]:
        """The states of a word's nodes, and its chain over emissions that hold just those, one per node."""
        chain = self.chains.graph([word])
        own = np.arange(len(chain.state), dtype=chain.state.dtype)
        return chain.state, chain._replace(state=own), self.emissions.of_states(chain.state)

    @cached_property
    def _word_graphs(self) -> dict[str, Graph]:
        return {}

    @cached_property
    def _graph(self) -> Graph:
        return self.chains.graph(self.words)
