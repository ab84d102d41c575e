"""Other voices, microphones, rooms and noises, applied to log mel energies."""

from collections.abc import Sequence

import numpy as np
import scipy.fft

from wordfuse.arrays import Array
from wordfuse.features.augment import frames_at
from wordfuse.features.fbank import Fbank, mel
from wordfuse.features.settings import AugmentSettings
from wordfuse.features.splicing import Partners
from wordfuse.simulate.mixing import ACTIVE_RANGE_DB
from wordfuse.simulate.synthetic import random_noise

DB = np.log(10) / 10  # one decibel, in the natural log of a power
VARIANTS = 1024  # voices, and generated noises
ENOUGH_SPEAKERS, MOST_VARIATION, VOICE_SETTINGS = 12, 1.6, ("warp", "contrast", "equaliser_db")
GENERATED_SECONDS = 1.024
ENVELOPE_CEPSTRA = 10, 16  # a spectrum's envelope fades out between these; what is finer comes from the pitch
REVERBERATION_SECONDS = 0.15, 0.9
DIRECT_TO_REVERBERANT_DB = -6, 12
NARROW_HERTZ = 3400, 5500


def for_speakers(settings: AugmentSettings, speakers: int) -> AugmentSettings:
    """The fewer voices were recorded, the further they are varied."""
    factor = min(max(ENOUGH_SPEAKERS / speakers, 1) ** 0.5, MOST_VARIATION)
    return settings.model_copy(update={name: factor * getattr(settings, name) for name in VOICE_SETTINGS})


