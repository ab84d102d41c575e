"""Text files: Kaldi's `key value` tables, tab-separated tables and JSON."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from wordfuse.errors import InputError, fault_list

_QUOTED = re.compile(r'["\t\r\n]')
_FORMULA = re.compile(r"'*(?:[=@+]|-(?!(?:[\d.]+(?:e[-+]\d+)?|inf)?$))")  # but not a negative number


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line} is not UTF-8 text. Save the file as UTF-8.") from error


def composed(name: str) -> str:
    """One spelling for names that look alike: macOS stores Hangul and accents decomposed."""
    return unicodedata.normalize("NFC", name)


def isolated(name: str) -> str:
    """A name in a right-to-left script, kept from drawing what stands beside it into its direction."""
    return f"\u2068{name}\u2069" if any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in name) else name


def token(name: str) -> str:
    """A name as Kaldi's tables can hold it."""
    return "_".join(composed(name).split())


def as_name(text: str) -> str:
    """A file's name as settings can give it."""
    return re.sub(r"[^\w.+-]+|^\W", "_", composed(text))


def keyed_lines(path: Path) -> Iterator[tuple[int, str, str]]:
    """The line number, the first field and the rest of each line that is not blank."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if fields := line.strip().split(maxsplit=1):
            yield number, composed(fields[0]), "".join(fields[1:])


def read_keyed(path: Path, allow_empty: bool = False) -> dict[str, str]:
    """A Kaldi table such as `text` or `wav.scp`."""
    table: dict[str, str] = {}
    faults = []
    for number, key, value in keyed_lines(path):
        if key in table:
            faults.append(f"{path.name}:{number}  {key} is listed twice")
        elif not value and not allow_empty:
            faults.append(f"{path.name}:{number}  nothing follows {key}")
        table[key] = value
    if faults:
        raise fault_list(f"{path} cannot be read", faults, "Give each id one line: the id, a space, and its value.")
    return table


def write_keyed(path: Path, table: Mapping[str, object]) -> None:
    """Sorted by code point, which is the order of `LC_ALL=C sort` on UTF-8."""
    write_text(path, "".join(f"{key} {table[key]}".rstrip() + "\n" for key in sorted(table)))


def read_tsv(path: Path) -> tuple[list[str], list[list[str]]]:
    """The header and the rows, all as text."""
    text = read_text(path)
    header, *rows = [row for row in csv.reader(io.StringIO(text), delimiter="\t") if row] or [[]]
    if "'" in text:
        rows = [[cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in row] for row in rows]
    return header, rows


def write_tsv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_text(path, tsv_text([header, *rows]))


def tsv_text(rows: Iterable[Sequence[object]]) -> str:
    return "".join("\t".join(map(tsv_cell, map(str, row))) + "\n" for row in rows)


def tsv_cell(text: str) -> str:
    """One that a spreadsheet would run as a formula gets a `'` before it, which `read_tsv` takes off."""
    text = f"'{text}" if _FORMULA.match(text) else text
    return '"{}"'.format(text.replace('"', '""')) if _QUOTED.search(text) else text


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def write_text(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
