"""Emissions that say how much more a frame is like each state than like any other speech."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordfuse.arrays import Array, unit_rows
from wordfuse.models.emissions import Emissions
from wordfuse.models.hmm.hmm import BestPath

OTHER_SPEECH, SILENCE = -1, 0
SHARPNESS = 20  # from cosines to log likelihoods


@dataclass(frozen=True)
class Head(Emissions):
    centre: Array  # (dim,) the mean of other speech
    whitening: Array  # (dim, dim) makes the scatter within a state the same in every direction
    prototypes: Array  # (count, dim) unit vectors from the centre to a mean over many frames, after whitening
    states: Array  # (count,) rising: the state of each, from `OTHER_SPEECH` on. Every state has one or more

    columns = ("over_rivals",)
    language_weight = 4

    def directions(self, frames: Array) -> Array:
        return unit_rows((frames - self.centre) @ self.whitening)

    def log_likelihoods(self, frames: Array) -> Array:
        """Over that of the frame as other speech or silence."""
        likeness = np.maximum.reduceat(self.directions(frames) @ self.prototypes.T, self._firsts, axis=1)
        return SHARPNESS * (likeness[:, 1:] - likeness[:, :2].max(axis=1, keepdims=True))

    def filler(self, loglikes: Array) -> float:
        return 0

    def evidence(self, best: BestPath, scores: Array, values: Array) -> dict[str, float]:
        spoken = slice(best.bounds[0], best.bounds[-1])
        return {"over_rivals": (best.emitted[spoken] - best.loglikes[spoken].max(axis=1).clip(min=0)).mean()}

    def describe(self) -> str:
        return f"a head of {len(self.prototypes)} prototypes, {np.sum(self.states == OTHER_SPEECH)} of other speech"

    @cached_property
    def _firsts(self) -> Array:
        return np.flatnonzero(np.diff(self.states, prepend=OTHER_SPEECH - 1))
