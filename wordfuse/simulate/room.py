"""A room as impulse responses: speech from one place and noise from another, as each microphone hears them."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import scipy.fft

from wordfuse.arrays import Array, loading, save_arrays
from wordfuse.media.audio import is_silent
from wordfuse.simulate.mixing import Mixture, Noise, add, excerpt, mean_square, within_band
from wordfuse.simulate.settings import TAIL_SECONDS, SpeechPower

FORMAT_VERSION = 1
NOISE_PLACE = "noise"  # the names of places where nobody talks begin with this
KEPT_SECONDS = 2.0  # of a response
DRY_PEAK = 0.2  # leaves room for what the room adds


@dataclass(frozen=True)
class Room:
    """Its folder holds `room.json` and `room.npz`."""

    origin: str  # for readers of the results
    rate: int
    places: tuple[str, ...]
    responses: Array  # (places, microphones, samples)
    # For the plan, as far as it is known, in metres: `places` and `microphones` (n, 3), `size` and `facing` (3,).
    geometry: Mapping[str, Array]

    @classmethod
    def of(
        cls, origin: str, rate: int, responses: Mapping[str, Sequence[Array]], geometry: Mapping[str, Array]
    ) -> "Room":
        """Scaled so that the strongest response keeps the level."""
        length = max(len(response) for heard in responses.values() for response in heard)
        padded = np.array(
            [[np.pad(r, (0, length - len(r))) for r in heard] for heard in responses.values()], np.float32
        )
        energy = np.square(padded, dtype=float).sum(axis=2, keepdims=True)
        return cls(origin, rate, tuple(responses), padded / np.float32(energy.max() ** 0.5), geometry)

    def position(self, id_: str) -> str:
        """Where an utterance is said. It follows from the id alone."""
        return _pick([place for place in self.places if not is_noise_place(place)], id_)

    def noise_place(self, id_: str) -> str:
        """In a room without places for noise, another talker's position."""
        meant = [place for place in self.places if is_noise_place(place)]
        return _pick(meant or [place for place in self.places if place != self.position(id_)], id_[::-1])

    def speech(self, id_: str, dry: Array, microphone: int) -> Array:
        """As one microphone, counted from 0, hears it."""
        response = self.responses[self.places.index(self.position(id_)), microphone]
        length = len(dry) + round(TAIL_SECONDS * self.rate)
        if is_silent(dry):
            return np.zeros(length, np.float32)
        response, dry = response[:length], dry * np.float32(DRY_PEAK / np.abs(dry).max())
        heard = _convolved(dry, response, max(len(dry) + len(response), length))[:length]
        return heard / max(np.abs(heard).max(), 1)

    def mix(
        self,
        id_: str,
        speech: Array,
        noise: Noise,
        snr: float,
        measure: SpeechPower,
        seed: int,
        sensor_db: float,
        recorded_rate: int | None = None,
    ) -> Mixture:
        """`speech` is (samples, microphones). The SNR is that of the means over the microphones.

        Each also gets white noise of its own, `sensor_db` above that mean of the room's noise.
        """
        key = f"{seed} {noise.name} {id_}"
        responses = self.responses[self.places.index(self.noise_place(id_))]
        lead = responses.shape[1]  # the noise has filled the room before the recording begins
        offset, source = excerpt(noise, lead + len(speech), key)
        heard = _convolved(source, responses, len(source))[:, lead : len(source)].T
        heard = within_band(heard, self.rate, recorded_rate, noise.name)
        hiss = np.random.default_rng(zlib.crc32(key.encode())).standard_normal(heard.shape, np.float32)
        hiss = within_band(hiss, self.rate, recorded_rate, "of the sensors")
        heard = heard + hiss * np.float32((mean_square(heard) * 10 ** (sensor_db / 10)) ** 0.5)
        return replace(add(speech, self.rate, heard, snr, measure), offset=noise.first + offset)

    def save(self, folder: Path) -> None:
        description = {"origin": self.origin, "rate": self.rate, "places": self.places}
        save_arrays(folder / "room", FORMAT_VERSION, description, {"responses": self.responses, **self.geometry})

    @classmethod
    def load(cls, folder: Path) -> "Room":
        with loading(folder / "room", FORMAT_VERSION, "Run stage 2 again.") as (description, arrays):
            responses = arrays.pop("responses")
            return cls(description["origin"], description["rate"], tuple(description["places"]), responses, arrays)


def from_onset(responses: Sequence[Array], rate: int) -> list[Array]:
    """One place's responses, without the delay that they share."""
    loudest = max(np.abs(response).max() for response in responses)
    onsets = [np.flatnonzero(np.abs(response) >= 0.2 * loudest)[:1] for response in responses]
    first = max(int(np.concatenate(onsets).min()) - rate // 500, 0)
    return [response[first : first + round(KEPT_SECONDS * rate)] for response in responses]


def is_noise_place(place: str) -> bool:
    return place.casefold().startswith(NOISE_PLACE)


def _pick(places: Sequence[str], key: str) -> str:
    return places[int(np.random.default_rng(zlib.crc32(key.encode())).integers(len(places)))]


def _convolved(samples: Array, responses: Array, least: int) -> Array:
    """Circularly, over at least so many samples."""
    size = scipy.fft.next_fast_len(least, real=True)
    return scipy.fft.irfft(scipy.fft.rfft(samples, size) * scipy.fft.rfft(responses, size), size)
