"""The one form in which templates, a model's words and its answers are compared."""

import re
import unicodedata

KEPT = "()[];'#&@*/\\"  # punctuation that builds a template, or makes another word
_NAMES = re.compile(r"(\{[^{}]*\}|<[^<>]*>)")
_QUOTES = re.compile(r"(?<!\S)'|'(?=(?:\[ *\])*(?!\S))")


def as_said(text: str) -> str:
    """In small letters, with spaces for hyphens and for the signs that nobody hears. Names of lists and rules stay."""

    def heard(sign: str) -> str:
        kind = unicodedata.category(sign)
        return "" if kind == "Cf" else " " if sign == "\xb0" or (kind[0] == "P" and sign not in KEPT + "{}") else sign

    def plain(part: str) -> str:
        return "".join(map(heard, unicodedata.normalize("NFKC", part).lower().replace("\u2019", "'")))

    parts = (part if number % 2 else plain(part) for number, part in enumerate(_NAMES.split(text)))
    return " ".join(_QUOTES.sub("", "".join(parts)).split())
