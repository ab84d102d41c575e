"""An exported recogniser's folder: `recognizer.json`, `models/<name>/`, `rejection/` and perhaps `fusion/`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, ValidationError

from wordfuse.corpus.settings import MAX_MICROPHONES, Microphone
from wordfuse.errors import InputError
from wordfuse.settings import Name, Settings
from wordfuse.textfiles import read_text, write_json

FILE, GRAMMAR = "recognizer.json", "grammar.json"
FORMAT_VERSION = 1
WINDOW_SECONDS, WINDOW_MARGIN = (1.2, 5.0), 0.6


def window_seconds(durations: Sequence[float]) -> float:
    """That hold nearly any of those utterances."""
    return round(float(np.clip(np.quantile(durations, 0.98) + WINDOW_MARGIN, *WINDOW_SECONDS)), 2)


def shortest_seconds(durations: Sequence[float]) -> float:
    """That nearly all of those utterances last."""
    return float(np.floor(100 * np.quantile(durations, 0.02, method="lower")) / 100)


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
    shortest_seconds: float = Field(default=0, ge=0, le=60)  # a shorter clip is cut tighter than the training clips

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, self.model_dump())

    @classmethod
    def load(cls, folder: Path) -> "Manifest":
        if not (path := folder / FILE).is_file():
            if (folder / "export" / FILE).is_file():
                raise InputError(f"{folder} has no {FILE}. Did you mean {folder / 'export'}?")
            raise InputError(f"{folder} has no {FILE}. Name the export/ folder that stage 11 wrote.")
        try:
            fields = json.loads(read_text(path))
            if fields["version"] != FORMAT_VERSION:
                raise InputError(f"{path} has format version {fields['version']}. Upgrade wordfuse.")
            return cls(**fields)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}:{error.lineno} is damaged: {error.msg}. Mend it, or rerun stage 11 without it."
            ) from error
        except (ValidationError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged. Copy it again, or delete it and rerun stage 11.") from error
