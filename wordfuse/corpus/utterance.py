"""What an importer finds in a corpus, and what a data dir lists."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Clip:
    """A recording, or the part of it from `start` to `end` in seconds."""

    path: str
    start: float = 0.0
    end: float | None = None
    piped: bool = False  # `path` is a shell command that prints the audio, as `wav.scp` allows


@dataclass(frozen=True)
class Utterance:
    id: str
    speaker: str
    word: str
    audio: Clip | None = None
    video: Clip | None = None
    features: str | None = None  # an archive entry, as in `feats.scp`
    fold: int = 0  # the fold that tests it; 0 if it is only trained on
    duration: float | None = None


@dataclass(frozen=True)
class Fault:
    """Why an utterance cannot be used."""

    id: str
    cause: str
