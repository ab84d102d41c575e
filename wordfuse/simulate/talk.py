"""Other speech: command-long excerpts of ordinary talk, which a recogniser learns to ignore."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.files import find_recordings, has_sound
from wordfuse.errors import InputError
from wordfuse.media.audio import as_speech, mixed_down, resample
from wordfuse.media.levels import levelled
from wordfuse.media.streaming import file_blocks
from wordfuse.simulate.mixing import Noise
from wordfuse.simulate.settings import EXCERPT_SECONDS, TalkPart
from wordfuse.simulate.talker import PHONES, RATE, Talker
from wordfuse.simulate.variation import Spanned, any_noise, varied

SHARES: dict[TalkPart, tuple[float, float]] = {"train": (0, 0.7), "dev": (0.7, 0.85), "test": (0.85, 1)}
LEAST_FILES = 20  # to be shared out whole, so that the parts have other speakers; fewer are each cut in three
MOST_FILES, MOST_SECONDS = 300, 3600  # that are read for a part
LEAST_SECONDS = 2  # in a part
FADE_SECONDS = 0.05
QUIET = 0.3  # an excerpt with less of its recording's amplitude is a pause
WORDLESS = 0.2  # of the clips to train on are noise alone
DRAWS = 50  # for each excerpt, at most


def read_talk(folder: Path, part: TalkPart, rate: int) -> list[Array]:
    """That part of the recordings. Of very much talk, the beginnings of files from all over it."""
    files, (first, last) = [*filter(has_sound, find_recordings(folder)[0])], SHARES[part]
    if len(files) >= LEAST_FILES:
        files, first, last = files[round(first * len(files)) : round(last * len(files))], 0, 1
    files = files[:: -(-len(files) // MOST_FILES) or 1]
    sounds = [_beginning(path, MOST_SECONDS / len(files), rate) for path in files]
    sounds = [samples[round(first * len(samples)) : round(last * len(samples))] for samples in sounds]
    sounds = [samples for samples in sounds if len(samples) > EXCERPT_SECONDS[0] * rate and samples.any()]
    if sum(map(len, sounds)) < LEAST_SECONDS * rate:
        raise InputError(f"--talk-dir {folder} has too little sound. Give minutes of talk, by many people.")
    return sounds


def generated_talk(part: TalkPart, rate: int) -> list[Array]:
    """Synthetic voices that say random phones."""
    rng = np.random.default_rng([*SHARES].index(part))
    return [resample(Talker.random(rng).babble(rng.choice([*PHONES], 40), rng), RATE, rate) for _ in range(20)]


def excerpts(
    sounds: Sequence[Array],
    part: TalkPart,
    count: int,
    rate: int,
    noises: Sequence[Noise] | None,
    seed: int,
    heard: Callable[[str, Array], Array] | None = None,
    seconds: tuple[float, float] = EXCERPT_SECONDS,
) -> Iterator[Spanned]:
    """Varied as the words are, in those noises and generated ones; or with None, as they were recorded.

    `heard` gives what a microphone in a room makes of a named excerpt.
    """
    rng = np.random.default_rng([seed, [*SHARES].index(part)])
    for number, samples in enumerate(islice(_cuts(sounds, count * DRAWS, seconds, rate, rng), count)):
        spoken = Spanned(heard(f"{part}-{number}", samples) if heard else samples, 0, len(samples) / rate)
        if noises is None:
            yield spoken
        elif part == "train" and rng.random() < WORDLESS:
            yield Spanned(as_speech(any_noise(len(samples) + rate // 4, rate, noises, rng), rate, rate), 0, 0)
        else:
            yield varied(spoken, rate, noises, rng)


def _cuts(
    sounds: Sequence[Array], draws: int, seconds: tuple[float, float], rate: int, rng: np.random.Generator
) -> Iterator[Array]:
    levels = [samples.std() for samples in sounds]
    for index in rng.integers(len(sounds), size=draws):
        length = min(round(rng.uniform(*seconds) * rate), len(sounds[index]))
        samples = sounds[index][rng.integers(len(sounds[index]) - length + 1) :][:length]
        if samples.std() > QUIET * levels[index]:
            inward = np.minimum(np.arange(length), np.arange(length)[::-1]) / (FADE_SECONDS * rate)
            yield samples * np.sin(np.pi / 2 * inward.clip(max=1), dtype=np.float32) ** 2


def _beginning(path: Path, seconds: float, rate: int) -> Array:
    blocks, recorded_rate = file_blocks(path)
    kept, wanted = [], round(seconds * recorded_rate)
    for block in blocks:
        kept.append(mixed_down(levelled(block[:wanted])))
        if (wanted := wanted - len(block)) <= 0:
            break
    return as_speech(np.concatenate(kept), recorded_rate, rate)
