"""A user's own corpus, as a Kaldi data dir, a list, or folders."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.archive import split_location
from wordfuse.corpus.datadir import path_root, read_label, read_scp
from wordfuse.corpus.files import find_recordings
from wordfuse.corpus.layouts.folders import from_folders
from wordfuse.corpus.layouts.listed import choose_lists, from_lists, lists_in, names_any
from wordfuse.corpus.layouts.lists import LIST_SUFFIXES, SPREADSHEET_SUFFIXES
from wordfuse.corpus.layouts.microphones import microphone_folders
from wordfuse.corpus.layouts.reading import CURRENT_READING, Reading
from wordfuse.corpus.layouts.roles import are_sides, side_of
from wordfuse.corpus.tables import DataDir, as_clip, is_data_dir
from wordfuse.corpus.utterance import NOBODY, Clip, Fault, Found, Sentence, Utterance, utterances_in
from wordfuse.errors import InputError, some

_SHELL_WORD = r"""(?<=')[^']+(?=')|(?<=")[^"]+(?=")|[^\s'"|<>]+"""


def is_list(corpus: Path) -> bool:
    return corpus.is_file() and corpus.suffix.lower() in LIST_SUFFIXES + SPREADSHEET_SUFFIXES


def find_utterances(corpus: Path, reading: Reading | None = None) -> list[Utterance | Fault]:
    reading = reading or CURRENT_READING.get() or Reading()
    if is_list(corpus):
        return from_lists([corpus], reading)
    if (tables := _tables(corpus)) and is_data_dir(tables[0]):
        return _from_tables(tables, reading)
    recordings, others = find_recordings(corpus)
    # A table that names none of the recordings is something else, such as another program's results.
    if not tables or (recordings and not any(names_any(path, recordings) for path in tables)):
        return from_folders(corpus, recordings, others, reading)
    found = from_lists(tables, reading)
    names, listed = some([str(path.relative_to(corpus)) for path in tables]), set(map(os.path.abspath, _files(found)))
    unlisted = [path for path in recordings if os.path.abspath(path) not in listed]
    if len(found) < len(unlisted) and len({path.parent for path in unlisted}) > 1:
        raise InputError(
            f"{names} names only {len(found):,} of the {len(recordings):,} recordings in {corpus}. To use those alone, "
            "give the list as --corpus. To read the folders instead, move it out of them."
        )
    reading.notes.append(f"the recordings are read from {names}")
    reading.pass_over("as not listed there", unlisted, corpus)
    reading.pass_over("as neither sound nor video", [path for path in others if path not in tables], corpus)
    return found


def listed_files(corpus: Path) -> list[str]:
    """The files that a list or data dir points to, wherever they are. Its faults are for stage 1 to name."""
    if folders := microphone_folders(corpus):
        return [path for folder in folders.values() for path in listed_files(folder)]
    with suppress(InputError, ValueError):
        if tables := [corpus] if is_list(corpus) else _tables(corpus):
            return list(filter(os.path.isfile, _files(_from_tables(tables, Reading()))))
    return []


def locate(entry: str, folder: Path) -> str:
    """An entry of a data dir's `.scp` table, usable from anywhere.

    Relative paths start where Kaldi would have been run: in the data dir, or a folder above it.
    """
    if not (piped := entry.endswith("|")) and os.path.isabs(entry):
        return entry
    names = re.findall(_SHELL_WORD, entry) if piped else [split_location(entry)[0]]
    relative = [name for name in names if not os.path.isabs(name)]
    root = next((root for root in (folder, *folder.parents) if any(os.path.isfile(root / n) for n in relative)), folder)
    if not piped:
        return str(root / entry)
    return entry if re.match("cd '?/", entry) else f"cd {shlex.quote(str(root))} && {entry}"


def located_features(scp: Path) -> dict[str, str]:
    return {id_: locate(entry, scp.parent) for id_, entry in read_scp(scp).items()}


def _tables(folder: Path) -> list[Path]:
    """The data dirs or the lists that describe a folder: in it, in its lone top folder, or in `train/` and `test/`."""
    if is_data_dir(folder):
        return [folder]
    if lists := lists_in(folder):
        return choose_lists(lists)
    inner = [path for path in sorted(folder.glob("[!.]*/")) if path.name != "__MACOSX"]
    if len(inner) == 1 and not inner[0].is_symlink():
        return _tables(inner[0])
    sets = [path for path in inner if side_of(path.name)]
    if not are_sides([path.name for path in sets]):
        return []
    if all(map(is_data_dir, sets)):
        return sets
    by_set = [lists_in(path) for path in sets]
    return [path for lists in by_set for path in choose_lists(lists)] if all(by_set) else []


def _from_tables(tables: Sequence[Path], reading: Reading) -> list[Utterance | Fault]:
    if not is_data_dir(tables[0]):
        return from_lists(tables, reading)
    found = {folder: _from_data_dir(folder, reading) for folder in tables}
    sides = [side_of(folder.name) for folder in tables for _ in found[folder]]
    return reading.with_sides([item for folder in tables for item in found[folder]], sides)


def _files(found: Found) -> list[str]:
    files: list[str] = []
    for utterance in utterances_in(found):
        for clip in filter(None, [utterance.audio, utterance.video]):
            if clip.piped:
                words = shlex.split(clip.path)  # these begin with: cd FOLDER
                files += [os.path.join(words[1], word) for word in words]
            else:
                files += [clip.path, split_location(clip.path)[0]]
        if utterance.features:
            files.append(split_location(utterance.features)[0])
    return list(dict.fromkeys(files))


def _from_data_dir(folder: Path, reading: Reading) -> list[Utterance | Fault]:
    def placed(clip: Clip | None) -> Clip | None:
        return clip and as_clip(locate(f"{clip.path} |" if clip.piped else clip.path, folder), clip.start, clip.end)

    if not (data := DataDir(folder)).tables.get("text"):
        raise InputError(f"{folder} has no `text`. Give it one, with an id and its words on each line.")
    reading.labels += filter(None, read_label(folder).split("; "))
    # Kaldi's way to say that the speakers are unknown is to make each utterance its own.
    if named := any(speaker not in (id_, NOBODY) for id_, speaker in data.tables.get("utt2spk", {}).items()):
        reading.speakers_from = "utt2spk"

    def usable(u: Utterance) -> Utterance:
        speaker, features = u.speaker if named else NOBODY, u.features and locate(u.features, folder)
        audio, video = placed(u.audio), placed(u.video)
        return replace(u, speaker=speaker, word=Sentence(u.word), audio=audio, video=video, features=features)

    return [item if isinstance(item, Fault) else usable(item) for item in data.utterances(path_root(folder / "text"))]
