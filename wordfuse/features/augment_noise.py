"""Noise to train in, as mel energies: recordings, generated noise and murmuring voices, in endless combinations."""

from collections.abc import Sequence

import numpy as np

from wordfuse.arrays import Array
from wordfuse.features.fbank import Fbank
from wordfuse.features.settings import AugmentSettings
from wordfuse.simulate.synthetic import random_noise

GENERATED_SECONDS = 1.024
MOST_VOICES = 6
# Most excerpts are moved up or down by some bands, and made calmer or rougher; some are two noises at once.
ALTERED, MOST_BANDS, ROUGHNESS, DOUBLED = 0.7, 4, (-0.1, 0.3), 0.4


class NoiseBank:
    def __init__(
        self,
        recordings: Sequence[Array],
        voices: Sequence[Array],
        generate: int,
        fbank: Fbank,
        settings: AugmentSettings,
        rng: np.random.Generator,
    ) -> None:
        """`recordings` are samples, and `voices` the training utterances' log mel energies."""
        self._settings, self._voices, self._to_power = settings, voices, fbank.to_power
        self._recorded = [fbank(samples) for samples in recordings]
        count = generate if settings.noisy and (settings.generated or not recordings) else 0
        self._generated = [fbank(random_noise(rng, GENERATED_SECONDS, fbank.rate)) for _ in range(count)]

    def excerpt(self, frames: int, rng: np.random.Generator) -> Array:
        """(frames, bands) energies, at any level."""
        noise = self._one(frames, rng)
        if rng.random() < DOUBLED * self._settings.varied_noise:
            noise += self._one(frames, rng) * np.float32(rng.lognormal())
        if rng.random() < self._settings.voices:
            count = int(rng.integers(MOST_VOICES)) + 1
            # Backwards, so that they are no words. A lone voice stays well under the noise.
            murmur = sum(self._at_unit_power(self._cut(self._voices, frames, rng)[::-1]) for _ in range(count))
            noise += murmur * np.float32(10 ** (rng.uniform(-12, 2 * count - 4) / 10) / count)
        return noise

    def _one(self, frames: int, rng: np.random.Generator) -> Array:
        recorded = self._recorded and rng.random() >= self._settings.generated
        noise = self._cut(self._recorded if recorded else self._generated, frames, rng)
        if rng.random() < ALTERED * self._settings.varied_noise:
            noise = noise.take(np.arange(noise.shape[1]) + rng.integers(-MOST_BANDS, MOST_BANDS + 1), 1, mode="clip")
            mean = noise.sum(axis=0) / frames
            noise = mean + (noise - mean) * np.float32(np.exp(rng.uniform(*ROUGHNESS)))
        return self._at_unit_power(noise)

    def _at_unit_power(self, log_mel: Array) -> Array:
        energies = np.exp(log_mel - log_mel.max())
        return energies * (len(energies) / (energies @ self._to_power).sum())

    @staticmethod
    def _cut(bank: Sequence[Array], frames: int, rng: np.random.Generator) -> Array:
        whole = bank[int(rng.random() * len(bank))]
        return whole.take(int(rng.random() * len(whole)) + np.arange(frames), axis=0, mode="wrap")
