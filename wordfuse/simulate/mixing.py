"""Adding noise to speech at a given signal-to-noise ratio."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.media.audio import FULL_SCALE, LOUDEST, is_silent, resample
from wordfuse.simulate.settings import SpeechPower

FRAME_SECONDS = 0.02
ACTIVE_RANGE_DB = 30  # frames this near the loudest one are speech
FAINTEST_NOISE = 8 / FULL_SCALE  # RMS; rounding a fainter noise to 16 bits would change the SNR
GAP_DB = 40  # an excerpt this far under its noise's mean power is a gap in the recording
DRAWS = 100
MIXING_COLUMNS = "utt", "noise", "offset", "gain", "scale", "snr"


@dataclass(frozen=True)
class Noise:
    name: str
    samples: Array  # at the speech's rate
    first: int  # where `samples` begin in the whole recording
    power: float
    origin: str  # for readers of the results


@dataclass(frozen=True)
class Mixture:
    """`samples` is scale × (speech + gain × the noise from `offset` on)."""

    samples: Array
    offset: int
    gain: float
    scale: float

    def described(self, rate: int) -> tuple[str, str, str]:
        return f"{self.offset / rate:.6f}", f"{self.gain:.7g}", f"{self.scale:.7g}"


def mean_square(samples: Array) -> float:
    return float(np.square(samples).mean(dtype=float))


def active_power(speech: Array, rate: int) -> float:
    """The mean square of the 20 ms frames within 30 dB of the loudest, so that silence does not count."""
    starts = np.arange(0, len(speech), round(FRAME_SECONDS * rate))
    energies = np.add.reduceat(np.square(speech, dtype=float), starts).reshape(len(starts), -1).mean(axis=1)
    active = energies >= energies.max() * 10 ** (-ACTIVE_RANGE_DB / 10)
    return float(energies[active].sum() / np.diff(starts, append=len(speech))[active].sum())


def mix(
    id_: str,
    speech: Array,
    rate: int,
    noise: Noise,
    snr: float,
    measure: SpeechPower,
    seed: int,
    recorded_rate: int | None = None,
) -> Mixture:
    """The excerpt follows from the utterance's id, the noise's name and the seed; every SNR gets the same one."""
    offset, samples = excerpt(noise, len(speech), f"{seed} {noise.name} {id_}")
    heard = within_band(samples, rate, recorded_rate, noise.name)
    return replace(add(speech, rate, heard, snr, measure), offset=noise.first + offset)


def within_band(noise: Array, rate: int, recorded_rate: int | None, name: str) -> Array:
    """What the speech's recorder would have caught of it. Noise above that band masks nothing, and must not count."""
    if not recorded_rate or recorded_rate >= rate:
        return noise
    # Mirrored ends keep the filter from ringing at the cuts.
    margin = round(FRAME_SECONDS * rate)
    padded = np.pad(noise, [(margin, margin), (0, 0)][: noise.ndim], "reflect")
    heard = resample(resample(padded, rate, recorded_rate), recorded_rate, rate)[margin : margin + len(noise)]
    if mean_square(heard) < mean_square(noise) * 10 ** (-GAP_DB / 10):
        raise InputError(
            f"the noise {name} has nothing under {recorded_rate // 2:,} Hz, where the speech is. Leave it out."
        )
    return heard


def add(speech: Array, rate: int, noise: Array, snr: float, measure: SpeechPower) -> Mixture:
    """Both are (samples,) or (samples, microphones)."""
    if is_silent(speech):  # no noise has an SNR against it
        return Mixture(speech, 0, 0.0, 1.0)
    wanted = (active_power(speech, rate) if measure == "active" else mean_square(speech)) * 10 ** (-snr / 10)
    gain = (wanted / mean_square(noise)) ** 0.5
    samples = speech + np.float32(gain) * noise
    scale = min(max(FAINTEST_NOISE / wanted**0.5, 1.0), LOUDEST / float(np.abs(samples).max()))
    return Mixture(samples * np.float32(scale), 0, gain, scale)


def excerpt(noise: Noise, length: int, key: str) -> tuple[int, Array]:
    """Its offset and its samples. A noise that is shorter than the speech is looped."""
    spare = len(noise.samples) - length
    for draw in range(DRAWS):
        number = int.from_bytes(hashlib.sha256(f"{key} {draw}".encode()).digest()[:8])
        if spare >= 0:
            offset = number % (spare + 1)
            samples = noise.samples[offset : offset + length]
        else:
            offset = number % len(noise.samples)
            samples = np.resize(np.roll(noise.samples, -offset), length)
        if mean_square(samples) > noise.power * 10 ** (-GAP_DB / 10):
            return offset, samples
    raise InputError(f"the noise {noise.name} is silent nearly throughout. Cut the silence out of it.")
