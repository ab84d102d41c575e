"""An exported recogniser's folder: `recognizer.json`, `models/<name>/`, `rejection/` and perhaps `fusion/`."""

import json
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from wordfuse.corpus.settings import MAX_MICROPHONES, Microphone
from wordfuse.errors import InputError
from wordfuse.settings import Name, Settings
from wordfuse.textfiles import read_text, write_json

FILE = "recognizer.json"
FORMAT_VERSION = 1


class Stream(Settings):
    model: Name  # its folder in `models/`
    microphone: Microphone


class Manifest(Settings):
    version: Literal[1] = 1
    system: str
    label: str  # what users must be told, such as that it was trained on synthetic speech
    streams: tuple[Stream, ...] = Field(min_length=1)
    microphones: int = Field(ge=1, le=MAX_MICROPHONES)  # that its corpus had
    threshold: float = Field(ge=0, le=1)  # an answer is accepted if its confidence is above this
    window_seconds: float = Field(gt=0, le=60)  # holds any of the words, for finding them in a long recording

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, self.model_dump())

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        if not (path := folder / FILE).is_file():
            hint = f"Did you mean {folder / 'export'}?" if (folder / "export" / FILE).is_file() else ""
            raise InputError(f"{folder} has no {FILE}. {hint or 'Name the export/ folder that stage 11 wrote.'}")
        try:
            fields = json.loads(read_text(path))
            if fields["version"] != FORMAT_VERSION:
                raise InputError(f"{path} has format version {fields['version']}. Upgrade wordfuse.")
            return cls(**fields)
        except (ValidationError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged. Copy it again, or delete it and rerun stage 11.") from error
