"""How a network's last hidden layer looks in each state of the training words.

A network must give its probability to some state, even for a word that it has never heard. How unlike that state
the frames are shows only here.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from wordfuse.arrays import Array

SHRINKAGE = 0.05  # of the mean variance is added in every direction


@dataclass(frozen=True)
class Prototypes:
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
        return cls(*(values.astype(np.float32) for values in (centre, whitening, _unit((means - centre) @ whitening))))

    def likeness(self, hidden: Array, states: Array) -> Array:
        """The cosine between each row of `hidden` and its state's prototype."""
        return (_unit((hidden - self.centre) @ self.whitening) * self.directions[states]).sum(axis=1)


def _unit(rows: Array) -> Array:
    return rows / np.sqrt(np.square(rows).sum(axis=1, keepdims=True) + 1e-12)
