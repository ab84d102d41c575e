"""The words that an experiment's models are to know, what they are made of, and the grammar in those words."""

from collections.abc import Collection
from functools import cache, cached_property
from pathlib import Path

from wordfuse.corpus.lexicon import Pronunciations, lexicon_words, read_lexicon, spelled
from wordfuse.corpus.settings import MAX_WORDS
from wordfuse.corpus.splits import Split
from wordfuse.corpus.utterance import word_counts
from wordfuse.errors import InputError
from wordfuse.language.spelling import as_said
from wordfuse.language.word_graph import WordGraph
from wordfuse.recipe.prepared import PreparedCorpus
from wordfuse.recipe.settings import AUTO, Experiment
from wordfuse.textfiles import token

# The words of sentences are spelled in letters if more than that share of what is said has fewer recordings.
WHOLE_WORD_RECORDINGS, RARE_SHARE = 8, 0.02


def grammar_graph(path: Path, lexicon: Path | None) -> WordGraph:
    """In the lexicon's words if there is one, and else in its own."""
    known = lexicon_words(lexicon) if lexicon else None
    return _compiled(path, known, f"They have no pronunciation. Add a line for each to {lexicon}.")


def _compiled(path: Path, known: Collection[str] | None, lacking: str) -> WordGraph:
    from wordfuse.language.compiling import compiled  # slow to import
    from wordfuse.language.grammar import Grammar

    return compiled(Grammar.read(path), known, lacking)


class Vocabulary:
    def __init__(self, experiment: Experiment, corpus: PreparedCorpus) -> None:
        self._settings, self._grammar, self._corpus = experiment.corpus, experiment.grammar, corpus
        self.file = experiment.corpus.lexicon or corpus.lexicon
        self._lexicon = cache(self._read)

    def units_and_lexicon(self, model: str, units: str, split: Split) -> tuple[str, dict[str, Pronunciations]]:
        """What `hmm.units` stands for, and the words that such models of that split know."""
        sentences = self._corpus.has_sentences
        counts = word_counts(self._corpus.main_split(split).train) if sentences else word_counts(split.train)
        wanted = {*counts, *(self.grammar.words if sentences and self.grammar else ())}
        if units == AUTO:
            rare = sum(count for count in counts.values() if count < WHOLE_WORD_RECORDINGS)
            are_few = sentences and (rare > RARE_SHARE * counts.total() or wanted > counts.keys())
            units = "triphones" if self.file or are_few else "words"
        if units != "words" and not (self.file or sentences):
            raise InputError(
                f"{model} needs phone models, and so a lexicon. Give one with --set corpus.lexicon=FILE, or use "
                f"whole words with: --set system.{model}.hmm.units=words"
            )
        lexicon = self._lexicon(units != "words")
        known = lexicon.keys() - split.left_out if self.file and units != "words" else wanted
        return units, {word: ways for word, ways in lexicon.items() if word in known}

    @cached_property
    def grammar(self) -> WordGraph | None:
        """Isolated words are trained and tested without it, and it goes into their export."""
        if not self._grammar:
            return None
        if not self._corpus.has_sentences:
            return _compiled(self._grammar, self._corpus.words, "The corpus has no recordings of them. Add some.")
        lexicon = self._lexicon(True)
        recorded = {phone for word in self._corpus.words for phone in lexicon[word][0]}
        known = [word for word, ways in lexicon.items() if any(map(recorded.issuperset, ways))]
        lacking = f"No recorded word has one of their {'phones' if self.file else 'letters'}. Add recordings of them."
        return _compiled(self._grammar, known, lacking)

    def check_grammar(self) -> None:
        graph, corpus = self.grammar, self._corpus
        if graph and corpus.has_sentences and not any(utterance.word in graph for utterance in corpus.utterances):
            raise InputError(
                f"no transcript is a sentence of {self._grammar}, so nothing could be measured. Train with "
                '--grammar "", and give the grammar to: wordfuse recognize --grammar'
            )

    @cached_property
    def _words(self) -> set[str]:
        """Those of the corpus and, for sentences, those that only the grammar has."""
        words = set(self._corpus.words)
        if self._grammar and self._corpus.has_sentences:
            keys = {part for word in words for part in (as_said(word), *as_said(word).split())}
            words |= {word for word in grammar_graph(self._grammar, self.file).words if as_said(word) not in keys}
        return words

    def _read(self, by_phones: bool) -> dict[str, Pronunciations]:
        """Phone models also know words that have no recordings. Isolated words are taken to be said in one way."""
        settings, sentences = self._settings, self._corpus.has_sentences
        named = set(map(token, settings.vocabulary)) if by_phones else set()
        if not self.file:
            return {word: (spelled(word),) for word in sorted(self._words | named) if by_phones and sentences}
        everything = by_phones and not named and not (sentences and len(lexicon_words(self.file)) > MAX_WORDS)
        lexicon, unwanted = read_lexicon(self.file, self._words | named, everything), {*map(token, settings.leave_out)}
        return {w: ways if sentences else ways[:1] for w, ways in lexicon.items() if w not in unwanted}
