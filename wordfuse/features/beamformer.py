"""One signal from several microphones, with less of the noise: a multichannel Wiener filter for each utterance.

It needs no geometry, since the noise's covariance between microphones is estimated from the utterance's own quiet
parts. Fusing scores cannot cancel a noise that all microphones hear; this can.
"""

from collections.abc import Sequence

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter

from wordfuse.arrays import Array
from wordfuse.media.audio import is_silent

FRAME_SECONDS = 0.064  # long, so that much of a room's response falls within one frame
IN_STEP_SECONDS = 0.025  # delays under this are the room's, and are left to the filter
LASTING_FRAMES, CLICKING = 7, 0.5
WHOLE = 0.8  # of the longest recording, or of the word's energy
SPEECH_BAND_HZ = 4000
REFINEMENTS = 2
NOISE_LEVEL = 1.3  # a patch of the spectrogram counts for less as noise once it is this far above the estimate
PATCH = 9, 3  # bins and frames
LOADING = 0.01  # of the mean variance, added to each microphone's
SUBTRACTED = 0.8  # of the noise
PEAK = 0.5


def beamform(microphones: Sequence[Array], rate: int) -> Array:
    """They may differ in length, delay and gain. One that is silent, only clicks, or misses the word is left out."""
    hop = round(FRAME_SECONDS * rate / 2)
    rated = [(_liveliness(samples, hop // 2), samples) for samples in microphones if not is_silent(samples)]
    if len(usable := [pair for pair in rated if pair[0] >= CLICKING] or rated[:1]) < 2:
        return usable[0][1] if usable else microphones[0]
    # Of the longest, the one with the most speech in it gives the timing and the phase.
    longest = max(len(samples) for _, samples in usable)
    usable.sort(key=lambda pair: (len(pair[1]) < WHOLE * longest, -pair[0]))
    channels = _in_step([samples / samples.std() for _, samples in usable], rate)
    energy = np.square(channels[0])
    channels = channels[maximum_filter1d(channels != 0, hop) @ energy >= WHOLE * energy.sum()]
    window = np.sqrt(np.hanning(2 * hop + 1)[:-1]).astype(np.float32)
    frames = sliding_window_view(np.pad(channels, ((0, 0), (hop, 2 * hop)), "reflect"), 2 * hop, axis=1)[:, ::hop]
    spectra = np.ascontiguousarray(scipy.fft.rfft(frames * window).transpose(2, 0, 1))
    speech = _speech_images(spectra, round(SPEECH_BAND_HZ * FRAME_SECONDS))
    # The mean power over the microphones evens out the notches that the room gives each.
    merged = speech[:, 0] * np.sqrt(_power(speech).mean(axis=1) / (_power(speech[:, 0]) + 1e-20))
    halves = scipy.fft.irfft(merged.T, 2 * hop) * window
    samples = (halves[:-1, hop:] + halves[1:, :hop]).ravel()[: channels.shape[1]]
    return samples * np.float32(PEAK / max(np.abs(samples).max(), 1e-20))


def _liveliness(samples: Array, frame: int) -> float:
    """The highest level that lasts, over the mean: well over 1 for speech, 1 for steady noise, less for a click."""
    levels = np.add.reduceat(np.square(samples, dtype=float), np.arange(0, len(samples), frame))
    return float(median_filter(levels, LASTING_FRAMES, mode="nearest").max() / levels.mean())


def _in_step(heard: Sequence[Array], rate: int) -> Array:
    """(microphones, samples), each shifted and cut to the first, by generalised cross-correlation."""
    length, near = len(heard[0]), round(IN_STEP_SECONDS * rate)
    size = scipy.fft.next_fast_len(length + max(*map(len, heard), 2 * near), real=True)
    padded = np.stack([np.pad(samples, (0, size - len(samples))) for samples in heard])
    spectra = scipy.fft.rfft(padded)
    cross = spectra[1:] * spectra[0].conj()
    likeness = np.abs(scipy.fft.irfft(cross / (np.abs(cross) + 1e-9) ** 0.7, size))
    for row, by_lag in zip(padded[1:], likeness, strict=True):
        if by_lag[np.arange(-near, near)].max() < 0.6 * by_lag.max():
            row[:] = np.roll(row, -by_lag.argmax())
    return padded[:, :length]


def _speech_images(spectra: Array, speech_bins: int) -> Array:
    """The speech as each microphone hears it. Both are (bins, microphones, frames)."""
    count, transposed = spectra.shape[1], np.ascontiguousarray(spectra.conj().swapaxes(1, 2))
    identity = np.eye(count, dtype=np.float32)

    def covariance(weights: Array) -> Array:
        estimate = (spectra * (weights / weights.sum(axis=-1, keepdims=True))[..., None, :]) @ transposed
        return estimate + identity * (LOADING * _trace(estimate) / count + np.float32(1e-6))

    power = _power(spectra[:speech_bins]).mean(axis=1)
    loudness = np.log1p(power / (np.quantile(power, 0.3, axis=1, keepdims=True) + 1e-6)).mean(axis=0)
    whitening = np.linalg.inv(covariance((loudness <= np.median(loudness)).astype(np.float32)))
    for _ in range(REFINEMENTS):
        over_noise = uniform_filter((spectra.conj() * (whitening @ spectra)).real.mean(axis=1), PATCH)
        whitening = np.linalg.inv(covariance(np.maximum(over_noise / NOISE_LEVEL, 1) ** -2))
    # The eigenvalues are each direction's SNR. Squaring favours the best without having to find them.
    ratio = covariance(np.ones(spectra.shape[2], np.float32)) @ whitening - SUBTRACTED * identity
    gain = ratio @ ratio
    return (gain / np.maximum(_trace(gain), 1e-6)) @ spectra


def _trace(matrices: Array) -> Array:
    return np.einsum("bii->b", matrices).real[:, None, None]


def _power(spectra: Array) -> Array:
    return np.square(spectra.real) + np.square(spectra.imag)
