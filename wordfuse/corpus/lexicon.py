"""Pronunciations: a word and its phones on each line."""

from collections.abc import Iterable
from pathlib import Path

from wordfuse.corpus.settings import MAX_WORDS
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.errors import InputError, some
from wordfuse.textfiles import composed, keyed_lines


def read_lexicon(path: Path, words: Iterable[str], everything: bool = False) -> dict[str, tuple[str, ...]]:
    """The phones of each of `words`, or of `everything` in the file. Of several pronunciations, the first counts."""
    lexicon: dict[str, tuple[str, ...]] = {}
    for number, word, phones in keyed_lines(path):
        if not phones:
            raise InputError(f"{path}:{number}: {word} has no phones. Put them after the word, with spaces between.")
        lexicon.setdefault(word, tuple(composed(phones).split()))
    wanted = sorted(set(words) - {UNKNOWN})
    if missing := [word for word in wanted if word not in lexicon]:
        raise InputError(
            f"{path} lacks {some(missing, 20)}. Add a line for each, or let states follow each word's duration "
            "with: --set corpus.lexicon="
        )
    if everything and len(lexicon) > MAX_WORDS:
        raise InputError(
            f"phone models recognise every word of their lexicon. {path} has {len(lexicon):,}, and the limit is "
            f"{MAX_WORDS:,}. Keep only the words that you need."
        )
    return {word: lexicon[word] for word in (sorted(lexicon.keys() - {UNKNOWN}) if everything else wanted)}
