"""Finding another recording of the same word, and the frames of it that match, so that one can finish the other."""

from collections.abc import Sequence

import numpy as np

from wordfuse.arrays import Array


class Partners:
    def __init__(self, words: Sequence[str], progress: Sequence[Array]) -> None:
        """`progress` has how far through its word each frame of each utterance is; negative in silence."""
        by_word: dict[str, list[int]] = {}
        for index, word in enumerate(words):
            by_word.setdefault(word, []).append(index)
        self._same_word = [by_word[word] for word in words]
        self._places = [_places(own) for own in progress]

    def draw(self, index: int, positions: Array, rng: np.random.Generator) -> tuple[int, Array]:
        """The other utterance, and its frames that are as far through the word as those at `positions`."""
        other = self._same_word[index][int(rng.integers(len(self._same_word[index])))]
        (frames, places), (their_frames, their_places) = self._places[index], self._places[other]
        return other, np.rint(np.interp(np.interp(positions, frames, places), their_places, their_frames)).astype(int)


def _places(progress: Array) -> tuple[Array, Array]:
    """Frames, and a place in the word for each that rises throughout: under 0 before it, and over 1 after."""
    spoken = np.flatnonzero(progress >= 0)
    first, last, far = spoken[0] - 0.5, spoken[-1] + 0.5, 10_000
    steps, starts, counts = np.unique(progress[spoken], return_index=True, return_counts=True)
    return np.r_[first - far, first, first + starts + counts / 2, last, last + far], np.r_[-1, 0, steps, 1, 2]
