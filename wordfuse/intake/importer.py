"""Importers: one Python file per corpus, in `local/`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from wordfuse.corpus.layouts.microphones import join_files, join_folders, microphone_folders
from wordfuse.corpus.layouts.reading import CURRENT_READING, Reading
from wordfuse.corpus.utterance import Fault, Sentence, Utterance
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
        sentences = not reading or reading.sentences is not False

        def prepared(folder: Path) -> list[Utterance | Fault]:
            with blaming(self.path):
                return [tokenised(item, sentences) for item in self.prepare(folder, converted)]

        folders, earlier = microphone_folders(corpus), CURRENT_READING.set(reading)
        try:
            return join_folders(folders, prepared) if folders else join_files(prepared(corpus))
        finally:
            CURRENT_READING.reset(earlier)


def tokenised(item: Utterance | Fault, sentences: bool = True) -> Utterance | Fault:
    """With every name as one token, the only kind that Kaldi's tables can hold, and a sentence as one for each word."""
    if isinstance(item, Fault):
        return replace(item, id=token(item.id))
    id_, speaker, word = map(token, names := (item.id, item.speaker, item.word))
    if sentences and isinstance(item.word, Sentence):
        word = " ".join(map(token, item.words))
    return item if (id_, speaker, word) == names else replace(item, id=id_, speaker=speaker, word=word)
