"""Emissions from a network, run by ONNX Runtime."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from wordfuse.arrays import Array, unit_rows
from wordfuse.models.emissions import Emissions
from wordfuse.models.hmm.graph import PAUSE
from wordfuse.models.hmm.hmm import BestPath
from wordfuse.runtime import session

NETWORK = "network.onnx"
SHRINKAGE = 0.05  # of the mean variance is added in every direction


@dataclass(frozen=True)
class Prototypes:
    """How a network's last hidden layer looks in each state of the training words.

    A network must give its probability to some state, even for a word that it has never heard. How unlike that state
    the frames are shows only here.
    """

    centre: Array  # (width,) the mean over all speech
    whitening: Array  # (width, width) makes the scatter within a state the same in every direction
    directions: Array  # (states, width) unit vectors from the centre to each state's mean, after whitening

    @classmethod
    def fit(cls, utterances: Iterable[tuple[Array, Array]], states: int, width: int) -> "Prototypes":
        """From the (frames, width) hidden values and the state of each frame of speech."""
        sums, counts, squares = np.zeros((states, width)), np.zeros(states), np.zeros((width, width))
        for hidden, targets in utterances:
            np.add.at(sums, targets, hidden)
            np.add.at(counts, targets, 1)
            squares += hidden.T @ hidden
        means, centre = sums / np.maximum(counts, 1)[:, None], sums.sum(axis=0) / max(counts.sum(), 1)
        scatter = (squares - sums.T @ means) / max(counts.sum(), 1)
        scatter += (SHRINKAGE * np.trace(scatter) / width + 1e-3) * np.eye(width)
        whitening = np.linalg.cholesky(np.linalg.inv(scatter))
        return cls(
            *(values.astype(np.float32) for values in (centre, whitening, unit_rows((means - centre) @ whitening)))
        )

    def likeness(self, hidden: Array, states: Array) -> Array:
        """The cosine between each row of `hidden` and its state's prototype."""
        return (unit_rows((hidden - self.centre) @ self.whitening) * self.directions[states]).sum(axis=1)


@dataclass(frozen=True)
class Neural(Emissions):
    onnx: bytes
    prototypes: Prototypes
    log_priors: Array | None = None  # (states,) are taken off the posteriors of phones, which are not equally common

    columns = "likeness", "least_likeness"
    language_weight = 1.5

    def log_likelihoods(self, frames: Array) -> Array:
        """(frames / stride, states) log posteriors. Those of words serve as they are."""
        return self.outputs(frames)[0]

    def outputs(self, frames: Array) -> tuple[Array, Array]:
        """The log posteriors, and the (frames / stride, width) last hidden layer."""
        log_posteriors, hidden = self._session.run(None, {"features": frames[None]})
        loglikes = log_posteriors[0] if self.log_priors is None else log_posteriors[0] - self.log_priors
        return np.ascontiguousarray(loglikes), hidden[0]

    def filler(self, loglikes: Array) -> Array | float:
        """Posteriors are relative to all states already."""
        return 0 if self.log_priors is None else np.log(np.exp(loglikes).sum(axis=1))

    def evidence(self, best: BestPath, scores: Array, values: Array) -> dict[str, float]:
        likeness = self.prototypes.likeness(best.state_means(values), best.states)[best.places != PAUSE]
        return {"likeness": likeness.mean(), "least_likeness": likeness.min()}

    def describe(self) -> str:
        return "a network"

    def save(self, folder: Path) -> dict[str, Array]:
        (folder / NETWORK).write_bytes(self.onnx)
        return vars(self.prototypes) | ({} if self.log_priors is None else {"log_priors": self.log_priors})

    @classmethod
    def load(cls, folder: Path, arrays: Mapping[str, Array]) -> "Neural":
        prototypes = Prototypes(*(arrays[field.name] for field in fields(Prototypes)))
        return cls((folder / NETWORK).read_bytes(), prototypes, arrays.get("log_priors"))

    @cached_property
    def _session(self) -> Any:
        return session(self.onnx, "the model's network.onnx is damaged. Train it again.")
