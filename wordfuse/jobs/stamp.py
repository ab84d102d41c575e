"""A folder's stamp: what a job made it from, and which files it wrote there."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from wordfuse.textfiles import read_text

FILE = ".stamp.json"
VERSION = 1


@dataclass(frozen=True)
class Stamp:
    key: Mapping[str, str]
    files: Mapping[str, int]  # everything that the job wrote, with its size
    notes: list[str]
    started: float
    ended: float
    cpu_seconds: float
    digests: Mapping[str, str] = field(default_factory=dict)  # of those that a user may edit
    version: int = VERSION

    @classmethod
    def read(cls, folder: Path) -> "Stamp | None":
        try:
            stamp = cls(**json.loads(read_text(folder / FILE)))
        except (OSError, ValueError, TypeError):
            return None
        return stamp if stamp.version == VERSION else None

    def write(self, folder: Path) -> None:
        (folder / FILE).write_text(json.dumps(asdict(self)), encoding="utf-8")

    def damaged_file(self, folder: Path, editable: str | None = None) -> str | None:
        """One that is missing or has another size. The file `editable` may have any size."""
        for name, size in self.files.items():
            try:
                if os.stat(f"{folder}/{name}").st_size != size and name != editable:
                    return name
            except OSError:
                return name
        return None
