"""Where the word lies in a long clip. It is found by its energy, so that the models get few chances to be fooled."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordfuse.arrays import Array

FRAME_SECONDS = 0.02
BAND_EDGES = np.unique(np.geomspace(2, 140, 17).astype(int))  # in steps of 50 Hz
BACKGROUND, OVER_BACKGROUND = 0.3, 7  # a band counts from this many times that quantile of its power
FAINTEST = 1e-5  # of the highest power, is background however quiet the rest is
RIVAL, MOST_JUDGED = 1 / 3, 3  # a sound that stands out this much beside the first may be the word too
NO_WORD = 0.15  # a place that stands out this much, as peaks of noise do, is as likely as none
MARGIN = 0.12  # seconds on each side of a word
ADDED_MARGIN = 0.25  # ... and of a clip that is cut tight
SHORTEST_PADDING = 0.05  # seconds
QUIET = 5e-3  # of a clip's peak, is the level of the margins that it is given
SYLLABLE, AUDIBLE = 0.2, 0.25  # a sound has this salience over so many seconds
FADED = 0.25  # of its peak salience, is where a sound ends

Recordings = Sequence[tuple[Array, int]]  # each microphone's samples and their rate


class Place(NamedTuple):
    samples: slice
    share: float  # the probability that the word is here, before any model has heard it


def places(sounds: Sequence[Array], rate: int, shortest: float, longest: float) -> list[Place]:
    """The likeliest first. Each is a sound with margins, of between so many seconds, in all microphones."""
    size, length = round(FRAME_SECONDS * rate), max(map(len, sounds))
    salience, reach = _salience(sounds, size), round(longest / FRAME_SECONDS / 2)
    heights, syllables = _smoothed(salience, longest / 2.5), _smoothed(salience, SYLLABLE)
    least, found = RIVAL * heights.max(), []
    while (height := heights[peak := int(heights.argmax())]) > least:
        near = slice(max(peak - reach, 0), peak + reach)
        loud = np.flatnonzero(syllables[near] >= FADED * syllables[near].max())
        start, end = size * (near.start + loud[[0, -1]] + 0.5)
        span = min(round(np.clip(end - start + 2 * MARGIN * rate, shortest * rate, longest * rate)), length)
        first = round(np.clip((start + end - span) / 2, 0, length - span))
        found.append((slice(first, first + span), float(height) ** 2))
        heights[near] = 0
    weight = NO_WORD**2 + sum(square for _, square in found)
    likeliest = [Place(samples, square / weight) for samples, square in found[:MOST_JUDGED]]
    return likeliest or [Place(slice(0, min(round(longest * rate), length)), 0.0)]


def widened(kept: slice, least: int, length: int) -> slice:
    """To `least` samples, if the clip has them. Its own background suits a word better than any that is added."""
    span = min(max(kept.stop - kept.start, least), length)
    first = min(max((kept.start + kept.stop - span) // 2, 0), length - span)
    return slice(first, first + span)


def unpadded(recordings: Recordings, longest: float) -> tuple[Recordings, float]:
    """Without the constant that an editor has put around them all, and the seconds that this takes from their start.

    Recorders leave zeros at one end too, so that only counts in a clip of over `longest` seconds.
    """
    varying = [(np.flatnonzero(np.diff(samples)), len(samples), rate) for samples, rate in recordings]
    spans = [((at[0] + 1) / rate, (at[-1] + 1) / rate, length / rate) for at, length, rate in varying if len(at) > 1]
    if not spans:
        return recordings, 0.0
    starts, ends, durations = zip(*spans, strict=True)
    start, end, seconds = float(min(starts)), float(max(ends)), max(durations)
    if (max if seconds > longest else min)(start, seconds - end) < SHORTEST_PADDING:
        return recordings, 0.0
    # A dead microphone's recording may end before the others' sound begins.
    return [(s[min(round(start * rate), len(s) - 1) : round(end * rate)], rate) for s, rate in recordings], start


def with_margins(samples: Array, margin: int) -> Array:
    """Between faint noise. A network takes out a clip's mean spectrum, which without margins is the word's own."""
    decay = 0.95 ** np.arange(100)  # a room's noise is mostly low
    noise = np.convolve(np.random.default_rng(0).standard_normal(2 * margin), decay / np.linalg.norm(decay), "same")
    before, after = (QUIET * np.abs(samples).max(initial=0) * noise).astype(np.float32).reshape(2, margin)
    return np.concatenate([before, samples, after])


def discounted(confidence: float, share: float) -> float:
    """The odds times `share`, so that all of a clip's places together have the chance of one."""
    return confidence * share / (confidence * share + (1 - confidence)) if share else 0.0


def audible(sounds: Sequence[Array], rate: int) -> Array:
    """The places, in samples, at which something stands out of the background; one for each such frame."""
    if max(map(len, sounds), default=0) < SYLLABLE * rate:
        return np.empty(0, int)
    heights = _smoothed(_salience(sounds, size := round(FRAME_SECONDS * rate)), SYLLABLE)
    return size * np.flatnonzero(heights > max(AUDIBLE, FADED * heights.max())) + size // 2


def _salience(sounds: Sequence[Array], size: int) -> Array:
    """(frames,) how far the bands rise over their background, as a mean logarithm; the most of any microphone."""
    count = max(map(len, sounds)) // size
    frames = np.stack([np.pad(samples, (0, count * size))[: count * size].reshape(count, size) for samples in sounds])
    spectra = np.square(np.abs(np.fft.rfft(frames * np.hanning(size))))
    power = np.add.reduceat(spectra, BAND_EDGES[spectra.shape[2] > BAND_EDGES], axis=2)
    floor = FAINTEST * power.max(axis=(1, 2), keepdims=True) + 1e-20
    background = np.maximum(np.quantile(power, BACKGROUND, axis=1, keepdims=True), floor)
    return np.log(np.maximum(power / background / OVER_BACKGROUND, 1)).mean(axis=2).max(axis=0)


def _smoothed(salience: Array, seconds: float) -> Array:
    half = round(seconds / FRAME_SECONDS / 2)
    weights = np.hanning(2 * half + 1)
    return np.convolve(np.pad(salience, half, "edge"), weights / weights.sum(), "valid")