class AudioAugmenter:
    def __init__(
        self,
        utterances: Sequence[Array],
        partners: Partners,
        fbank: Fbank,
        noises: Sequence[Array],
        settings: AugmentSettings,
        rng: np.random.Generator,
        variants: int = VARIANTS,
    ) -> None:
        """`utterances` are log mel energies, and `noises` samples."""
        self._utterances, self._partners, self._fbank, self._settings = utterances, partners, fbank, settings
        self._silences = [np.minimum(frames.min(axis=0), frames.max(axis=0) - 30 * DB) for frames in utterances]
        self._recorded = [fbank(samples) for samples in noises]
        count = variants if settings.noisy and (settings.generated or not noises) else 0
        self._generated = [fbank(random_noise(rng, GENERATED_SECONDS, fbank.rate)) for _ in range(count)]
        self._voices = self._other_voices(variants, rng)
        # How far the phases of speech and noise fail to average out within each band.
        self._interference = np.sqrt(2 / np.maximum(fbank.filters.sum(axis=0), 1.5))

    def __call__(self, chosen: Sequence[int], positions: Array, rng: np.random.Generator) -> Array:
        settings = self._settings
        speech = np.stack([self._spliced(index, at, rng) for index, at in zip(chosen, positions, strict=True)])
        mean = speech.mean(axis=2, keepdims=True)
        of_level, of_shape = np.exp(settings.contrast * rng.uniform(-1, 1, (2, len(speech), 1, 1))).astype(np.float32)
        voices = self._voices[rng.integers(len(self._voices), size=len(speech))]
        speech = (of_level * mean + of_shape * (speech - mean)) @ voices
        power = np.exp(speech - speech.max(axis=(1, 2), keepdims=True)) * self._responses(len(speech), rng)
        if (rooms := rng.random(len(power)) < settings.reverberant).any():
            power[rooms] = self._reverberant(power[rooms], rng)
        if (noisy := rng.random(len(power)) < settings.noisy).any():
            power[noisy] = self._noisy(power[noisy], positions[noisy, -1] < 0, rng)
        if (narrow := rng.random(len(power)) < settings.narrowband).any():
            power[narrow] *= self._low_pass(narrow.sum(), rng)
        return np.log(power + np.float32(1e-30))

    def _spliced(self, index: int, positions: Array, rng: np.random.Generator) -> Array:
        """Often, somebody else takes over halfway."""
        frames = self._speech(index, positions)
        if rng.random() < self._settings.spliced:
            theirs = self._speech(*self._partners.draw(index, positions, rng))
            cut = int(rng.uniform(0.25, 0.75) * len(frames))
            frames[cut:] = theirs[cut:] + (frames.max() - theirs.max())
        return frames

    def _speech(self, index: int, positions: Array) -> Array:
        frames = frames_at(self._utterances[index], positions)
        frames[(positions < 0) | (positions >= len(self._utterances[index]))] = self._silences[index]
        return frames

    def _other_voices(self, count: int, rng: np.random.Generator) -> Array:
        """(count, bands, bands) matrices: a longer or shorter vocal tract, and apart from it another pitch."""
        if not self._settings.warp:
            return np.eye(len(self._fbank.centres), dtype=np.float32)[None]
        to_cepstra = scipy.fft.dct(np.eye(len(self._fbank.centres)), norm="ortho")
        envelope = (to_cepstra * np.interp(np.arange(len(to_cepstra)), ENVELOPE_CEPSTRA, (1, 0))) @ to_cepstra.T
        tract, pitch = (self._warps(count, share * self._settings.warp, rng) for share in (1, 1.5))
        depth = np.exp(0.3 * rng.uniform(-1, 1, (count, 1, 1)))
        return (envelope @ tract + depth * (np.eye(len(envelope)) - envelope) @ pitch).astype(np.float32)

    def _warps(self, count: int, most: float, rng: np.random.Generator) -> Array:
        centres, bands = self._fbank.centres, np.arange(len(self._fbank.centres))
        stretch = rng.uniform(-1, 1, (count, 1)) + 0.3 * rng.standard_normal((count, 3)) @ _cosines(1, 4, len(bands))
        source = np.interp(mel(centres * np.exp(most * stretch)), mel(centres), bands)
        # Lanczos's kernel: linear interpolation would make all training speech smoother than any real speech.
        distance = bands[:, None] - source[:, None]
        kernel = np.sinc(distance) * np.sinc(distance / 3) * (np.abs(distance) < 3)
        return kernel / kernel.sum(axis=1, keepdims=True)

    def _responses(self, count: int, rng: np.random.Generator) -> Array:
        """(count, 1, bands) gains of other microphones."""
        amounts = self._settings.equaliser_db * DB * rng.standard_normal((count, 1, 6)) / np.arange(1, 7)
        return np.exp(amounts @ _cosines(1, 7, len(self._fbank.centres)), dtype=np.float32)

    def _low_pass(self, count: int, rng: np.random.Generator) -> Array:
        """Those of a recording that was once at a lower rate."""
        beyond = (mel(self._fbank.centres) - mel(rng.uniform(*NARROW_HERTZ, (count, 1, 1)))) / np.diff(
            mel(self._fbank.centres[:2])
        )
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
        settings, (size, frames, _), to_power = self._settings, power.shape, self._fbank.to_power
        noise = np.stack([self._excerpt(frames, rng) for _ in range(size)]) * self._responses(size, rng)
        loudness = power @ to_power
        active = loudness >= loudness.max(axis=1, keepdims=True) * np.exp(-ACTIVE_RANGE_DB * DB)
        # More often low than high, since that is where the errors are.
        snr = settings.lowest_snr + (settings.highest_snr - settings.lowest_snr) * rng.random(size) ** 1.5
        snr[wordless] = -60
        gain = loudness.mean(axis=1, where=active) / (noise @ to_power).mean(axis=1) * np.exp(-DB * snr)
        noise *= gain[:, None, None].astype(np.float32)
        agreement = np.clip(self._interference * rng.standard_normal(power.shape, np.float32), -1.7, 1.7)
        return power + noise + agreement * np.sqrt(power) * np.sqrt(noise)

    def _excerpt(self, frames: int, rng: np.random.Generator) -> Array:
        """Energies, at any level."""
        bank = self._recorded if self._recorded and rng.random() >= self._settings.generated else self._generated
        noise = bank[rng.integers(len(bank))]
        noise = noise.take(rng.integers(len(noise)) + np.arange(frames), axis=0, mode="wrap")
        return np.exp(noise - noise.max())


def _cosines(first: int, stop: int, length: int) -> Array:
    """(stop - first, length): smooth curves with that many half periods."""
    return np.cos(np.outer(np.arange(first, stop), np.linspace(0, np.pi, length)), dtype=np.float32)
