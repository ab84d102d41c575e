"""What helps to read a user's corpus, and what the reading has to tell."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from wordfuse.corpus.layouts.roles import Side
from wordfuse.corpus.utterance import Fault, Found, Utterance
from wordfuse.errors import counted, some


@dataclass
class Reading:
    speaker_pattern: str | None = None
    vocabulary: frozenset[str] = frozenset()
    lexicon: frozenset[str] = frozenset()  # its words
    folds_are_set: bool = False  # by the settings, which come before any split of the corpus
    known: frozenset[str] = frozenset()  # an export's words. With them, a corpus may have one word, or name none
    sentences: bool | Literal["auto"] = "auto"  # as `corpus.sentences`
    notes: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    speakers_from: str | None = None  # what in the corpus states its speakers, which no pattern then overrides

    def pass_over(self, why: str, paths: Sequence[Path], corpus: Path) -> None:
        if paths:
            names = [str(path.relative_to(corpus)).encode(errors="replace").decode() for path in paths]
            self.notes.append(f"{counted(len(names), 'file')} passed over, {why}: {some(names, 10)}")

    def with_sides(self, found: Found, sides: Sequence[Side | None]) -> list[Utterance | Fault]:
        """A published split's test set, or for lack of one its development set, becomes fold 1, and the rest fold 0."""
        if self.folds_are_set or len({side or Side.TRAIN for side in sides}) < 2:
            return list(found)
        tested = Side.TEST if Side.TEST in sides else Side.DEV
        size = sides.count(tested)
        self.notes.append(f"the corpus has a split: its {tested} set of {size:,} is fold 1, and the rest is trained on")
        pairs = zip(found, sides, strict=True)
        return [item if isinstance(item, Fault) else replace(item, fold=int(side == tested)) for item, side in pairs]


# An importer is given only the corpus, so this is how the settings reach `find_utterances` and its notes come back.
CURRENT_READING = ContextVar[Reading | None]("reading", default=None)
