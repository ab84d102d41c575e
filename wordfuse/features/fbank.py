"""Log mel energies as Kaldi's `compute-fbank-feats --dither=0` gives them."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.fft

from wordfuse.arrays import Array
from wordfuse.features.description import Description, fft_size
from wordfuse.features.settings import FbankSettings
from wordfuse.vecmath import summing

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
        self._weights = np.repeat(self.filters.T, 2, axis=1)  # for the real and the imaginary part
        self._spans = np.array([(bins.argmax(), bins.argmax() + bins.sum()) for bins in self._weights > 0], np.uint64)

    def __call__(self, samples: Array) -> Array:
        """(frames, bins) from float32 samples; no rows if they do not fill one frame."""
        return self.with_energy(samples)[0]

    def with_energy(self, samples: Array) -> tuple[Array, Array]:
        """Also each frame's log energy, before the window."""
        frames, energy = _windowed(np.ascontiguousarray(samples), self._window, self._shift, self._fft_size)
        return np.log(_bands(scipy.fft.rfft(frames).view(np.float32), self._weights, self._spans)), np.log(energy)


@summing
def _windowed(samples: Array, window: Array, shift: int, size: int) -> tuple[Array, Array]:
    """(frames, size): each without its mean, pre-emphasised, windowed and padded; and their energies."""
    length = len(window)
    count = max((len(samples) - length) // shift + 1, 0)
    frames, energies = np.zeros((count, size), np.float32), np.empty(count, np.float32)
    centred = np.empty(length, np.float32)
    for t in range(count):
        raw, total, energy = samples[t * shift :], np.float32(0), np.float32(0)
        for i in range(length):
            total += np.float32(raw[i])
        mean = total / np.float32(length)
        for i in range(length):
            centred[i] = (raw[i] - mean) * SAMPLE_SCALE
            energy += centred[i] * centred[i]
        # The window is zero at its first sample, so that one needs no pre-emphasis.
        frame, later, taper, energies[t] = frames[t, 1:], centred[1:], window[1:], max(energy, FLOOR)
        for i in range(length - 1):
            frame[i] = (later[i] - PREEMPHASIS * centred[i]) * taper[i]
    return frames, energies


@summing
def _bands(parts: Array, weights: Array, spans: Array) -> Array:
    """(frames, bins) energies. Each filter's weights are zero outside its span."""
    bands = np.empty((len(parts), len(spans)), np.float32)
    for t in range(len(parts)):
        for band in range(len(spans)):
            total = np.float32(0)
            for k in range(spans[band, 0], spans[band, 1]):
                total += weights[band, k] * parts[t, k] * parts[t, k]
            bands[t, band] = max(total, FLOOR)
    return bands


def mel(hertz: Array | float) -> Array:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


def extractor(description: Description) -> Callable[[Sequence[Array]], list[Array]]:
    assert description.fbank
    assert description.rate
    compute = Fbank(description.fbank, description.rate)
    return lambda utterances: [compute(samples) for samples in utterances]
