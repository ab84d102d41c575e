"""Importers: one Python file per corpus, in `local/`."""

import runpy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from wordfuse.corpus.utterance import Fault, Utterance
from wordfuse.errors import InputError
from wordfuse.textfiles import composed


@dataclass(frozen=True)
class Importer:
    """What such a file defines."""

    prepare: Callable[[Path, Path], Iterable[Utterance | Fault]]  # the corpus, and a folder for converted files
    generate: Callable[[Path], None] | None  # fills a folder with a corpus
    source: str  # SOURCE: where to get the corpus, and how it is laid out
    label: str  # LABEL: what readers of any result must be told

    @classmethod
    def load(cls, path: Path) -> "Importer":
        names: Mapping[str, object] = runpy.run_path(str(path))
        prepare, generate = names.get("prepare"), names.get("generate")
        if not callable(prepare):
            raise InputError(f"{path} has no function prepare(corpus, converted).")
        source, label = (str(names.get(name, "")) for name in ("SOURCE", "LABEL"))
        return cls(prepare, generate if callable(generate) else None, source, label)

    def utterances(self, corpus: Path, converted: Path) -> list[Utterance | Fault]:
        """With every name as one token, the only kind that Kaldi's tables can hold."""
        return [
            replace(item, id=_token(item.id), speaker=_token(item.speaker), word=_token(item.word))
            if isinstance(item, Utterance)
            else replace(item, id=_token(item.id))
            for item in self.prepare(corpus, converted)
        ]


def _token(name: str) -> str:
    return "_".join(composed(name).split())
