"""The utterances of a list, and the lists that lie in a corpus's folder."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from wordfuse.corpus.files import film_of
from wordfuse.corpus.layouts.ids import with_distinct_ids
from wordfuse.corpus.layouts.lists import LIST_SUFFIXES, Entry, has_header, read_list
from wordfuse.corpus.layouts.reading import Reading
from wordfuse.corpus.layouts.roles import are_sides, side_of
from wordfuse.corpus.names import name_key
from wordfuse.corpus.utterance import NOBODY, Clip, Fault, Sentence, Utterance
from wordfuse.errors import InputError, some
from wordfuse.textfiles import composed

SAMPLED_ROWS = 20
COMMAND_SHARE, COMMAND_TAKES = 0.8, 3
ROUNDING = 0.02  # seconds by which a start and a duration may miss the end
_NUMBER = re.compile(r"(?:(?:(\d{1,9}):)?(\d{1,9}):)?(-?(?:\d{1,15}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d\d?)?)")


def lists_in(folder: Path, needed: str = "word") -> list[Path]:
    """The files right in `folder` whose header has a path and the `needed` column."""
    files = (path for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() in LIST_SUFFIXES and path.is_file())
    return [path for path in files if has_header(path, needed)]


def names_any(listing: Path, recordings: Sequence[Path]) -> bool:
    """By their names alone, so that a list whose folders or suffixes are wrong is still read, and its faults shown."""
    stems = {composed(path.stem) for path in recordings}
    return any(composed(Path(_name(entry)).stem) in stems for _, entry in read_list(listing))


def choose_lists(lists: Sequence[Path]) -> list[Path]:
    """The only one, or those of a split, without others such as Common Voice's `validated.tsv` that overlap them."""
    if len(lists) == 1:
        return list(lists)
    sides = {side for path in lists if (side := side_of(path.stem))}
    by_side = [[path for path in lists if side_of(path.stem) == side] for side in sides]
    # DeepSpeech has train-all.csv beside train.csv.
    chosen = [path for group in by_side for path in [p for p in group if p.stem.isalpha()] or group]
    if not chosen or (len(by_side) == 1 and not all(side_of(path.stem) or "validated" in path.stem for path in lists)):
        raise InputError(
            f"{lists[0].parent} has several lists: {some([path.name for path in lists])}. Give one of them as "
            "--corpus, or call them train, dev and test."
        )
    return sorted(chosen)


def from_lists(lists: Sequence[Path], reading: Reading) -> list[Utterance | Fault]:
    """Several lists are the sets of a split, by their names or their folders'."""
    tables = {path: read_list(path) for path in lists}
    entries = [entry for rows in tables.values() for _, entry in rows]
    if named := any(entry["speaker"] for entry in entries):
        reading.speakers_from = f"the speaker column of {lists[0].name}"
    kind = Sentence if _are_sentences([entry["word"] for entry in entries], reading) else str
    for entry in entries:
        entry["word"] = kind(entry["word"])
    has_folds = any(entry["fold"] for entry in entries)
    has_split = are_sides({entry["split"] for entry in entries})
    top = os.path.commonpath([path.parent for path in lists])
    found, sides = [], []
    for path, rows in tables.items():
        folders = _base_folders(path, [entry for _, entry in rows])
        below = os.path.relpath(path.parent, top)
        for (number, entry), folder in zip(rows, folders, strict=True):
            item = _utterance(entry, folder, f"{path.name}:{number}", named)
            place = os.path.normpath(os.path.join(below, _name(entry)))
            if isinstance(item, Fault):
                place = f"{place} {' '.join(entry.values())}"
            elif (clip := item.clip) and clip.end is not None:
                place = f"{place} {clip.start:.6f} {clip.end:.6f}"
            found.append((item, place))
            side = side_of(entry["split"]) if has_split else side_of(path.stem) or side_of(path.parent.name)
            sides.append(None if has_folds else side)
    return reading.with_sides(with_distinct_ids(found), sides)


