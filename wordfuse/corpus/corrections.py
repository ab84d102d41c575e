"""A user's exclusions and relabellings, kept outside the corpus: `ID exclude` or `ID relabel WORD` on each line."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from wordfuse.corpus.utterance import Fault, Utterance
from wordfuse.errors import fault_list
from wordfuse.textfiles import composed, keyed_lines


@dataclass(frozen=True)
class Corrections:
    excluded: set[str] = field(default_factory=set)
    words: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Corrections":
        corrections, faults = cls(), []
        for number, id_, rest in keyed_lines(path):
            if id_.startswith("#"):
                continue
            match rest.split():
                case ["exclude", *_reason]:
                    corrections.excluded.add(id_)
                case ["relabel", word]:
                    corrections.words[id_] = composed(word)
                case _:
                    faults.append(f"{path.name}:{number}  {id_} {rest}")
        if faults:
            raise fault_list(f"{path} cannot be used", faults, "Each line is `ID exclude` or `ID relabel WORD`.")
        return corrections

    def apply(self, found: Iterable[Utterance | Fault]) -> list[Utterance | Fault]:
        return [
            replace(item, word=self.words.get(item.id, item.word)) if isinstance(item, Utterance) else item
            for item in found
            if item.id not in self.excluded
        ]
