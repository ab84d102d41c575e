"""Telling when two spellings are one word or one speaker."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache

from wordfuse.errors import some
from wordfuse.textfiles import isolated, token

_MEANINGFUL = "#%&*@/\\-'"  # punctuation that makes another word, as in c#, -1 and 'em


@cache
def name_key(name: str) -> str:
    """The same for names that differ only in capitals, Unicode form, a hyphen for a space, or punctuation around."""
    folded = token(unicodedata.normalize("NFKC", name).casefold())
    folded = re.sub("[\u2018\u2019]", "'", "".join(sign for sign in folded if unicodedata.category(sign) != "Cf"))
    around = "".join(sign for sign in folded if unicodedata.category(sign)[0] == "P" and sign not in _MEANINGFUL)
    core = folded.rstrip(around) if re.match(r"\.\d", folded) else folded.strip(around)
    if len(core) > 2 and core[0] == core[-1] == "'":
        core = core[1:-1].strip(around)
    return re.sub(r"(?<=[^\W\d])-(?=[^\W\d])", "_", core) or folded


def unpunctuated(word: str) -> str:
    """A word of a sentence without the punctuation around it; nothing if that is all it has."""
    around = "".join(sign for sign in word if unicodedata.category(sign)[0] == "P" and sign not in _MEANINGFUL)
    return word.strip(around) if word.strip(around + "-'") else ""


def spellings(names: Iterable[str], vocabulary: Collection[str] = (), lexicon: Collection[str] = ()) -> dict[str, str]:
    """One spelling for each name: the vocabulary's, else the lexicon's, else the plainest and commonest.

    Names that the vocabulary itself tells apart stay apart.
    """
    counts = Counter(names)
    sources = [_by_key(source) for source in (vocabulary, lexicon, counts)]
    chosen = {}
    for name in counts:
        choices = next(source[name_key(name)] for source in sources if name_key(name) in source)
        best = min(choices, key=lambda choice: (len(choice), -counts[choice], choice != choice.lower(), choice))
        chosen[name] = name if name in vocabulary else best
    return chosen


def merge_notes(kind: str, chosen: Mapping[str, str]) -> list[str]:
    merged = [f"{isolated(name)} as {isolated(chosen[name])}" for name in sorted(chosen) if name != chosen[name]]
    return [f"other spellings of one {kind} are merged: {some(merged, 20)}"] if merged else []


def _by_key(names: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[name_key(name)].append(name)
    return groups
