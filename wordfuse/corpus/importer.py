"""Importers: one Python file per corpus, in `local/`."""

from collections.abc import Callable, Iterable
from contextvars import copy_context
from dataclasses import dataclass, replace
from pathlib import Path

from wordfuse.corpus.microphones import check_same_lists, join_files, microphone_folders, on_microphone
from wordfuse.corpus.reading import CURRENT_READING, Reading
from wordfuse.corpus.utterance import Fault, Utterance
from wordfuse.plugins import blaming, load_plugin
from wordfuse.textfiles import token


@dataclass(frozen=True)
class Importer:
    """What such a file defines."""

    path: Path
    prepare: Callable[[Path, Path], Iterable[Utterance | Fault]]  # of the corpus, and a folder for converted files
    generate: Callable[[Path], None] | None  # fills a folder with a corpus
    source: str  # SOURCE: where to get the corpus, and how it is laid out
    label: str  # LABEL: what readers of any result must be told

    @classmethod
    def load(cls, path: Path) -> "Importer":
        plugin = load_plugin(path, "prepare(corpus, converted)")
        source, label = (str(getattr(plugin, name, "")) for name in ("SOURCE", "LABEL"))
        return cls(path, plugin.prepare, getattr(plugin, "generate", None), source, label)

    def utterances(self, corpus: Path, converted: Path, reading: Reading | None = None) -> list[Utterance | Fault]:
        """A corpus that is one folder for each microphone is imported from each, and joined."""
        if not (folders := microphone_folders(corpus)):
            return join_files(self._tokenised(corpus, converted, reading))
        lists = {folder: self._tokenised(folder, converted, reading) for folder in folders.values()}
        if all((folder / "wav.scp").is_file() for folder in lists):
            check_same_lists(lists)
        numbered = zip(folders, lists.values(), strict=True)
        return join_files([on_microphone(item, number) for number, found in numbered for item in found])

    def _tokenised(self, corpus: Path, converted: Path, reading: Reading | None) -> list[Utterance | Fault]:
        def prepared() -> list[Utterance | Fault]:
            CURRENT_READING.set(reading)
            return list(map(tokenised, self.prepare(corpus, converted)))

        with blaming(self.path):
            return copy_context().run(prepared)


def tokenised(item: Utterance | Fault) -> Utterance | Fault:
    """With every name as one token, the only kind that Kaldi's tables can hold."""
    if isinstance(item, Fault):
        return replace(item, id=token(item.id))
    return replace(item, id=token(item.id), speaker=token(item.speaker), word=token(item.word))
