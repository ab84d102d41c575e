"""Generated noises, for runs without recordings of noise."""

import zlib
from collections.abc import Callable

import numpy as np

from wordfuse.arrays import Array
from wordfuse.simulate.settings import SYNTHETIC

SECONDS = 20


def synthetic_noise(name: str, rate: int) -> Array:
    """The same samples every time, at an RMS of 0.1."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    time = np.arange(SECONDS * rate) / rate

    def coloured(gain: Callable[[Array], Array]) -> Array:
        spectrum = np.fft.rfft(rng.standard_normal(len(time))) * gain(np.fft.rfftfreq(len(time), 1 / rate))
        samples = np.fft.irfft(spectrum, len(time))
        return samples / samples.std()

    def hiss() -> Array:
        return coloured(np.ones_like)

    def engine() -> Array:
        turning = 2 * np.pi * 93 * time + 4 * np.sin(2 * np.pi * 0.3 * time)
        hum = np.sum([np.sin(harmonic * turning) / harmonic for harmonic in range(1, 12)], axis=0)
        return coloured(lambda hertz: (100 + hertz) ** -0.5) + 0.6 * hum + 0.3 * np.sin(2 * np.pi * 2700 * time)

    def clatter() -> Array:
        blows = np.append(0, np.sort(rng.uniform(0, SECONDS, 4 * SECONDS)))
        ringing = np.exp(-(time - blows[np.searchsorted(blows, time, side="right") - 1]) / 0.04)
        return coloured(lambda hertz: 1 / (300 + hertz)) + 2 * ringing * coloured(lambda hertz: (1e3 + hertz) ** -0.5)

    def murmur() -> Array:
        syllables = 1 + 0.4 * coloured(lambda hertz: hertz < 5)
        return syllables * coloured(lambda hertz: hertz / (250**2 + hertz**2))

    samples = dict(zip(SYNTHETIC, (hiss, engine, clatter, murmur), strict=True))[name]()
    return (0.1 * samples / samples.std()).astype(np.float32)
