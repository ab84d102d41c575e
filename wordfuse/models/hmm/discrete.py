"""Emissions as a table of each codeword's probability per state, for vector-quantised features."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models.emissions import Trainable
from wordfuse.models.hmm.hmm import BestPath, Hmm
from wordfuse.models.settings import HmmSettings

PSEUDOCOUNT = 0.3  # frames of every codeword in every state, so that none is impossible
FILLER_CANDIDATES = 10


@dataclass(frozen=True)
class Discrete(Trainable):
    probabilities: Array  # (states, codebooks, codewords); the codebooks count as independent

    quantised = True
    columns = "likelihood_ratio", "entropy", "model_entropy"

    @classmethod
    def flat_start(cls, dim: int, codewords: int) -> "Discrete":
        return cls(np.full((1, dim, codewords), 1 / codewords))

    def log_likelihoods(self, frames: Array) -> Array:
        """(frames, states) from (frames, codebooks) codewords."""
        return self._table[self._rows(frames)].sum(axis=1)

    def expect(self, frames: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The statistics are each state's codeword counts."""
        from scipy.sparse import csr_array  # scoring does without it

        rows, shape = self._rows(frames), self.probabilities.shape
        layout = np.ones(rows.size, np.float32), rows.ravel(), np.arange(0, rows.size + 1, rows.shape[1])
        seen = csr_array(layout, shape=(len(frames), len(self._table))).T
        return self.log_likelihoods(frames), lambda posteriors: (seen @ posteriors).T.reshape(shape)

    def maximised(self, sums: Array, settings: HmmSettings) -> "Discrete":
        from wordfuse.models.hmm.pomegranate_bridge import probabilities  # scoring does without it

        counts = np.where(sums.any(axis=2, keepdims=True), sums + PSEUDOCOUNT, self.probabilities)
        return Discrete(probabilities(counts.reshape(-1, counts.shape[2]), floor=0).reshape(counts.shape))

    def pomegranate_state(self, state: int) -> Any:
        import torch
        from pomegranate.distributions import Categorical

        return Categorical(torch.tensor(self.probabilities[state]))

    def evidence(self, best: BestPath, scores: Array, values: Array) -> dict[str, float]:
        """Cheong et al.'s three tests, each so that higher means accept.

        The filler's probability of a frame is the mean over the N best words, each along its own alignment.
        """
        hmm = cast("Hmm[Discrete]", best.hmm)
        words = [best.candidates[k] for k in np.argsort(-scores)[:FILLER_CANDIDATES] if scores[k] > -np.inf]
        emitted = np.stack([BestPath(hmm, word, best.loglikes).emitted for word in words])
        ratio = best.emitted - np.logaddexp.reduce(emitted) + np.log(len(words))
        entropies = [word_entropy(hmm, word) for word in words]
        return {
            "likelihood_ratio": ratio[best.bounds[0] : best.bounds[-1]].mean(),
            # H(filler) - H(word), where a state's entropy is the mean of -log2 P over the frames aligned to it.
            "entropy": hmm.topology.phone_states * best.state_means(ratio).mean() / np.log(2),
            "model_entropy": float(np.mean(entropies) - entropies[0]),
        }

    def describe_state(self, state: int) -> Iterator[str]:
        yield f"entropy {self.entropies[state]:.3f} bits"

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


def word_entropy(hmm: Hmm[Discrete], sentence: str) -> float:
    """In bits: the mean over its phones of the sum over each one's states."""
    states = [state for word in sentence.split() for state in hmm.topology.words[word]]
    return hmm.topology.phone_states * float(hmm.emissions.entropies[states].mean())
