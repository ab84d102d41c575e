"""Emissions as a mixture of diagonal Gaussians per state."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordfuse.arrays import Array
from wordfuse.vecmath import compiled, exp, log_add

BLOCK_FRAMES = 256  # a block's likelihoods of every Gaussian should stay in the processor's cache


def moments(frames: Array) -> Array:
    """(frames, 2 dim + 1): x, x² and 1. A Gaussian's log density is linear in these, and its statistics sum them."""
    return np.concatenate([frames, frames * frames, np.ones((len(frames), 1), np.float32)], axis=1, dtype=np.float32)


@dataclass(frozen=True)
class Gaussians:
    weights: Array  # (states, components)
    means: Array  # (states, components, dim)
    variances: Array  # (states, components, dim)

    @classmethod
    def standard(cls, dim: int) -> "Gaussians":
        """One state, with zero mean and unit variance."""
        return cls(np.ones((1, 1)), np.zeros((1, 1, dim)), np.ones((1, 1, dim)))

    def log_likelihoods(self, frames: Array) -> Array:
        """(frames, states)."""
        expanded = moments(frames)
        loglikes = np.empty((len(frames), len(self.weights)), np.float32)
        for first in range(0, len(frames), BLOCK_FRAMES):
            block = slice(first, first + BLOCK_FRAMES)
            _sum_components(self._components(expanded[block]), loglikes[block])
        return loglikes

    def expect(self, frames: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The log likelihoods, and a function from (frames, states) posteriors to each Gaussian's summed moments."""
        expanded = moments(frames)
        components = self._components(expanded)
        loglikes = np.empty_like(components[:, 0])
        _sum_components(components, loglikes)

        def sums(posteriors: Array) -> Array:
            shares = _share_out(components, loglikes, posteriors)
            return (shares.reshape(len(shares), -1).T @ expanded).reshape(*shares.shape[1:], -1).swapaxes(0, 1)

        return loglikes, sums

    @property
    def sums_shape(self) -> tuple[int, ...]:
        return *self.weights.shape, 2 * self.means.shape[2] + 1

    def of_states(self, states: Array) -> "Gaussians":
        return Gaussians(self.weights[states], self.means[states], self.variances[states])

    def split(self) -> "Gaussians":
        """One more component per state: the heaviest becomes two, 0.2 deviations to either side."""
        heaviest = np.arange(len(self.weights)), self.weights.argmax(axis=1)
        weights, means, variances = (
            np.concatenate([values, values[heaviest][:, None]], axis=1)
            for values in (self.weights, self.means, self.variances)
        )
        shift = 0.2 * np.sqrt(variances[:, -1])
        means[heaviest] -= shift
        means[:, -1] += shift
        weights[heaviest] /= 2
        weights[:, -1] /= 2
        return Gaussians(weights, means, variances)

    def _components(self, expanded: Array) -> Array:
        """(frames, components, states) log likelihoods, weights included, from the frames' `moments`."""
        return (expanded @ self._coefficients).reshape(len(expanded), *self.weights.shape[::-1])

    @cached_property
    def _coefficients(self) -> Array:
        """(2 dim + 1, components × states)."""
        precisions = 1 / self.variances
        constant = np.log(self.weights) - 0.5 * (np.log(2 * np.pi * self.variances) + self.means**2 * precisions).sum(2)
        terms = np.concatenate([self.means * precisions, -0.5 * precisions, constant[..., None]], axis=2)
        return np.ascontiguousarray(terms.T.reshape(terms.shape[2], -1), np.float32)


@compiled
def _sum_components(components: Array, loglikes: Array) -> None:
    for t in range(len(components)):
        total, first, last = loglikes[t], components[t, 0], components[t, -1]
        for s in range(len(total)):
            total[s] = log_add(first[s], last[s]) if components.shape[1] > 1 else first[s]
        for c in range(1, components.shape[1] - 1):
            row = components[t, c]
            for s in range(len(total)):
                total[s] = log_add(total[s], row[s])


@compiled
def _share_out(components: Array, loglikes: Array, posteriors: Array) -> Array:
    shares = np.empty_like(components)
    for t in range(len(components)):
        total, posterior = loglikes[t], posteriors[t]
        for c in range(components.shape[1]):
            row, share = components[t, c], shares[t, c]
            for s in range(len(row)):
                value = posterior[s] * exp(row[s] - total[s])
                share[s] = value if value > np.float32(1e-12) else np.float32(0)
    return shares
