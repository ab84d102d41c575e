"""Emissions as a mixture of diagonal Gaussians per state."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wordfuse.arrays import Array, numbers
from wordfuse.models.emissions import Trainable
from wordfuse.models.settings import HmmSettings
from wordfuse.vecmath import compiled, exp, log_add

BLOCK_FRAMES = 256  # a block's likelihoods of every Gaussian should stay in the processor's cache


def moments(frames: Array) -> Array:
    """(frames, 2 dim + 1): x, x² and 1. A Gaussian's log density is linear in these, and its statistics sum them."""
    return np.concatenate([frames, frames * frames, np.ones((len(frames), 1), np.float32)], axis=1, dtype=np.float32)


@dataclass(frozen=True)
class Gaussians(Trainable):
    weights: Array  # (states, components)
    means: Array  # (states, components, dim)
    variances: Array  # (states, components, dim)

    @classmethod
    def flat_start(cls, dim: int, codewords: int = 0) -> "Gaussians":
        return cls(np.ones((1, 1)), np.zeros((1, 1, dim)), np.ones((1, 1, dim)))

    def log_likelihoods(self, frames: Array) -> Array:
        expanded = moments(frames)
        loglikes = np.empty((len(frames), len(self.weights)), np.float32)
        for first in range(0, len(frames), BLOCK_FRAMES):
            block = slice(first, first + BLOCK_FRAMES)
            _sum_components(self._component_loglikes(expanded[block]), loglikes[block])
        return loglikes

    def expect(self, frames: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The statistics are each Gaussian's summed `moments`."""
        expanded = moments(frames)
        components = self._component_loglikes(expanded)
        loglikes = np.empty_like(components[:, 0])
        _sum_components(components, loglikes)

        def sums(posteriors: Array) -> Array:
            shares = _share_out(components, loglikes, posteriors)
            return (shares.reshape(len(shares), -1).T @ expanded).reshape(*shares.shape[1:], -1).swapaxes(0, 1)

        return loglikes, sums

    def maximised(self, sums: Array, settings: HmmSettings) -> "Gaussians":
        from wordfuse.models.hmm import pomegranate_bridge as bridge  # scoring does without it

        weights = bridge.probabilities(sums[..., -1] + bridge.PRIOR_FRAMES * self.weights)
        return Gaussians(weights, *bridge.fit_normals(self.means, self.variances, sums, settings.variance_floor))

    def pomegranate_state(self, state: int) -> Any:
        from wordfuse.models.hmm.pomegranate_bridge import mixture

        return mixture(self.weights[state], self.means[state], self.variances[state])

    def describe(self) -> str:
        return f"{self.components} Gaussians each"

    def describe_state(self, state: int) -> Iterator[str]:
        for weight, mean, variance in zip(self.weights[state], self.means[state], self.variances[state], strict=True):
            yield from (f"weight {weight:.3f}", f"  mean {numbers(mean, 3)}", f"  variance {numbers(variance, 3)}")

    @property
    def components(self) -> int:
        return self.weights.shape[1]

    def grown(self, components: int) -> "Gaussians":
        """One at a time: each state's heaviest becomes two, 0.2 deviations to either side."""
        if self.components >= components:
            return self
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
        return Gaussians(weights, means, variances).grown(components)

    def _component_loglikes(self, expanded: Array) -> Array:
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
