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


def random_noise(rng: np.random.Generator, seconds: float, rate: int) -> Array:
    """A noise that nobody has heard before, for training: any colour and rhythm, with tones and bursts."""
    time = np.arange(round(seconds * rate)) / rate
    hertz = np.fft.rfftfreq(len(time), 1 / rate)

    def wander(points: int, count: int) -> Array:
        return np.interp(np.linspace(0, points - 1, count), np.arange(points), rng.standard_normal(points))

    def coloured() -> Array:
        octaves = np.log2(1 + hertz / 100)
        bumps = np.interp(octaves, np.linspace(0, octaves[-1], 200), wander(int(rng.integers(4, 24)), 200))
        gain = 10 ** ((rng.uniform(-8, 2) * octaves + rng.uniform(1, 8) * bumps) / 20)
        if rng.random() < 0.25:
            gain = gain * np.where(hertz < rng.uniform(0.2, 0.9) * hertz[-1], 1, 0.003)
        samples = np.fft.irfft(
            gain * (rng.standard_normal(len(hertz)) + 1j * rng.standard_normal(len(hertz))), len(time)
        )
        return samples / samples.std()

    samples = coloured()
    if rng.random() < 0.6:
        rhythm = wander(2 + round(seconds * rng.uniform(1, 20)), len(time))
        samples += rng.uniform(0.2, 1) * np.exp(rng.uniform(0.3, 1) * rhythm) * coloured()
    if rng.random() < 0.4:
        pitch = np.exp(rng.uniform(np.log(50), np.log(0.3 * rate)) + rng.uniform(0, 0.05) * wander(6, len(time)))
        turning = 2 * np.pi * np.cumsum(pitch) / rate
        for harmonic in range(1, min(int(rng.integers(2, 9)), int(0.45 * rate / pitch.max()) + 1)):
            samples += rng.exponential(0.6) * np.sin(harmonic * turning)
    if rng.random() < 0.4:
        envelope = np.zeros(len(time))
        for onset in rng.integers(len(time), size=1 + round(seconds * rng.uniform(0.5, 5))):
            envelope[onset:] += rng.exponential(2) * np.exp(-time[: len(time) - onset] / rng.uniform(0.005, 0.12))
        samples += envelope * coloured()
    return (0.05 * samples / samples.std()).astype(np.float32)
