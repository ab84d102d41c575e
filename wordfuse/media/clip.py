"""A recording, or a part of one."""

from dataclasses import dataclass

MAX_UTTERANCE_SECONDS = 30.0  # a longer one is refused


@dataclass(frozen=True, slots=True)
class Clip:
    """A recording, or the part of it from `start` to `end` in seconds."""

    path: str
    start: float = 0.0
    end: float | None = None
    piped: bool = False  # `path` is a shell command that prints the audio, as `wav.scp` allows
    channel: tuple[int, int] | None = None  # only this one, counted from 0, of a file that must have that many
