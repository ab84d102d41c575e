"""Log mel energies as Kaldi's `compute-fbank-feats --dither=0` gives them."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from wordfuse.arrays import Array
from wordfuse.features.description import Description, fft_size
from wordfuse.features.settings import FbankSettings

PREEMPHASIS = np.float32(0.97)
LOW_HZ = 20.0
SAMPLE_SCALE = np.float32(32768)  # Kaldi reads samples as 16-bit integers
FLOOR = np.finfo(np.float32).eps


class Fbank:
    def __init__(self, settings: FbankSettings, rate: int) -> None:
        self.rate = rate
        self._length = int(rate * settings.frame_ms / 1000)
        self._shift = int(rate * settings.shift_ms / 1000)
        self.frame_seconds = self._shift / rate
        self._fft_size = fft_size(settings, rate)
        self._window = (np.hanning(self._length) ** 0.85).astype(np.float32)
        edges, spacing = np.linspace(mel(LOW_HZ), mel(rate / 2), settings.mel_bins + 2, retstep=True)
        self.centres = 700 * np.expm1(edges[1:-1] / 1127)  # in Hz
        distance = np.abs(mel(np.fft.rfftfreq(self._fft_size, 1 / rate))[:, None] - edges[1:-1])
        self.filters = np.maximum(1 - distance / spacing, 0).astype(np.float32)  # (spectrum, bins) triangles

    def __call__(self, samples: Array) -> Array:
        """(frames, bins) from float32 samples; no rows if they do not fill one frame."""
        return self.log_mel(self.frames(samples))

    def frames(self, samples: Array) -> Array:
        """(frames, length), each without its mean."""
        if len(samples) < self._length:
            return np.empty((0, self._length), np.float32)
        frames = sliding_window_view(samples * SAMPLE_SCALE, self._length)[:: self._shift]
        return frames - frames.mean(axis=1, keepdims=True)

    def log_mel(self, frames: Array) -> Array:
        padded = np.zeros((len(frames), self._fft_size), np.float32)
        # The window is zero at its first sample, so that one needs no pre-emphasis.
        np.multiply(frames[:, 1:] - PREEMPHASIS * frames[:, :-1], self._window[1:], out=padded[:, 1 : self._length])
        spectrum = scipy.fft.rfft(padded)
        return np.log(np.maximum((spectrum.real**2 + spectrum.imag**2) @ self.filters, FLOOR))


def mel(hertz: Array | float) -> Array:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


def extractor(description: Description) -> Callable[[Sequence[Array]], list[Array]]:
    assert description.fbank
    assert description.rate
    compute = Fbank(description.fbank, description.rate)
    return lambda utterances: [compute(samples) for samples in utterances]
