"""What an export listens for: its own words or sentences, or those of another grammar."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self

from wordfuse.errors import InputError
from wordfuse.language.word_graph import WordGraph
from wordfuse.models.decoder import Language
from wordfuse.models.settings import GRAPH, SearchSettings
from wordfuse.recognizer.export import GRAMMAR

if TYPE_CHECKING:
    from wordfuse.language.grammar import Grammar

PACKAGES = "hassil", "kaldialign"


@dataclass(frozen=True)
class Listening:
    languages: Mapping[str, Language] = field(default_factory=dict)  # for each model, if sentences are searched for
    words: WordGraph | None = None  # of a grammar that only names some of the isolated words
    grammar: "Grammar | None" = None  # that gives them their meanings

    @classmethod
    def load(cls, export: Path, models: Collection[str], known: Collection[str], file: Path | None) -> Self:
        """`file` is the other grammar."""
        graphs = {name: export / "models" / name / GRAPH for name in models}
        own = {name: Language.load(folder) for name, folder in graphs.items() if folder.is_dir()}
        has_grammar = bool(file) or (export / GRAMMAR).is_file()
        if (own or has_grammar) and not all(map(find_spec, PACKAGES)):
            raise InputError(f"sentences need more than the small install. Run: pip install {' '.join(PACKAGES)}")
        if not has_grammar:
            return cls(own)
        from wordfuse.language.compiling import compiled  # slow to import
        from wordfuse.language.grammar import Grammar

        grammar = Grammar.read(file) if file else Grammar.load(export / GRAMMAR)
        if own and not file:
            return cls(own, None, grammar)
        graph = compiled(grammar, known, f"The export knows only the words in {export}/models/*/model.json.")
        if graph.has_only_words and not own:
            return cls({}, graph, grammar)
        settings = {name: own[name].settings if name in own else SearchSettings() for name in models}
        return cls({name: Language(graph, settings[name]) for name in models}, None, grammar)

    @property
    def graph(self) -> WordGraph | None:
        return next((language.graph for language in self.languages.values()), self.words)
