"""What all augmentation shares. Training examples are varied as features, which is far cheaper than as recordings."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from wordfuse.arrays import Array
from wordfuse.features.settings import AugmentSettings

MIXING_RANK = 8


class Augmenter(Protocol):
    def __call__(self, chosen: Sequence[int], positions: Array, rng: np.random.Generator) -> Array:
        """(batch, frames, dim) fresh variants of the `chosen` training utterances.

        `positions` (batch, frames) says which frame of its utterance each frame is, at whatever tempo.
        Those outside the utterance stand for more silence.
        """


def frames_at(frames: Array, positions: Array) -> Array:
    """As float32; the first and last frame go on for ever.

    Frames are repeated or skipped, never blended: a network that learns from smoothed features does worse on real ones.
    """
    return frames.take(positions, axis=0, mode="clip").astype(np.float32, copy=False)


class VectorAugmenter:
    """For features whose meaning is unknown: one of several copies, with random changes on each value's scale."""

    def __init__(self, copies: Sequence[Sequence[Array]], settings: AugmentSettings) -> None:
        """Each copy has all the utterances, in one condition."""
        self._copies, self._settings = copies, settings
        self._spread = np.mean([frames.std(axis=0, dtype=np.float32) for frames in copies[0]], axis=0)

    def __call__(self, chosen: Sequence[int], positions: Array, rng: np.random.Generator) -> Array:
        picks = zip(rng.integers(len(self._copies), size=len(chosen)), chosen, positions, strict=True)
        batch = np.stack([frames_at(self._copies[copy][index], at) for copy, index, at in picks])
        size, _, dim = batch.shape
        jitter, mean = np.float32(self._settings.jitter), batch.mean(axis=1, keepdims=True)

        def normal(*shape: int) -> Array:
            return rng.standard_normal(shape, np.float32)

        varied = (batch - mean) / np.maximum(self._spread, 1e-6)
        # Another voice changes how the values depend on each other, and not only their level.
        leak = varied @ normal(size, dim, MIXING_RANK) @ normal(size, MIXING_RANK, dim) / (dim * MIXING_RANK) ** 0.5
        varied += jitter * (leak + normal(*batch.shape) + 2 * normal(*mean.shape))
        return mean + varied * self._spread
