"""What a report is made from. The plan fills this in, so it imports nothing heavy."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wordfuse.decisions.settings import RejectionSettings

TALK = "talk"  # among the conditions of `System.verdicts`: excerpts of speech that holds no command


@dataclass(frozen=True)
class Condition:
    name: str
    noise: str | None  # None for clean speech
    snr: float


@dataclass(frozen=True)
class System:
    scores: Mapping[str, Sequence[Path]]  # for each condition, each tested fold's score table
    verdicts: Mapping[str, Mapping[str, Sequence[Path]]]  # likewise, for each method of rejection
    streams: Sequence[str]  # those that it fuses
    seen: Sequence[str]  # the noises that it learned from
    is_microphone: bool  # one of several
    deaf: bool  # it rests on features of the user's that are the same in every condition


@dataclass(frozen=True)
class Reported:
    title: str
    data: Path
    folds: Sequence[str]  # those that were tested
    conditions: Sequence[Condition]
    systems: Mapping[str, System]
    exported: str | None  # the system that stage 11 exports, if any
    settings: Mapping[str, str]
    rejection: RejectionSettings
    room: Path | None
    audio: Mapping[str, Path]  # each condition's data dir
    mouths: Path | None  # a data dir of mouth images
    # Of the first fold, to be pictured.
    discrete_model: Path | None
    lip_model: Path | None
    lip_pictures: Path | None
