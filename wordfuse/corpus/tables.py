"""A data dir's tables as they are written, and what is wrong with each utterance's entries."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Literal

from wordfuse.corpus.utterance import Clip, Fault, Utterance
from wordfuse.errors import InputError
from wordfuse.textfiles import composed, keyed_lines, read_keyed

FORMAT_VERSION = 1
# Tables by what their keys are, beside any utt2*, reco2* and spk2*.
SEGMENTS = "segments", "video_segments"
OF_UTTERANCES = "text", *SEGMENTS, "feats.scp", "utt2spk"
OF_RECORDINGS = "wav.scp", "video.scp"
_READ = *OF_UTTERANCES, *OF_RECORDINGS, "utt2fold", "utt2dur"
_OTHERS = r"vad\.scp|cmvn\.scp|missing|(utt|reco|spk)2(?!utt$)\w+"  # `missing` says why some have no lip images

Tables = dict[str, dict[str, str]]


class DataDir:
    def __init__(self, folder: Path, all_tables: bool = False) -> None:
        if (folder / "format").is_file() and read_keyed(folder / "format").get("version") != str(FORMAT_VERSION):
            raise InputError(f"{folder}/format names a version that this wordfuse does not read. Upgrade wordfuse.")
        self.tables: Tables = {}  # in their own order
        self.repeats: list[str] = []  # lines that say again what an earlier one said
        self._faults: dict[str, str] = {}  # by the key of the line
        for name in sorted(os.listdir(folder)) if is_data_dir(folder) else ():
            if name in _READ or (all_tables and re.fullmatch(_OTHERS, name)):
                self._read(folder / name)
        if not ids_of(self.tables):
            raise InputError(f"{folder} is not a data dir: it needs a wav.scp, video.scp or feats.scp with utterances.")

    def utterances(self, root: Path) -> Iterator[Utterance | Fault]:
        """By sorted id, with relative paths starting in `root`. Without `text` or `utt2spk` those fields are empty."""
        tables: Tables = {name: self.tables.get(name, {}) for name in _READ}
        sounds, films, features = (rooted(tables[name], root) for name in (*OF_RECORDINGS, "feats.scp"))
        words, speakers, folds, durations = (tables[name] for name in ("text", "utt2spk", "utt2fold", "utt2dur"))
        needed = [name for name in ("segments", "wav.scp", "text", "utt2spk") if tables[name]]
        for id_ in sorted(ids_of(self.tables)):
            recording = composed(line.split()[0]) if (line := tables["segments"].get(id_)) else id_
            cause = self._faults.get(id_) or self._faults.get(recording)
            for name in needed:
                if (key := recording if name == "wav.scp" else id_) not in tables[name]:
                    cause = cause or f"{name} lacks {key}"
            if cause:
                yield Fault(id_, cause)
                continue
            audio = _clip(id_, sounds, tables["segments"])
            video = _clip(id_, films, tables["video_segments"] or tables["segments"])
            speaker, word = composed(speakers.get(id_, "")), " ".join(composed(words.get(id_, "")).split())
            seconds = float(durations[id_]) if id_ in durations else None
            yield Utterance(id_, speaker, word, audio, video, features.get(id_), int(folds.get(id_, 0)), seconds)

    def _read(self, path: Path) -> None:
        table, (is_sound, fault) = self.tables.setdefault(path.name, {}), _VALUES.get(path.name, (bool, "is empty"))
        for number, key, value in keyed_lines(path):
            if table.get(key) == value:
                self.repeats.append(f"{path.name}:{number} repeats an earlier line")
            elif table.setdefault(key, value) != value:
                self._faults.setdefault(key, f"{path.name}:{number}  {key} is listed twice")
            elif not is_sound(value):
                self._faults.setdefault(key, f"{path.name}:{number}  {key} {fault}")


def is_data_dir(folder: Path) -> bool:
    return any((folder / name).is_file() for name in (*OF_RECORDINGS, "feats.scp"))


def ids_of(tables: Tables) -> set[str]:
    names = OF_UTTERANCES if "segments" in tables else (*OF_UTTERANCES, *OF_RECORDINGS)
    return set().union(*(tables.get(name, ()) for name in names))


def key_of(name: str, tables: Tables) -> Literal["utterance", "recording", "speaker"]:
    """What a table's keys name. A recording that no segments cut is an utterance."""
    if name == "cmvn.scp" or name.startswith("spk2"):
        return "speaker"
    is_cut = "segments" in tables or (name == "video.scp" and "video_segments" in tables)
    return "recording" if is_cut and (name in OF_RECORDINGS or name.startswith("reco2")) else "utterance"


def by_speaker(utt2spk: Mapping[str, str]) -> dict[str, str]:
    """The table `spk2utt`."""
    ids = defaultdict(list)
    for id_, speaker in sorted(utt2spk.items()):
        ids[speaker].append(id_)
    return {speaker: " ".join(said) for speaker, said in ids.items()}


def rooted(scp: dict[str, str], root: Path) -> dict[str, str]:
    if root == Path():
        return scp
    return {key: value if value.endswith("|") else os.path.join(root, value) for key, value in scp.items()}


def as_clip(source: str, start: float = 0.0, end: float | None = None) -> Clip:
    """From an entry of `wav.scp`."""
    return Clip(source.removesuffix("|").rstrip(), start, end, piped=source.endswith("|"))


def parse_segment(line: str) -> tuple[str, float, float | None] | None:
    """The recording, start and end that follow an utterance's id in `segments`; None if they are not that."""
    recording, start, end, *extra = [*composed(line).split(), "", "", ""]
    to_the_end = end.startswith("-") and _is_time(end[1:])
    if any(extra) or not _is_time(start) or not (to_the_end or (_is_time(end) and float(end) > float(start))):
        return None
    return recording, float(start), None if to_the_end else float(end)


def _clip(id_: str, recordings: Mapping[str, str], segments: Mapping[str, str]) -> Clip | None:
    segment = parse_segment(segments.get(id_, "")) if segments else (id_, 0.0, None)
    return as_clip(recordings[segment[0]], *segment[1:]) if segment and segment[0] in recordings else None


def _is_time(text: str) -> bool:
    try:
        return 0 <= float(text) < math.inf
    except ValueError:
        return False


# How to tell a sound value in each table, and what to say of another.
_VALUES: dict[str, tuple[Callable[[str], object], str]] = {
    "text": (bool, "has no word"),
    "utt2fold": (str.isdecimal, "has no fold's number"),
    "utt2dur": (_is_time, "has no duration"),
    **dict.fromkeys(SEGMENTS, (parse_segment, "has no recording, start and later end in seconds")),
}
