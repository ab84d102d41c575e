"""Hidden Markov models for a vocabulary: chains of states with their emissions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models import search
from wordfuse.models.chains import Chains
from wordfuse.models.gaussian import Gaussians


def end_to_end(utterances: Sequence[Array]) -> tuple[Array, Array]:
    """All frames in one matrix, and the offsets at which the utterances begin and the last ends."""
    return np.concatenate(utterances), np.cumsum([0, *map(len, utterances)])


@dataclass(frozen=True)
class Hmm:
    chains: Chains
    emissions: Gaussians

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(self.chains.words)

    def score(self, frames: Array) -> Array:
        """(words,) log P(frames | word); -inf for a word with more states than there are frames."""
        return search.score(self.emissions.log_likelihoods(frames), np.array([0, len(frames)]), self._graph)[0]

    def align(self, word: str, utterances: Sequence[Array]) -> list[Array]:
        """The emission state of every frame, for utterances of `word` that are long enough for its chain."""
        states, chain, emissions = self.isolate(word)
        frames, offsets = end_to_end(utterances)
        nodes = search.align(emissions.log_likelihoods(frames), offsets, chain)
        return np.split(states[nodes].astype(np.int32), offsets[1:-1])

    def isolate(self, word: str) -> tuple[Array, search.Graph, Gaussians]:
        """The states of a word's nodes, and its chain over emissions that hold just those, one per node."""
        chain = self.chains.graph([word])
        own = np.arange(len(chain.state), dtype=chain.state.dtype)
        return chain.state, chain._replace(state=own), self.emissions.of_states(chain.state)

    @cached_property
    def _graph(self) -> search.Graph:
        return self.chains.graph(self.words)
