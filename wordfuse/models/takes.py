"""Clips whose speech is known to lie at a given place: data dirs of features, with their audio's `utt2span`."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.archive import OpenFiles, read_features
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.simulate.variation import SPANS
from wordfuse.textfiles import read_keyed


class Take(NamedTuple):
    word: str
    start: float  # in seconds
    end: float
    seconds: float

    def progress(self, frames: int) -> Array:
        """How far through the word each frame is. Silence lies outside 0 to 1."""
        return ((np.arange(frames) + 0.5) * self.seconds / frames - self.start) / max(self.end - self.start, 1e-6)

    def spoken(self, frames: int) -> Array:
        return np.abs(self.progress(frames) - 0.5) < 0.5


def read_takes(
    folders: Sequence[tuple[Path, Path]], originals: Collection[str] | None = None
) -> tuple[list[Take], Iterator[Array]]:
    """From pairs of audio and its features: all, or the copies `<id>~<n>` of those ids. Frames are read as needed."""
    takes, locations = [], []
    for audio, features in folders:
        spans = read_keyed(audio / SPANS)
        for u in read_data_dir(features):
            if u.features and u.duration and (originals is None or u.id.rpartition("~")[0] in originals):
                start, end = map(float, spans[u.id].split())
                takes.append(Take(u.word, start, end, u.duration))
                locations.append(u.features)

    def frames() -> Iterator[Array]:
        with closing(OpenFiles()) as files:
            yield from (read_features(location, files) for location in locations)

    return takes, frames()
