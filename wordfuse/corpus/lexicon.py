"""Pronunciations: a word and its phones on each line."""

from collections.abc import Iterable
from pathlib import Path

from wordfuse.errors import InputError, some
from wordfuse.textfiles import keyed_lines


def read_lexicon(path: Path, words: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """The phones of each of `words`. Where a word has several pronunciations, the first counts."""
    lexicon: dict[str, tuple[str, ...]] = {}
    for number, word, phones in keyed_lines(path):
        if not phones:
            raise InputError(f"{path}:{number}: {word} has no phones. Put them after the word, with spaces between.")
        lexicon.setdefault(word, tuple(phones.split()))
    wanted = sorted(set(words))
    if missing := [word for word in wanted if word not in lexicon]:
        raise InputError(
            f"{path} lacks {some(missing, 20)}. Add a line for each, or let states follow each word's duration "
            "with: --set corpus.lexicon="
        )
    return {word: lexicon[word] for word in wanted}
