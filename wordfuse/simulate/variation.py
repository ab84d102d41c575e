"""The same words as another voice, microphone, room and cut might have given them."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr

from wordfuse.arrays import Array
from wordfuse.corpus.audio import stored_as
from wordfuse.corpus.datadir import write_data_dir
from wordfuse.corpus.utterance import Utterance
from wordfuse.media.audio import is_silent
from wordfuse.media.pauses import takes
from wordfuse.simulate.mixing import Noise, add, excerpt
from wordfuse.simulate.synthetic import random_noise
from wordfuse.textfiles import write_keyed

SPANS = "utt2span"
SPEED = 0.13  # the most by which it changes, as a logarithm
TIGHT, TIGHT_MARGIN, LOOSE_MARGIN = 0.3, (-0.02, 0.04), (0, 0.4)  # the share of ends that are cut tight; seconds
REVERBERANT, T60, DIRECT_DB = 0.35, (0.15, 0.8), (-3, 15)
NOISY, GENERATED, SNR = 0.75, 0.4, (0, 30)
NARROW, NARROW_RATES = 0.25, (7000, 12000)


class Spanned(NamedTuple):
    samples: Array
    start: float  # of the speech, in seconds
    end: float


def copies_of(id_: str, samples: Array, rate: int, noises: Sequence[Noise], count: int, seed: int) -> Iterator[Spanned]:
    """The recording as it is, and then `count` variants; nothing of a silent one."""
    if not is_silent(samples):
        spoken = takes(samples, rate) or [(0.0, len(samples) / rate)]
        yield (original := Spanned(samples, spoken[0][0], spoken[-1][1]))
        rng = np.random.default_rng([seed, zlib.crc32(id_.encode())])
        yield from (varied(original, rate, noises, rng) for _ in range(count))


def varied(original: Spanned, rate: int, noises: Sequence[Noise], rng: np.random.Generator) -> Spanned:
    from scipy.signal import fftconvolve, lfilter  # slow to import

    before, after = np.where(rng.random(2) < TIGHT, rng.uniform(*TIGHT_MARGIN, 2), rng.uniform(*LOOSE_MARGIN, 2))
    first, last = (round(rate * (1 + time)) for time in (original.start - before, original.end + after))
    slower = np.exp(rng.uniform(-SPEED, SPEED))
    samples = soxr.resample(np.pad(original.samples, rate)[first : max(last, first + rate // 20)], 1, slower, "LQ")
    zeros, poles = rng.uniform(-0.375, 0.375, (2, 2))
    samples = lfilter([1, *zeros], [1, *poles], samples)
    if rng.random() < REVERBERANT:
        response = rng.standard_normal(rate // 2) * 1e-3 ** (np.arange(rate // 2) / rate / rng.uniform(*T60))
        response *= 10 ** (-rng.uniform(*DIRECT_DB) / 20) / np.linalg.norm(response)
        samples = samples + fftconvolve(samples, response)[: len(samples)]
    samples = (samples * 0.5 / max(np.abs(samples).max(), 1e-9)).astype(np.float32)
    if rng.random() < NOISY:
        samples = add(samples, rate, any_noise(len(samples), rate, noises, rng), rng.uniform(*SNR), "active").samples
    if rng.random() < NARROW and (narrow := rng.uniform(*NARROW_RATES)) < rate:
        samples = soxr.resample(soxr.resample(samples, rate, narrow), narrow, rate)
    return Spanned(samples, before * slower, (before + original.end - original.start) * slower)


def any_noise(length: int, rate: int, noises: Sequence[Noise], rng: np.random.Generator) -> Array:
    if not noises or rng.random() < GENERATED:
        return random_noise(rng, length / rate, rate)
    return excerpt(noises[int(rng.integers(len(noises)))], length, str(rng.random()))[1]


def write_spanned(
    folder: Path, clips: Iterable[tuple[Utterance, Spanned]], rate: int, published: Callable[[str], str]
) -> None:
    """A data dir, with the table of spans."""
    stored = {stored_as(u, clip.samples, rate, folder): f"{clip.start:.3f} {clip.end:.3f}" for u, clip in clips}
    write_data_dir(folder, stored, published)
    write_keyed(folder / SPANS, {utterance.id: span for utterance, span in stored.items()})
