"""Lee and Park's fusion of two streams: γ is the first one's share of the weight, in the paper the audio's."""

from collections.abc import Mapping

import numpy as np

from wordfuse.arrays import Array
from wordfuse.decisions.streams import Streams

GAMMAS = np.linspace(0, 1, 101)


def shares(gamma: Array) -> Array:
    """The two streams' weights: γ and 1 - γ."""
    return np.stack([gamma, 1 - gamma])


def reliability(scores: Array) -> Array:
    """How far the best word stands above the rest, per utterance (eq. 4)."""
    return (scores.max(axis=-1, keepdims=True) - scores).sum(axis=-1)


def right_at(streams: Streams, text: Mapping[str, str]) -> Array:
    """(utterances, GAMMAS): whether that weight gives the right word."""
    truth = streams.columns(text)
    right = [streams.summed(shares(np.array([gamma]))).argmax(axis=1) == truth for gamma in GAMMAS]
    return np.column_stack(right) & streams.present.min(axis=0)[:, None]


def gamma_intervals(right: Array) -> tuple[Array, Array]:
    """The lowest and highest γ that give the right word, for rows of `right_at` that have any.

    The fused scores are linear in γ, so every weight between them gives it too.
    """
    return GAMMAS[right.argmax(axis=1)], GAMMAS[::-1][right[:, ::-1].argmax(axis=1)]
