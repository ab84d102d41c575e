"""Whether two work directories were tested on the same sound, judged by their files and not by their settings."""

import filecmp
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from wordfuse.corpus.audio import resample
from wordfuse.corpus.datadir import read_scp
from wordfuse.simulate.room import Room
from wordfuse.textfiles import read_keyed, read_tsv

ABSENT = "-"  # in `utt2hash`, for a recording without sound or without video
OPENED = 50  # of a condition's files. Its `mixing.tsv` speaks for the rest.
ALIKE = 0.99  # the least correlation of one recording at two sample rates


class Heard:
    """What one experiment was tested on."""

    def __init__(self, work: Path) -> None:
        self.data = work / "data"
        self.digests = read_keyed(self.data / "clean" / "utt2hash")
        self.sounds = read_scp(scp) if (scp := self.data / "clean" / "wav.scp").is_file() else {}
        # The folders of an earlier run's room may still be there, so the results say whether this run had one.
        self.room = Room.load(self.data / "room") if (work / "results/accuracy_by_position.tsv").is_file() else None
        self.has_microphones = bool(self.room) or (self.data / "clean" / "utt2mics").is_file()

    def same_recording(self, other: "Heard", id_: str) -> bool:
        """In its sound and its video, as far as both have them."""
        streams = zip(self.digests[id_].split(), other.digests[id_].split(), strict=True)
        sound, video = (None if ABSENT in pair else pair[0] == pair[1] for pair in streams)
        if sound is False and id_ in self.sounds and id_ in other.sounds:  # a digest also depends on the rate
            sound = _same_sound(self.sounds[id_], other.sounds[id_])
        return {sound, video} - {None} == {True}

    def same_condition(self, other: "Heard", condition: str, ids: Sequence[str]) -> bool | None:
        """For recordings that are the same. None if one has no audio of this condition to judge by."""
        if self.room and other.room:
            if not np.array_equal(self.room.responses, other.room.responses):
                return False
        elif self.room or other.room:
            return False
        elif condition == "clean" and not (self.sounds and other.sounds):
            return True
        tables = [heard.data / condition / "mixing.tsv" for heard in (self, other)]
        if all(map(Path.is_file, tables)) and tables[0].read_bytes() != tables[1].read_bytes():
            first, second = ({row[0]: row for row in read_tsv(table)[1]} for table in tables)
            if any(first.get(id_) != second.get(id_) for id_ in ids):
                return False
        opened = ids[:: -(-len(ids) // OPENED)]
        try:
            pairs = zip(self._files(condition, opened), other._files(condition, opened), strict=True)
            return all(filecmp.cmp(*pair, shallow=False) for pair in pairs)
        except (FileNotFoundError, KeyError):
            return None

    def _files(self, condition: str, ids: Sequence[str]) -> list[str]:
        folder = self.data / condition
        files = read_scp((folder / "mic1" if self.has_microphones else folder) / "wav.scp")
        return [files[id_] for id_ in ids]


def _same_sound(*paths: str) -> bool:
    if not all(Path(path).is_file() for path in paths):
        return False
    (low, low_rate), (high, high_rate) = sorted(map(soundfile.read, paths), key=lambda sound: sound[1])
    if low_rate == high_rate:
        return np.array_equal(low, high)
    lowered = resample(high, high_rate, low_rate)
    length = min(len(low), len(lowered))
    return bool(low[:length] @ lowered[:length] > ALIKE * np.linalg.norm(low) * np.linalg.norm(lowered))