def _are_sentences(labels: Sequence[str], reading: Reading) -> bool:
    """A column of transcripts holds commands if they keep coming back."""
    if reading.sentences != "auto" or not any(isinstance(label, Sentence) and label.split()[1:] for label in labels):
        return reading.sentences is True
    repeated = sum(count for count in Counter(map(name_key, labels)).values() if count >= COMMAND_TAKES)
    if repeated >= COMMAND_SHARE * len(labels):
        reading.notes.append(
            "each transcript is taken as one command. For their words, give: --set corpus.sentences=true"
        )
    return repeated < COMMAND_SHARE * len(labels)


def listed_speakers(lists: Sequence[Path]) -> dict[str, str]:
    """By absolute path, from lists that have paths and speakers, and leave the words to the folders."""
    speakers = {}
    for path in choose_lists(lists):
        entries = [entry for _, entry in read_list(path, "speaker") if entry["speaker"]]
        for entry, folder in zip(entries, _base_folders(path, entries), strict=True):
            speakers[os.path.abspath(_beside(folder, entry["path"] or entry["video"]))] = entry["speaker"]
    return speakers


def _base_folders(listing: Path, entries: Sequence[Entry]) -> list[Path]:
    """Where each row's path starts: beside the list or, failing that, in its word's folder or one like clips/."""

    def hits(folders: Sequence[Path]) -> int:
        sample = range(0, len(entries), len(entries) // SAMPLED_ROWS + 1)
        return sum(os.path.isfile(_beside(folders[row], _name(entries[row]))) for row in sample)

    if hits(usual := [listing.parent] * len(entries)):
        return usual
    by_word = [_beside(listing.parent, entry["word"]) for entry in entries]
    in_one = ([folder] * len(entries) for folder in sorted(listing.parent.glob("[!.]*/")))
    return max(chain([usual, by_word], in_one), key=hits)


def _beside(folder: Path, name: str) -> Path:
    """A path from a list, which may have been written on Windows, or in another Unicode form than the disk's."""
    if "\0" in name:
        return folder / name.replace("\0", "?")
    forms = [unicodedata.normalize(form, text) for text in (name, name.replace("\\", "/")) for form in ("NFC", "NFD")]
    return next(filter(os.path.exists, (folder / os.path.expanduser(form) for form in (name, *forms))), folder / name)


def _name(entry: Entry) -> str:
    return (entry["path"] or entry["video"]).replace("\\", "/")


def _utterance(entry: Entry, folder: Path, line: str, needs_speaker: bool) -> Utterance | Fault:
    speaker, stem = entry["speaker"] or NOBODY, Path(_name(entry)).stem
    is_sentence = isinstance(entry["word"], Sentence)
    id_ = f"{speaker}-{stem.removeprefix(f'{speaker}-')}" if is_sentence else f"{speaker}-{entry['word']}-{stem}"
    try:
        start, end, duration, fold = (_number(entry, column) for column in ("start", "end", "duration", "fold"))
        start, fold = start or 0.0, fold or 0.0
        if not entry["word"] or not stem or (needs_speaker and not entry["speaker"]):
            raise InputError("lacks its path, word or speaker")
        end = None if end is None or end < 0 else end
        if start < 0 or (end is not None and end <= start) or duration == 0 or fold % 1 or fold < 0:
            raise InputError("needs a start before its end, and a fold that is a whole number")
        if start or end is not None:
            id_ += f"-{round(1000 * start):07}"
        if duration is not None and duration > 0:
            if end is not None and abs(start + duration - end) > ROUNDING:
                raise InputError("has a duration that is not the time from its start to its end")
            end = end or round(start + duration, 9)
    except InputError as error:
        return Fault(id_, f"{line} {error}")
    audio, video = (Clip(str(_beside(folder, entry[c])), start, end) if entry[c] else None for c in ("path", "video"))
    if audio and not video and (film := film_of(Path(audio.path))):
        video = Clip(str(film), start, end)
    return Utterance(id_, speaker, entry["word"], audio, video, fold=int(fold))


def _number(entry: Entry, column: str) -> float | None:
    """With a decimal point or comma; a time may have its hours and minutes before colons."""
    if not (text := entry[column]):
        return None
    if not (match := _NUMBER.fullmatch(unicodedata.normalize("NFKC", text))):
        raise InputError(f"has {text!r} as its {column}, which is not a number")
    return 3600 * int(match[1] or 0) + 60 * int(match[2] or 0) + float(match[3].replace(",", "."))
