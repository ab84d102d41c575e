"""A corpus as a CSV or TSV list, as people type it or a spreadsheet saves it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from wordfuse.errors import InputError, fault_list
from wordfuse.textfiles import read_text

LIST_SUFFIXES = ".csv", ".tsv", ".txt"
# Each column, with a pattern for the headers that it goes by, less their spaces and signs.
COLUMNS = {
    "path": r"(audio|wav|sound)|(audio|wav|sound)?(path|file|filename|filepath)",
    "word": r"word|label|text|command",
    "speaker": r"(speaker|spk|talker)(id|name)?",
    "video": r"video(path|file)?",
    "start": r"(start|begin)(time)?(s|sec|secs|seconds)?",
    "end": r"(end|stop)(time)?(s|sec|secs|seconds)?",
    "fold": r"fold",
}
OTHER_UNITS = r"(start|begin|end|stop)(time)?(ms|msec|milliseconds|samples?|frames?)|offset"
HEADER_WITHIN = 20  # lines
REMEDY = "The header names the columns path and word, and any of speaker, video, start, end and fold."


def read_list(path: Path) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number, and its text in each known column. Lines above the header are a title."""
    text = read_text(path)
    for delimiter in "\t;,":
        rows = _rows(text, delimiter)
        for _, (_, header) in zip(range(HEADER_WITHIN), rows, strict=False):
            names = [_column(cell) for cell in header]
            if "word" in names and ("path" in names or "video" in names):
                if odd := [cell for cell in header if re.fullmatch(OTHER_UNITS, _plain(cell))]:
                    raise InputError(f"{path} has the column {odd[0]}. Give times in seconds, as start and end.")
                return _entries(path, names, rows)
    raise InputError(f"{path} has no header. {REMEDY}")


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} of the list cannot be read ({error}). Check its quotes.") from error


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header).casefold()


def _column(header: str) -> str:
    return next((column for column, pattern in COLUMNS.items() if re.fullmatch(pattern, _plain(header))), "")


def _entries(path: Path, names: list[str], rows: Iterator[tuple[int, list[str]]]) -> list[tuple[int, dict[str, str]]]:
    if twice := [name for name in COLUMNS if names.count(name) > 1]:
        raise InputError(f"{path} has two columns that could be the {twice[0]}. Rename the one that is not.")
    entries, faults = [], []
    for number, cells in rows:
        if any(cells[len(names) :]):
            faults.append(f"{path.name}:{number}  has more fields than the header")
        elif any("\n" in cell for name, cell in zip(names, cells, strict=False) if name):
            faults.append(f"{path.name}:{number}  ends a quote that began on an earlier line")
        entries.append((number, dict.fromkeys(COLUMNS, "") | dict(zip(names, cells, strict=False))))
    if faults:
        raise fault_list(f"{path} cannot be used", faults, 'Put "quotes" around any field that holds the separator.')
    return entries
