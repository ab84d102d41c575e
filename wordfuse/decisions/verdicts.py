"""A table of answers, each with a rejection method's score and decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

from wordfuse.arrays import Array
from wordfuse.textfiles import read_tsv, write_tsv


@dataclass(frozen=True)
class Verdicts:
    FILE: ClassVar = "verdicts.tsv"

    ids: tuple[str, ...]
    words: tuple[str, ...]  # as recognised
    scores: Array
    accepted: Array

    def save(self, path: Path) -> None:
        scores = (f"{score:.8g}" for score in self.scores.tolist())
        rows = zip(self.ids, self.words, scores, self.accepted.astype(int), strict=True)
        write_tsv(path, ["utt", "word", "score", "accepted"], rows)

    @classmethod
    def load(cls, folders: Sequence[Path]) -> "Verdicts":
        """The rows of all these folders' tables."""
        rows = [row for folder in folders for row in read_tsv(folder / cls.FILE)[1]]
        ids, words, scores, accepted = zip(*rows, strict=True)
        return cls(ids, words, np.array(scores, float), np.array(accepted) == "1")
