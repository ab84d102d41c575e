"""A work directory that has passed stage 10, and whether another was tested on the same sound."""

import filecmp
import json
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from wordfuse.corpus.datadir import read_people
from wordfuse.errors import InputError
from wordfuse.media.audio import resample
from wordfuse.simulate.room import Room
from wordfuse.textfiles import read_keyed, read_text, read_tsv

ABOUT, ABOUT_VERSION = "about.json", 1
ABSENT = "-"  # in `utt2hash`, for a recording without sound or without video
OPENED = 50  # of a condition's files. Its `mixing.tsv` speaks for the rest.
ALIKE = 0.99  # the least correlation of one recording at two sample rates


class Finished:
    def __init__(self, name: str, work: Path) -> None:
        self.name, self.results, self.data, clean = name, work / "results", work / "data", work / "data" / "clean"
        if not (table := self.results / "accuracy.tsv").is_file():
            raise InputError(f"{work} has no results/accuracy.tsv. Name work directories that have passed stage 10.")
        header, lines = read_tsv(table)
        rows = [dict(zip(header, line, strict=False)) for line in lines]
        if not rows or not all({"system", "condition", "snr"} <= row.keys() for row in rows):
            raise InputError(f"{table} is damaged. Run stage 10 again.")
        self.systems = list(dict.fromkeys(row["system"] for row in rows))
        self.levels = {row["condition"]: f"{row['snr']} dB" if row["snr"] else "clean" for row in rows}
        try:
            about = json.loads(read_text(path := self.results / ABOUT))
            if about["version"] != ABOUT_VERSION:
                raise ValueError("another version")
            self.caveats, self.settings = [*filter(None, about["caveats"].split("; "))], about["test_audio"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged, or from a later wordfuse. Run stage 10 again.") from error
        ids = read_keyed(self.results / "hyp" / self.systems[0] / "clean.txt", allow_empty=True)
        self.tested = {utterance.id: utterance for utterance in read_people(clean) if utterance.id in ids}
        self.digests = read_keyed(clean / "utt2hash")
        # The folders of an earlier run's room may still be there, so the results say whether this run had one.
        self.room = Room.load(self.data / "room") if (self.results / "accuracy_by_position.tsv").is_file() else None
        self.has_microphones = bool(self.room) or (clean / "utt2mics").is_file()

    def decisions(self, system: str, condition: str, ids: Sequence[str]) -> pd.DataFrame:
        hypotheses = read_keyed(self.results / "hyp" / system / f"{condition}.txt", allow_empty=True)
        return pd.DataFrame({"hypothesis": pd.Categorical([hypotheses.get(id_, "") for id_ in ids])})

    def same_recording(self, other: "Finished", id_: str) -> bool:
        """In its sound and its video, as far as both have them."""
        streams = zip(self.digests[id_].split(), other.digests[id_].split(), strict=True)
        sound, video = (None if ABSENT in pair else pair[0] == pair[1] for pair in streams)
        if sound is False and (mine := self.tested[id_].audio) and (theirs := other.tested[id_].audio):
            sound = _same_sound(mine.path, theirs.path)  # a digest also depends on the rate
        return {sound, video} - {None} == {True}

    def same_condition(self, other: "Finished", condition: str, ids: Sequence[str]) -> bool | None:
        """For recordings that are the same. None if one has no audio of this condition to judge by."""
        if self.room or other.room:
            if not (self.room and other.room and np.array_equal(self.room.responses, other.room.responses)):
                return False
        elif condition == "clean" and not (self.tested[ids[0]].audio and other.tested[ids[0]].audio):
            return True
        tables = [experiment.data / condition / "mixing.tsv" for experiment in (self, other)]
        if all(map(Path.is_file, tables)) and tables[0].read_bytes() != tables[1].read_bytes():
            first, second = ({row[0]: row for row in read_tsv(table)[1]} for table in tables)
            if any(first.get(id_) != second.get(id_) for id_ in ids):
                return False
        try:
            pairs = zip(self._some_files(condition, ids), other._some_files(condition, ids), strict=True)
            return all(filecmp.cmp(*pair, shallow=False) for pair in pairs)
        except (FileNotFoundError, IndexError):
            return None

    def _some_files(self, condition: str, ids: Sequence[str]) -> list[Path]:
        """The table is sorted, and searching it is many times quicker than reading all of its entries."""
        folder = self.data / condition / "mic1" if self.has_microphones else self.data / condition
        lines = read_text(folder / "wav.scp").split("\n")[:-1]
        found = (lines[bisect_left(lines, f"{id_} ")] for id_ in ids[:: -(-len(ids) // OPENED)])
        return [self.data.parent / line.partition(" ")[2] for line in found]


def _same_sound(*paths: str) -> bool:
    if not all(Path(path).is_file() for path in paths):
        return False
    (low, low_rate), (high, high_rate) = sorted(map(soundfile.read, paths), key=lambda sound: sound[1])
    if low_rate == high_rate:
        return np.array_equal(low, high)
    lowered = resample(high, high_rate, low_rate)
    length = min(len(low), len(lowered))
    return bool(low[:length] @ lowered[:length] > ALIKE * np.linalg.norm(low) * np.linalg.norm(lowered))
