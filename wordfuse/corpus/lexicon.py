"""Pronunciations: a word and its phones on each line, with what CMUdict, Kaldi, MFA and HTK add to that."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from wordfuse.corpus.settings import MAX_WORDS
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.errors import InputError, some
from wordfuse.textfiles import composed, keyed_lines

_VARIANT = re.compile(r"(.+)\((\d+)\)")  # CMUdict's zero(2)
_OUTPUT = re.compile(r"^\[[^\]]*\]\s+(?=[^\s#])")  # what HTK prints for the word
_DECIMAL = re.compile(r"-?(?:\d+\.\d*|\.\d+)(?:e[-+]?\d+)?|\d+e-\d+", re.IGNORECASE)
MFA_NUMBERS = 4  # the pronunciation's probability, and three about silence

Pronunciations = tuple[tuple[str, ...], ...]  # the likeliest first; of equally likely ones, the first in the file


class Entry(NamedTuple):
    line: int
    word: str
    variant: int
    fields: list[str]  # any numbers, and the phones
    comment: list[str]


def read_lexicon(path: Path, words: Iterable[str], everything: bool = False) -> dict[str, Pronunciations]:
    """Those of each of `words`, or of `everything` in the file. A word may be there in other capitals."""
    wanted = set(words) - {UNKNOWN}
    lexicon = _pronunciations(path, wanted)
    in_any_case = {word.casefold(): word for word in reversed(lexicon)}
    spellings = {word: word if word in lexicon else in_any_case.get(word.casefold(), word) for word in sorted(wanted)}
    if missing := [word for word, spelling in spellings.items() if spelling not in lexicon]:
        raise InputError(
            f"{path} lacks {some(missing, 20)}. Add a line for each, or let states follow each word's duration "
            "with: --set corpus.lexicon="
        )
    if everything and len(lexicon) > MAX_WORDS:
        raise InputError(
            f"phone models recognise every word of their lexicon. {path} has {len(lexicon):,}, and the limit is "
            f"{MAX_WORDS:,}. Keep only the words that you need."
        )
    if everything:
        spellings |= {word: word for word in lexicon.keys() - spellings.values() if word.casefold() != UNKNOWN}
    return {word: lexicon[spellings[word]] for word in sorted(spellings)}


def spelled(word: str) -> tuple[str, ...]:
    """Its letters, which serve as phones where there is no lexicon. A lone letter is said by its longer name."""
    letters = [
        sign for sign in unicodedata.normalize("NFD", word.casefold()) if unicodedata.category(sign)[0] in "LMN"
    ] or [word]
    return tuple(letters) if letters[1:] else (*letters, f"{letters[0]}.")


def lexicon_words(path: Path) -> set[str]:
    return _pronunciations(path, ()).keys() - {UNKNOWN}


def _pronunciations(path: Path, wanted: Collection[str]) -> dict[str, Pronunciations]:
    entries = [
        _entry(line, word, rest, wanted)
        for line, word, rest in keyed_lines(path)
        if word in wanted or not word.startswith(("#", ";;;"))
    ]
    has_column = all(len(entry.fields) > 1 and _is_number(entry.fields[0]) for entry in entries)
    # A first field of 1 is a probability if others have one, unless it is also seen as a phone.
    one_is_a_phone = any("1" in entry.fields[_count_numbers(entry.fields, has_column) + 1 :] for entry in entries)
    has_ones = not one_is_a_phone and any(_DECIMAL.fullmatch(entry.fields[0]) for entry in entries if entry.fields)
    inventory = {field for entry in entries for field in entry.fields}
    ranked = []
    for entry in entries:
        count = _count_numbers(entry.fields, has_column or (has_ones and entry.fields[:1] == ["1"]))
        if not (phones := entry.fields[count:]):
            raise InputError(f"{path}:{entry.line}: {entry.word} has no phones. Put them after it, with spaces.")
        # SAMPA writes # between the words of a phrase.
        if re.search("[-_]", entry.word) and inventory >= set(more := [part for part in entry.comment if part != "#"]):
            phones += more
        ranked.append((-float(entry.fields[0]) if count else -1.0, entry.variant, entry.line, entry.word, phones))
    lexicon: dict[str, Pronunciations] = {}
    for *_, word, phones in sorted(ranked):
        lexicon[word] = tuple(dict.fromkeys([*lexicon.get(word, ()), tuple(phones)]))
    return lexicon


def _entry(line: int, word: str, rest: str, wanted: Collection[str]) -> Entry:
    """Kaldi's disambiguation symbols, such as #1, end the phones as a comment does."""
    parts = _OUTPUT.sub("", composed(rest)).split()
    fields = list(takewhile(lambda part: not part.startswith(("#", ";", "//")), parts))
    numbered = None if word in wanted else _VARIANT.fullmatch(word)
    word, variant = (numbered[1], int(numbered[2])) if numbered else (word, 0)
    return Entry(line, word, variant, fields, parts[len(fields) :])


def _is_number(field: str) -> bool:
    return field in ("0", "1") or bool(_DECIMAL.fullmatch(field))


def _count_numbers(fields: Sequence[str], has_column: bool) -> int:
    """Before the phones. A digit is a vowel in SAMPA, so it is a number only where nothing else can stand."""
    first = fields[:MFA_NUMBERS]
    if fields[MFA_NUMBERS:] and all(map(_is_number, first[:2])) and all(_is_number(f) or f.isdecimal() for f in first):
        return MFA_NUMBERS
    known = 1 if has_column else 0
    return known + len(list(takewhile(_DECIMAL.fullmatch, fields[known:])))
