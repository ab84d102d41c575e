"""A corpus as a CSV or TSV list, as people type it or a spreadsheet saves it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from wordfuse.corpus.utterance import Sentence
from wordfuse.errors import InputError, fault_list
from wordfuse.textfiles import read_text

LIST_SUFFIXES = ".csv", ".tsv", ".txt"
SPREADSHEET_SUFFIXES = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers"
_SECONDS = "(in)?(s|sec|secs|seconds)?"
# Each column, with patterns for the headers that it goes by, less their spaces and signs. An earlier pattern wins.
COLUMNS = {
    "path": (r"(audio|wav|sound)|(audio|wav|sound)?(path|file|filename|filepath)", r"relativepath|recording|clip"),
    "word": (r"word", r"label|text|command", r"sentence|transcript|transcription|keyword"),
    "speaker": (r"(speaker|spk|talker)(id|name)?", r"clientid", r"(person|subject|participant|user)(id|name)?"),
    "video": (r"video(path|file)?",),
    "start": (rf"(start|begin)(time)?{_SECONDS}",),
    "end": (rf"(end|stop)(time)?{_SECONDS}",),
    "offset": (rf"offset{_SECONDS}",),
    "duration": (rf"(duration|dur){_SECONDS}",),
    "fold": (r"fold",),
    "split": (r"split", r"subset", r"partition", r"set"),
}
_TRANSCRIPTS = r"text|sentence|transcript|transcription"  # such a column may hold sentences
_OTHER_UNITS = r"(in)?(ms|msec|milliseconds|samples?|frames?)"
_QUOTED = re.compile(r'^\s*"([^"]*)"\s*$')
HEADER_WITHIN = 20  # lines
REMEDY = "The header names the columns path and word, and any of speaker, video, start, end, duration and fold."

Entry = dict[str, str]  # a row's text in each of COLUMNS


def has_header(path: Path, needed: str = "word") -> bool:
    """A file that is not UTF-8 is no fault unless it is a list."""
    return _header(path.read_text("utf-8", errors="replace").split("\n", 50 * HEADER_WITHIN), needed) is not None


def read_list(path: Path, needed: str = "word") -> list[tuple[int, Entry]]:
    """Each row with its line number. The header has a path and the `needed` column, and lines above it are a title."""
    if path.suffix.lower() in SPREADSHEET_SUFFIXES:
        raise InputError(f"{path} is a spreadsheet. Save its sheet as CSV (UTF-8) in the same folder, and give that.")
    lines = read_text(path).split("\n")
    if not (found := _header(lines, needed)):
        raise InputError(f"{path} has no header. {REMEDY}")
    index, delimiter, header = found
    names = _columns(header)
    _check_header(path, header, names)
    names = ["start" if name == "offset" else name for name in names]
    is_transcribed = "word" in names and re.fullmatch(_TRANSCRIPTS, _plain(header[names.index("word")]))
    entries, faults = [], []
    for number, cells in _rows(lines, index + 1, delimiter, names):
        used = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        if any(cells[len(names) :]):
            faults.append(f"{path.name}:{number}  has more fields than the header")
        elif any("\n" in cell or (delimiter == "\t" and "\t" in cell) for cell in used.values()):
            faults.append(f"{path.name}:{number}  has a line break or a tab between quotes")
        elif any(re.fullmatch('"[^"]*', cell) for cell in used.values()):
            faults.append(f"{path.name}:{number}  has a quote that does not end in its field")
        if is_transcribed:
            used["word"] = Sentence(used.get("word", ""))
        entries.append((number, dict.fromkeys(COLUMNS, "") | used))
    if faults:
        remedy = 'Put "quotes" around any field that holds the separator, and take out those that stand alone.'
        raise fault_list(f"{path} cannot be used", faults, remedy)
    return entries


def _header(lines: Sequence[str], needed: str) -> tuple[int, str, list[str]] | None:
    """Its index, the delimiter and its cells."""
    top = [(index, line) for index, line in enumerate(lines[: 50 * HEADER_WITHIN]) if line.strip("\t;, ")]
    for delimiter in "\t;,":
        for index, line in top[:HEADER_WITHIN]:
            with suppress(csv.Error):
                names = _columns(cells := _record([line], delimiter)[0])
                if needed in names and ("path" in names or "video" in names):
                    return index, delimiter, cells
    return None


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header).casefold()


def _columns(header: Sequence[str]) -> list[str | None]:
    names: list[str | None] = [None] * len(header)
    for column, patterns in COLUMNS.items():
        for pattern in patterns:
            if column not in names:
                names = [column if re.fullmatch(pattern, _plain(c)) else n for c, n in zip(header, names, strict=True)]
    return names


def _check_header(path: Path, header: Sequence[str], names: Sequence[str | None]) -> None:
    if twice := [name for name in COLUMNS if names.count(name) > 1]:
        raise InputError(f"{path} has two columns that could be the {twice[0]}. Rename the one that is not.")
    times = "start|begin|end|stop|offset"
    if not {"end", "duration"} & {*names}:
        times += "|dur(ation)?"
    odd = [cell for cell in header if re.fullmatch(f"({times})(time)?{_OTHER_UNITS}", _plain(cell))]
    if "offset" in names and ("start" in names or "duration" not in names):  # some mean a start by it, some an end
        odd.append(header[names.index("offset")])
    if odd:
        raise InputError(f"{path} has the column {odd[0]}. Give times in seconds, as start and end, or rename it.")


def _record(lines: Iterable[str], delimiter: str) -> tuple[list[str], int]:
    """The cells of the first row, and the number of its lines. A stray quote raises `csv.Error`."""
    tidy = (re.sub(f'" +(?={delimiter}|$)', '"', line) + "\n" for line in lines)
    reader = csv.reader(tidy, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True)
    return [cell.strip() for cell in next(reader)], reader.line_num


def _rows(
    lines: Sequence[str], index: int, delimiter: str, names: Sequence[str | None]
) -> Iterator[tuple[int, list[str]]]:
    """A quoted field may go on over several lines, as a spreadsheet saves them, but it may not swallow a row."""
    path_column = names.index("path" if "path" in names else "video")

    def is_row(line: str) -> bool:
        cells = line.split(delimiter)
        return len(cells) > max(path_column, 1) and bool(re.search(r"\w[./\\]\w", cells[path_column]))

    while index < len(lines):
        cells, count = [_QUOTED.sub(r"\1", cell).strip() for cell in lines[index].split(delimiter)], 1
        with suppress(csv.Error):  # the line's quotes are then plain text
            quoted, length = _record((lines[at] for at in range(index, len(lines))), delimiter)
            if sum(map(is_row, lines[index : index + length])) < 2:
                cells, count = quoted, length
        if any(cells):
            yield index + 1, cells
        index += count
