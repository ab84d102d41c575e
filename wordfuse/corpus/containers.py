"""Opening a file with FFmpeg, by its content alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from wordfuse.errors import InputError


def nameless(path: str | os.PathLike[str]) -> IO[bytes]:
    """The open file without its name, from which FFmpeg would guess a format."""
    return open(os.open(path, os.O_RDONLY), "rb", buffering=0)


@contextmanager
def opened(source: IO[bytes], name: str, kind: str) -> Iterator[Any]:
    """The container. Any error of FFmpeg's while it is open says that `name` cannot be read as `kind`."""
    try:
        import av  # slow to import, and plain WAV files do without it
    except ImportError as error:
        raise InputError(f"reading {name} needs PyAV. Install it with: pip install av") from error
    # With no protocol allowed, a playlist or a concat script can reach neither other files nor the network.
    options = {"protocol_whitelist": "none"}
    try:
        with av.open(source, "r", container_options=options, metadata_errors="replace") as container:
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{name} cannot be read as {kind} ({error.strerror})") from error


@contextmanager
def opened_file(path: str | os.PathLike[str], kind: str) -> Iterator[Any]:
    with nameless(path) as file, opened(file, os.fspath(path), kind) as container:
        yield container


def picture_of(container: Any) -> Any:
    """The first stream of video, or None. Cover art and photographs are not video."""
    if container.format.name.endswith("_pipe"):  # FFmpeg's readers of JPEG, PNG and their like
        return None
    return next((s for s in container.streams.video if not s.disposition & s.disposition.attached_pic), None)
