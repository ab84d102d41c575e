"""MFCCs as Kaldi's `compute-mfcc-feats --dither=0` gives them: the raw log energy, then c1 onwards."""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from wordfuse.arrays import Array
from wordfuse.features.settings import MfccSettings

PREEMPHASIS = np.float32(0.97)
LIFTER = 22
LOW_HZ = 20.0
SAMPLE_SCALE = np.float32(32768)  # Kaldi reads samples as 16-bit integers
FLOOR = np.finfo(np.float32).eps


class Mfcc:
    def __init__(self, settings: MfccSettings, rate: int) -> None:
        self._length = int(rate * settings.frame_ms / 1000)
        self._shift = int(rate * settings.shift_ms / 1000)
        self._fft_size = 1 << (self._length - 1).bit_length()
        self._window = (np.hanning(self._length) ** 0.85).astype(np.float32)
        self._filters = _mel_filters(settings.mel_bins, self._fft_size, rate).astype(np.float32)
        lifter = 1 + LIFTER / 2 * np.sin(np.pi * np.arange(settings.cepstra) / LIFTER)
        dct = scipy.fft.dct(np.eye(settings.mel_bins), norm="ortho")[:, : settings.cepstra]
        self._to_cepstra = (dct * lifter).astype(np.float32)

    def __call__(self, samples: Array) -> Array:
        """(frames, cepstra) from float32 samples; no rows if they do not fill one frame."""
        if len(samples) < self._length:
            return np.empty((0, self._to_cepstra.shape[1]), np.float32)
        frames = sliding_window_view(samples * SAMPLE_SCALE, self._length)[:: self._shift]
        frames = frames - frames.mean(axis=1, keepdims=True)
        padded = np.zeros((len(frames), self._fft_size), np.float32)
        # The window is zero at its first sample, so that one needs no pre-emphasis.
        np.multiply(frames[:, 1:] - PREEMPHASIS * frames[:, :-1], self._window[1:], out=padded[:, 1 : self._length])
        spectrum = scipy.fft.rfft(padded)
        power = spectrum.real**2 + spectrum.imag**2
        cepstra = np.log(np.maximum(power @ self._filters, FLOOR)) @ self._to_cepstra
        cepstra[:, 0] = np.log(np.maximum(np.einsum("ij,ij->i", frames, frames), FLOOR))
        return cepstra


def _mel(hertz: Array | float) -> Array:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


def _mel_filters(bins: int, fft_size: int, rate: int) -> Array:
    """(spectrum, bins) triangles, evenly spaced and straight on the mel scale."""
    edges, spacing = np.linspace(_mel(LOW_HZ), _mel(rate / 2), bins + 2, retstep=True)
    distance = np.abs(_mel(np.fft.rfftfreq(fft_size, 1 / rate))[:, None] - edges[1:-1])
    return np.maximum(1 - distance / spacing, 0)
