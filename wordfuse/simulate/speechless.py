"""Clips without speech, on which any accepted word is a false alarm."""

from collections.abc import Iterator, Sequence

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.utterance import UNKNOWN, Utterance
from wordfuse.media.audio import FULL_SCALE
from wordfuse.simulate.mixing import Noise, excerpt
from wordfuse.simulate.synthetic import random_noise

CLIPS = 240
SECONDS = 0.5, 1.5
SILENCES = "zeros", "dither", "hum"


def speechless_clips(
    noises: Sequence[Noise], generated: bool, rate: int, seed: int
) -> Iterator[tuple[Utterance, Array]]:
    """From `noises`, and as many again from `generated` ones; with neither, silence as recorders give it."""
    recorded, rng = {noise.name: noise for noise in noises}, np.random.default_rng(seed)
    sources = [*recorded, *["generated"] * (max(len(recorded), 1) if generated else 0)] or [*SILENCES]
    for number, seconds in enumerate(np.random.default_rng(0).uniform(*SECONDS, CLIPS)):
        source = sources[number % len(sources)]
        # Kaldi wants the ids in the order of their speakers, which `car` and `car-2` would not be.
        speaker, length = source.replace("-", "_").replace("+", "_"), round(seconds * rate)
        id_ = f"{speaker}-alone-{number:03}"
        if source in recorded:
            samples = _levelled(excerpt(recorded[source], length, f"{seed} {id_}")[1])
        elif generated:
            samples = _levelled(random_noise(rng, seconds, rate))
        else:
            samples = _silence(source, np.arange(length) / rate, rng)
        yield Utterance(id_, speaker, UNKNOWN), samples


def _levelled(samples: Array) -> Array:
    return samples * (0.3 / np.abs(samples).max())


def _silence(kind: str, time: Array, rng: np.random.Generator) -> Array:
    """Nothing; a converter's last bits; or those and faint mains hum."""
    hiss = rng.standard_normal(len(time)) * rng.uniform(0.5, 4)
    hum = sum(rng.uniform(0, 12) / k * np.sin(2 * np.pi * 50 * k * time) for k in (1, 2, 3, 5))
    return {"zeros": np.zeros(len(time)), "dither": hiss, "hum": hiss + hum}[kind] / FULL_SCALE
