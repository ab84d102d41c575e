"""What helps to read a user's corpus, and what the reading has to tell."""

from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path

from wordfuse.corpus.roles import Side, tested_side
from wordfuse.corpus.utterance import Fault, Utterance
from wordfuse.errors import counted, some


@dataclass
class Reading:
    speaker_pattern: str = ""
    vocabulary: frozenset[str] = frozenset()
    lexicon: frozenset[str] = frozenset()  # its words
    folds_are_set: bool = False  # by the settings, which come before any split of the corpus
    notes: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    speakers_from: str | None = None  # what in the corpus states its speakers, which no pattern then overrides

    def pass_over(self, why: str, paths: Sequence[Path], corpus: Path) -> None:
        if paths:
            names = [str(path.relative_to(corpus)).encode(errors="replace").decode() for path in paths]
            self.notes.append(f"{counted(len(names), 'file')} passed over, {why}: {some(names, 10)}")

    def with_sides(self, found: Sequence[tuple[Utterance | Fault, Side | None]]) -> list[Utterance | Fault]:
        """The tested side of a published split becomes fold 1, and the rest fold 0."""
        if self.folds_are_set or not (tested := tested_side(side for _, side in found)):
            return [item for item, _ in found]
        count = sum(side == tested for _, side in found)
        self.notes.append(
            f"the corpus has a split: its {tested} set of {count:,} is fold 1, and the rest is trained on"
        )
        return [
            replace(item, fold=int(side == tested)) if isinstance(item, Utterance) else item for item, side in found
        ]


# An importer is given only the corpus, so this is how the settings reach `find_utterances` and its notes come back.
CURRENT_READING = ContextVar[Reading | None]("reading", default=None)
