"""Opening a file with FFmpeg, by its content alone."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import SEEK_END, RawIOBase
from typing import Any

from wordfuse.errors import InputError

# These have no index, and their timestamps may jump or start again, as where two recordings were joined.
BROADCAST = "mpeg", "mpegts"
_STATE_LENGTH = "mov", "flv", "mxf"
UNKNOWN_LENGTH = 0x7F000000  # programs that stream a file put a size above this in its header, or 0
WHOLE = 0.97  # of its stated size, a file is taken for whole; some programs miscount their headers
SHORTFALL = 0.2  # seconds by which a whole file may stop before its stated length
RESTART = 0.5  # seconds by which timestamps go back where they start again
LONGEST_BROADCAST_GAP = 10.0  # seconds; FFmpeg too takes a longer one for a join


@contextmanager
def opened(source: RawIOBase, name: str, kind: str) -> Iterator[Any]:
    """The container. Any error of FFmpeg's while it is open says that `name` cannot be read as `kind`."""
    try:
        import av  # slow to import, and plain WAV files do without it
    except ImportError as error:
        raise InputError(f"{name} cannot be read as {kind} without PyAV. Install it with: pip install av") from error
    head, size = source.read(8) or b"", source.seek(0, SEEK_END)
    source.seek(0)
    if head.startswith(b"RIFF") and size / WHOLE < int.from_bytes(head[4:], "little") < UNKNOWN_LENGTH:
        raise cut_short(name)  # FFmpeg would take the length of a WAV or AVI file from what is left of it
    # With no protocol allowed, a playlist or a concat script can reach neither other files nor the network.
    options = {"protocol_whitelist": "none"}
    try:
        with av.open(source, "r", container_options=options, metadata_errors="replace") as container:
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{name} cannot be read as {kind} ({error.strerror})") from error


@contextmanager
def opened_file(path: str | os.PathLike[str], kind: str) -> Iterator[Any]:
    # By its descriptor, since FFmpeg would guess a format from its name.
    with open(os.open(path, os.O_RDONLY), "rb", buffering=0) as file, opened(file, os.fspath(path), kind) as container:
        yield container


def cut_short(name: str) -> InputError:
    return InputError(f"{name} is cut short: its header promises more than it holds")


def whole_packets(container: Any, name: str) -> Iterator[Any]:
    """Those of all streams. A file that ends before its stated length is refused when that shows."""
    reached = 0.0
    units = {stream.index: float(stream.time_base or 0) for stream in container.streams}  # fractions are slow
    for packet in container.demux():
        reached = max(reached, ((packet.pts or 0) + (packet.duration or 0)) * units.get(packet.stream.index, 0))
        yield packet
    if reached < stated_seconds(container) - SHORTFALL:
        raise cut_short(name)


def sound_of(container: Any) -> Any:
    """The stream of sound that a player plays, or None."""
    return _default(container.streams.audio)


def picture_of(container: Any) -> Any:
    """The stream of video that a player shows, or None. Cover art and photographs are not video."""
    if container.format.name.endswith("_pipe"):  # FFmpeg's readers of JPEG, PNG and their like
        return None
    return _default(s for s in container.streams.video if not s.disposition & s.disposition.attached_pic)


def _default(streams: Iterable[Any]) -> Any:
    """The first that is marked as the default, or else the first."""
    return max(streams, key=lambda stream: bool(stream.disposition & stream.disposition.default), default=None)


def origin_of(container: Any) -> float:
    """The timestamp, in seconds, that a player shows as 0: that of the first sound or picture."""
    streams = [stream for stream in (sound_of(container), picture_of(container)) if stream is not None]
    return min((float(s.start_time * s.time_base) for s in streams if s.start_time is not None), default=0.0)


def is_join(container: Any, jump: float) -> bool:
    """Whether timestamps that jump by so many seconds start afresh. If not, a jump ahead is a gap."""
    return jump < -RESTART or (jump > LONGEST_BROADCAST_GAP and container.format.name in BROADCAST)


def stated_seconds(container: Any) -> float:
    """The length in the header, or 0. For other formats and for unfinished files, FFmpeg's figure is a guess."""
    name = container.format.name
    is_stated = container.streams[0].duration is None if name.startswith("matroska") else name.startswith(_STATE_LENGTH)
    return (container.duration or 0) / 1e6 if is_stated else 0.0
