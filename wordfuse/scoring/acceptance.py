"""What a threshold does with commands and with other speech, for the report's headline and `wordfuse evaluate`."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import pandas as pd

from wordfuse.arrays import Array
from wordfuse.corpus.utterance import NOBODY
from wordfuse.errors import counted

FEWEST = 20  # recordings behind a percentage
HEADINGS = "accepted and right", "rejected", "wrong", "right without rejection"


class Outcome(StrEnum):
    WRONG = "wrong"  # a command that is accepted as another
    LET_IN = "let in"  # other speech that is accepted
    REJECTED = "rejected"
    RIGHT = "right"
    KEPT_OUT = "kept out"


def outcomes(rows: pd.DataFrame) -> Array:
    """Of verdicts that `detection.judged` has given their `answer`."""
    accepted, other = rows["accepted"].astype(bool), rows["answer"] == "intruder"
    cases = [other & accepted, other, ~accepted, rows["answer"] == "right"]
    return np.select(cases, [Outcome.LET_IN, Outcome.KEPT_OUT, Outcome.REJECTED, Outcome.RIGHT], Outcome.WRONG)


@dataclass(frozen=True)
class Share:
    count: int
    total: int
    recordings: int  # fewer than `total` where each is heard in several noises or folds

    @classmethod
    def of(cls, hits: Array, rows: pd.DataFrame) -> "Share":
        return cls(int(hits.sum()), len(rows), rows["utt"].nunique())

    @property
    def percent(self) -> float:
        return 100 * self.count / self.total if self.total else np.nan

    def __str__(self) -> str:
        if self.recordings >= FEWEST:
            return f"{self.percent:.1f}%"
        return f"{self.count:,} of {self.total:,}" if self.total else "-"

    def among(self, noun: str, kind: str = "") -> str:
        """As in `2.5% of 80 excerpts of talk`, or `1 of 3 excerpts of talk`."""
        amount, total = (self, self.recordings) if self.recordings >= FEWEST else (self.count, self.total)
        return f"{amount} of {counted(total, noun)} {kind}".rstrip()


@dataclass(frozen=True)
class Acceptance:
    """The first three make up all commands."""

    right: Share
    rejected: Share
    wrong: Share
    accuracy: Share  # of commands whose best word is right, accepted or not
    let_in: Share  # of other speech

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "Acceptance":
        commands, others = rows[rows["answer"] != "intruder"], rows[rows["answer"] == "intruder"]
        ends = outcomes(commands)
        right, rejected, wrong = (
            Share.of(ends == end, commands) for end in (Outcome.RIGHT, Outcome.REJECTED, Outcome.WRONG)
        )
        accuracy = Share.of((commands["answer"] == "right").to_numpy(), commands)
        return cls(right, rejected, wrong, accuracy, Share.of(outcomes(others) == Outcome.LET_IN, others))

    @property
    def of_commands(self) -> list[Share]:
        """In the order of `HEADINGS`."""
        return [self.right, self.rejected, self.wrong, self.accuracy]


def shortfalls(commands: int, others: int, speakers: Collection[str]) -> Iterator[str]:
    """A sentence for each figure that has recordings, but too few, with what to record next."""
    for count, what in (commands, "commands"), (others, "other speech"):
        if 0 < count < FEWEST:
            have = counted(count, "recording")
            yield f"There is too little to measure {what}: {have}. Record at least {FEWEST - count} more."
    if len(speakers) == 1 and NOBODY not in speakers:
        yield "The commands are one speaker's, so other voices were not measured. Record more people saying them."
