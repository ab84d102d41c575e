"""A kind of emissions in one file: a Laplace density for each state and dimension, fitted by its moments."""

from dataclasses import dataclass

import numpy as np

from wordfuse.models.emissions import Trainable


@dataclass(frozen=True)
class Laplace(Trainable):
    centres: np.ndarray  # (states, dim)
    scales: np.ndarray

    columns = ("word_states",)

    @classmethod
    def flat_start(cls, dim, codewords):
        return cls(np.zeros((1, dim)), np.ones((1, dim)))

    def log_likelihoods(self, frames):
        distances = np.abs(frames[:, None] - self.centres) / self.scales
        return -(distances + np.log(2 * self.scales)).sum(axis=2).astype(np.float32)

    def expect(self, frames):
        moments = np.stack([np.ones_like(frames), frames, frames**2])
        return self.log_likelihoods(frames), lambda posteriors: np.einsum("ts,mtd->smd", posteriors, moments)

    def maximised(self, sums, settings):
        old = np.stack([np.ones_like(self.centres), self.centres, 2 * self.scales**2 + self.centres**2], axis=1)
        count, first, second = (sums + 1e-6 * old).swapaxes(0, 1)
        variances = np.maximum(second / count - (first / count) ** 2, settings.variance_floor)
        return Laplace(first / count, np.sqrt(variances / 2))

    def evidence(self, best, scores, values):
        return {"word_states": len(best.states)}
