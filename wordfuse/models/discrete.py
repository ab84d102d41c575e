"""Emissions as a table of each codeword's probability per state, for vector-quantised features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordfuse.arrays import Array


@dataclass(frozen=True)
class Discrete:
    probabilities: Array  # (states, codebooks, codewords); the codebooks count as independent

    def log_likelihoods(self, frames: Array) -> Array:
        """(frames, states) from (frames, codebooks) codewords."""
        return self._table[self._rows(frames)].sum(axis=1)

    def expect(self, frames: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The log likelihoods, and a function from (frames, states) posteriors to each state's codeword counts."""
        from scipy.sparse import csr_array  # scoring does without it

        rows = self._rows(frames)
        layout = np.ones(rows.size, np.float32), rows.ravel(), np.arange(0, rows.size + 1, rows.shape[1])
        seen = csr_array(layout, shape=(len(frames), len(self._table))).T
        return self.log_likelihoods(frames), lambda posteriors: (seen @ posteriors).T.reshape(self.sums_shape)

    @property
    def sums_shape(self) -> tuple[int, ...]:
        return self.probabilities.shape

    def of_states(self, states: Array) -> "Discrete":
        return Discrete(self.probabilities[states])

    @cached_property
    def entropies(self) -> Array:
        """(states,) in bits (Cheong et al., eq. 2)."""
        return -(self.probabilities * np.log2(self.probabilities)).sum(axis=(1, 2))

    def _rows(self, frames: Array) -> Array:
        _, codebooks, codewords = self.probabilities.shape
        return frames.astype(int) + codewords * np.arange(codebooks)

    @cached_property
    def _table(self) -> Array:
        """(codebooks × codewords, states)."""
        return np.ascontiguousarray(np.log(self.probabilities).reshape(len(self.probabilities), -1).T, np.float32)
