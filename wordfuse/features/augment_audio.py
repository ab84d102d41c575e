"""Other voices, microphones, rooms and noises, applied to log mel energies."""

from collections.abc import Sequence

import numpy as np

from wordfuse.arrays import Array
from wordfuse.features.augment import frames_at
from wordfuse.features.fbank import PREEMPHASIS, Fbank, mel
from wordfuse.features.settings import AugmentSettings
from wordfuse.simulate.mixing import ACTIVE_RANGE_DB
from wordfuse.simulate.synthetic import random_noise

DB = np.log(10) / 10  # one decibel, in the natural log of a power
GENERATED_NOISES, GENERATED_SECONDS = 256, 1.024
REVERBERATION_SECONDS = 0.15, 0.9
DIRECT_TO_REVERBERANT_DB = -6, 12
NARROW_HERTZ = 3400, 5500


class AudioAugmenter:
    def __init__(
        self,
        utterances: Sequence[Array],
        fbank: Fbank,
        noises: Sequence[Array],
        settings: AugmentSettings,
        rng: np.random.Generator,
    ) -> None:
        """`utterances` are log mel energies, and `noises` samples."""
        self._utterances, self._fbank, self._settings = utterances, fbank, settings
        self._silences = [np.minimum(frames.min(axis=0), frames.max(axis=0) - 30 * DB) for frames in utterances]
        self._recorded = [fbank(samples) for samples in noises]
        count = GENERATED_NOISES if settings.noisy and (settings.generated or not noises) else 0
        self._generated = [fbank(random_noise(rng, GENERATED_SECONDS, fbank.rate)) for _ in range(count)]
        # Sums the bands to the power before pre-emphasis, by which the SNR is defined.
        turns = np.exp(2j * np.pi * fbank.centres / fbank.rate)
        self._to_power = (np.abs(1 - PREEMPHASIS * turns) ** -2).astype(np.float32)
        # How far the phases of speech and noise fail to average out within each band.
        self._interference = np.sqrt(2 / np.maximum(fbank.filters.sum(axis=0), 1.5))

    def __call__(self, chosen: Sequence[int], positions: Array, rng: np.random.Generator) -> Array:
        settings = self._settings
        speech = np.stack([self._speech(index, at) for index, at in zip(chosen, positions, strict=True)])
        mean = speech.mean(axis=2, keepdims=True)
        of_level, of_shape = np.exp(settings.contrast * rng.uniform(-1, 1, (2, len(speech), 1, 1))).astype(np.float32)
        speech = of_level * mean + of_shape * (speech - mean)
        power = self._equalised(self._warped(speech, rng), rng)
        if (rooms := rng.random(len(power)) < settings.reverberant).any():
            power[rooms] = self._reverberant(power[rooms], rng)
        if (noisy := rng.random(len(power)) < settings.noisy).any():
            power[noisy] = self._noisy(power[noisy], positions[noisy, -1] < 0, rng)
        if (narrow := rng.random(len(power)) < settings.narrowband).any():
            power[narrow] *= self._low_pass(narrow.sum(), rng)
        return np.log(np.maximum(power, 1e-30))

    def _speech(self, index: int, positions: Array) -> Array:
        frames = frames_at(self._utterances[index], positions)
        frames[(positions < 0) | (positions >= len(self._utterances[index]))] = self._silences[index]
        return frames

    def _warped(self, log_mel: Array, rng: np.random.Generator) -> Array:
        """Through a longer or shorter vocal tract."""
        centres, bands = self._fbank.centres, np.arange(log_mel.shape[2])
        stretch = rng.uniform(-1, 1, (len(log_mel), 1)) + 0.3 * _curves(len(log_mel), np.ones(3), len(bands), rng)
        source = np.interp(mel(centres * np.exp(self._settings.warp * stretch)), mel(centres), bands)
        # Lanczos's kernel: linear interpolation would make all training speech smoother than any real speech.
        distance = bands[:, None] - source[:, None]
        kernel = np.sinc(distance) * np.sinc(distance / 3) * (np.abs(distance) < 3)
        return log_mel @ (kernel / kernel.sum(axis=1, keepdims=True)).astype(np.float32)

    def _equalised(self, log_mel: Array, rng: np.random.Generator) -> Array:
        """Powers, as another microphone would have heard them."""
        response = self._settings.equaliser_db * DB * _curves(len(log_mel), 1 / np.arange(1, 7), log_mel.shape[2], rng)
        return np.exp(log_mel - log_mel.max(axis=(1, 2), keepdims=True) + response[:, None].astype(np.float32))

    def _low_pass(self, count: int, rng: np.random.Generator) -> Array:
        """Those of a recording that was once at a lower rate."""
        centres = mel(self._fbank.centres)
        beyond = (centres - mel(rng.uniform(*NARROW_HERTZ, (count, 1, 1)))) / (centres[1] - centres[0])  # in bands
        return np.exp(-DB * rng.uniform(50, 90, (count, 1, 1)) * np.clip(beyond / 1.3, 0, 1) ** 3, dtype=np.float32)

    def _reverberant(self, power: Array, rng: np.random.Generator) -> Array:
        """A room as each band's energy dying away: faster at high frequencies, and unevenly."""
        size, frames, bands = power.shape
        t60 = rng.uniform(*REVERBERATION_SECONDS, (size, 1)) * np.linspace(1.1, 0.7, bands)
        decay = np.exp(-60 * DB * self._fbank.frame_seconds / t60).astype(np.float32)
        tail = np.zeros_like(power)
        for t in range(1, frames):
            tail[:, t] = decay * tail[:, t - 1] + (1 - decay) * power[:, t - 1]
        level = -DB * rng.uniform(*DIRECT_TO_REVERBERANT_DB, (size, 1, 1))
        return power + tail * np.exp(level + 0.7 * self._interference * rng.standard_normal(power.shape, np.float32))

    def _noisy(self, power: Array, wordless: Array, rng: np.random.Generator) -> Array:
        settings, (size, frames, _) = self._settings, power.shape
        noise = np.stack([self._excerpt(frames, rng) for _ in range(size)])
        noise = self._equalised(noise, rng)
        loudness = power @ self._to_power
        active = loudness >= loudness.max(axis=1, keepdims=True) * np.exp(-ACTIVE_RANGE_DB * DB)
        # More often low than high, since that is where the errors are.
        snr = settings.lowest_snr + (settings.highest_snr - settings.lowest_snr) * rng.random(size) ** 1.5
        snr[wordless] = -60
        gain = loudness.mean(axis=1, where=active) / (noise @ self._to_power).mean(axis=1) * np.exp(-DB * snr)
        noise *= gain[:, None, None].astype(np.float32)
        agreement = np.clip(self._interference * rng.standard_normal(power.shape, np.float32), -1.7, 1.7)
        return power + noise + agreement * np.sqrt(power) * np.sqrt(noise)

    def _excerpt(self, frames: int, rng: np.random.Generator) -> Array:
        bank = self._recorded if self._recorded and rng.random() >= self._settings.generated else self._generated
        noise = bank[rng.integers(len(bank))]
        return noise.take(rng.integers(len(noise)) + np.arange(frames), axis=0, mode="wrap")


def _curves(count: int, amplitudes: Array, bands: int, rng: np.random.Generator) -> Array:
    """(count, bands) smooth random curves: cosines with ever more half periods."""
    waves = np.cos(np.outer(1 + np.arange(len(amplitudes)), np.linspace(0, np.pi, bands)))
    return (amplitudes * rng.standard_normal((count, len(amplitudes)))) @ waves
