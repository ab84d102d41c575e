"""What an importer finds in a corpus, and what a data dir lists."""

from dataclasses import dataclass

UNKNOWN = "<unk>"  # the word of an intruder: it is tested, and never trained on
NOBODY = "unknown"  # the speaker of every recording in a corpus that names none


@dataclass(frozen=True, slots=True)
class Clip:
    """A recording, or the part of it from `start` to `end` in seconds."""

    path: str
    start: float = 0.0
    end: float | None = None
    piped: bool = False  # `path` is a shell command that prints the audio, as `wav.scp` allows
    channel: tuple[int, int] | None = None  # only this one, counted from 0, of a file that must have that many


@dataclass(frozen=True, slots=True)
class Utterance:
    id: str
    speaker: str
    word: str
    audio: Clip | None = None
    video: Clip | None = None
    features: str | None = None  # an archive entry, as in `feats.scp`
    fold: int = 0  # the fold that tests it; 0 if it is only trained on
    duration: float | None = None
    microphones: tuple[Clip | None, ...] = ()  # from an importer, in place of `audio`; None where one is absent
    former_id: str | None = None  # the id that the corpus gives it, if Kaldi's order needed another


@dataclass(frozen=True)
class Fault:
    """Why an utterance cannot be used."""

    id: str
    cause: str
