"""A synthetic talker for the demo and the tests: formant speech and a drawn mouth, from a dozen phones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from wordfuse.arrays import Array

RATE, FPS = 16000, 30
HOP = 80  # samples between settings of the voice
WIDTH, HEIGHT = 80, 60

# Seconds; three formants in Hz; the levels of voicing and of hiss, and the hiss's centre in Hz;
# the mouth's opening and width, and how much the teeth show.
PHONES = {
    "sil": (0.14, 500, 1500, 2500, 0.0, 0.0, 3000, 0.03, 1.0, 0.0),
    "a": (0.20, 760, 1300, 2600, 1.0, 0.0, 3000, 1.0, 1.0, 0.4),
    "eo": (0.18, 580, 1000, 2600, 1.0, 0.0, 3000, 0.75, 0.9, 0.2),
    "i": (0.20, 290, 2250, 3000, 0.8, 0.0, 3000, 0.3, 1.15, 1.0),
    "o": (0.20, 420, 760, 2550, 0.9, 0.0, 3000, 0.55, 0.7, 0.0),
    "u": (0.18, 320, 850, 2350, 0.8, 0.0, 3000, 0.28, 0.6, 0.0),
    "j": (0.07, 270, 2150, 3050, 0.5, 0.0, 3000, 0.22, 1.05, 0.9),
    "l": (0.12, 370, 1550, 2650, 0.45, 0.0, 3000, 0.5, 1.05, 0.5),
    "m": (0.12, 260, 1000, 2200, 0.3, 0.0, 3000, 0.0, 0.95, 0.0),
    "ng": (0.12, 280, 1900, 2500, 0.3, 0.0, 3000, 0.42, 0.9, 0.2),
    "s": (0.12, 400, 1600, 2700, 0.0, 0.18, 5800, 0.2, 1.08, 1.0),
    "ch": (0.11, 300, 2000, 2900, 0.0, 0.25, 3700, 0.3, 0.88, 1.0),
    "p": (0.08, 450, 1000, 2300, 0.0, 0.2, 1100, 0.0, 0.88, 0.0),
    "k": (0.07, 350, 1600, 2200, 0.0, 0.15, 1900, 0.38, 0.85, 0.2),
}


@dataclass(frozen=True)
class Talker:
    pitch: float
    formant_scale: float
    skin: float
    mouth_width: float
    lip_thickness: float
    accent: dict[str, Array]  # factors on each phone's values

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Talker":
        accent = {phone: rng.normal(1, 0.025, len(values)) for phone, values in PHONES.items()}
        pitch = rng.uniform(95, 220)
        return cls(pitch, 0.88 + pitch / 1200, rng.uniform(110, 190), rng.uniform(21, 25), rng.uniform(4, 6), accent)

    def say(self, phones: Sequence[str], rng: np.random.Generator) -> tuple[Array, Array]:
        """Samples at `RATE`, and (frames, height, width) pictures at `FPS`. No two takes are alike."""
        voice, mouth = self._tracks(phones, rng)
        return self._speak(voice, rng), self._draw(mouth, rng)

    def babble(self, phones: Iterable[str], rng: np.random.Generator) -> Array:
        return self._speak(self._tracks(phones, rng)[0], rng)

    def _tracks(self, phones: Iterable[str], rng: np.random.Generator) -> tuple[Array, Array]:
        targets = np.array([PHONES[phone] * self.accent[phone] for phone in ("sil", *phones, "sil")])
        steps = np.rint(targets[:, 0] * rng.uniform(0.75, 1.3, len(targets)) * RATE / HOP).astype(int)
        voice = targets[:, 1:7] * rng.normal(1, 0.02, (len(targets), 6))
        voice[[0, -1], :3] = voice[[1, -2], :3]
        mouth = targets[:, 7:] + rng.normal(0, [0.12, 0.06, 0.2], (len(targets), 3)) * (targets[:, 7:8] > 0.05)
        voice_track = gaussian_filter1d(np.repeat(voice, steps, axis=0), 2.5, axis=0)
        mouth_track = gaussian_filter1d(np.repeat(mouth, steps, axis=0), 6, axis=0)
        shown = np.arange(0, len(mouth_track), RATE / HOP / FPS).astype(int)
        return voice_track, mouth_track[shown]

    def _speak(self, track: Array, rng: np.random.Generator) -> Array:
        """Pulses and hiss, shaped window by window in the frequency domain."""
        length, size = len(track) * HOP, 4 * HOP
        pitch = self.pitch * rng.uniform(0.92, 1.08) * np.linspace(1.08, 0.88, length + size)
        pulses = np.diff(np.floor(np.cumsum(pitch / RATE)), prepend=0) * np.sqrt(RATE / pitch)
        windows = HOP * np.arange(len(track))[:, None] + np.arange(size)
        hertz = np.fft.rfftfreq(2 * size, 1 / RATE)

        def resonance(centre: Array, bandwidth: float) -> Array:
            return 1 / (1 + 2j * (hertz - centre[:, None]) / bandwidth)

        def shaped(source: Array, response: Array) -> Array:
            return np.fft.irfft(np.fft.rfft(source[windows] * np.hanning(size), 2 * size) * response)

        f1, f2, f3 = self.formant_scale * track[:, :3].T
        tract = resonance(f1, 90) - 0.5 * resonance(f2, 120) + 0.25 * resonance(f3, 180)
        pieces = shaped(pulses, track[:, 3:4] * tract)
        pieces += shaped(rng.standard_normal(length + size), 0.3 * track[:, 4:5] * resonance(track[:, 5], 900))
        samples = np.bincount((windows[:, :1] + np.arange(2 * size)).ravel(), pieces.ravel())[size // 2 :][:length]
        samples = samples / np.abs(samples).max() + rng.normal(0, 0.001, length)
        return (rng.uniform(0.2, 0.6) * samples).astype(np.float32)

    def _draw(self, track: Array, rng: np.random.Generator) -> Array:
        """A mouth that is a little off centre, tilted and lit from one side, as a camera would see it."""
        rows, columns = np.mgrid[:HEIGHT, :WIDTH]
        dx, dy, tilt = (
            columns - WIDTH / 2 - rng.normal(0, 2),
            rows - HEIGHT / 2 - rng.normal(0, 1.5),
            rng.normal(0, 0.05),
        )
        x, y = dx * np.cos(tilt) + dy * np.sin(tilt), dy * np.cos(tilt) - dx * np.sin(tilt)
        opening, width, teeth = np.maximum(track, 0).T[:, :, None, None]
        arch = np.maximum(1 - (x / (self.mouth_width * width)) ** 2, 0) ** 0.7
        top, bottom = -(0.9 + 4 * opening) * arch, (0.9 + 9 * opening) * arch

        def between(upper: Array, lower: Array) -> Array:
            return np.clip(np.minimum(y + 0.5, lower) - np.maximum(y - 0.5, upper), 0, 1)

        shade = 1 - 0.25 * between(top - self.lip_thickness * arch, bottom + 1.3 * self.lip_thickness * arch)
        shade -= 0.55 * between(top, bottom)
        shade += 0.8 * (np.abs(x) < 11) * between(top + 1, np.minimum(top + 1 + 3.5 * teeth, bottom - 1.5))
        light = self.skin * np.exp(
            rng.normal(0, 0.1) + rng.normal(0, 0.2) * dx / WIDTH - 0.15 * (dy / HEIGHT + 0.3) ** 2
        )
        frames = gaussian_filter(light * shade, (0, 0.7, 0.7)) + rng.normal(0, 1.5, shade.shape)
        return frames.clip(0, 255).astype(np.uint8)
