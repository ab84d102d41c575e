"""The bytes behind a clip: a file, a command's output or an entry of a Kaldi archive, and the files joined in it."""

import io
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

from wordfuse.errors import InputError
from wordfuse.media.clip import Clip
from wordfuse.media.containers import cut_short

_SCAN_BYTES = 1 << 20
_SIZED = b"RIFF", b"FORM", b".snd"  # how WAV, AIFF and AU begin, before their size
_OGG_HEADER, _OGG_FIRST_PAGE = 27, 2


class _File(io.FileIO):
    """Closes when the last of its parts is gone."""

    def __del__(self) -> None:
        self.close()


@dataclass(frozen=True)
class Part:
    """One whole sound file, within a file that may hold several."""

    name: str
    file: _File
    offset: int
    size: int
    landmarks: list[Any] = field(default_factory=list)  # where decoding can resume; `decoding` keeps them

    def read(self, at: int, count: int) -> bytes:
        return os.pread(self.file.fileno(), max(min(count, self.size - at), 0), self.offset + min(at, self.size))


class Window(io.RawIOBase):
    """A part as a file of its own. A `head` is read in place of its first bytes."""

    def __init__(self, part: Part, head: bytes = b"") -> None:
        self._part, self._head, self._position = part, head, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._part.size)[whence], 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._head[self._position :][: len(buffer)] or self._part.read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def parts_of(clip: Clip) -> list[Part]:
    """A segment's parts are remembered, since its recording has other segments."""
    if clip.piped:
        return (_remembered_output if clip.start else _output)(clip.path)
    entry = re.fullmatch(r"(.+):([0-9]{1,18})", clip.path)  # as in `x.ark:17`, unless a file has that name
    path, offset = (entry[1], int(entry[2])) if entry and not os.path.exists(clip.path) else (clip.path, None)
    if not os.path.isfile(path):
        if os.path.exists(path) and not os.path.isdir(path):
            raise InputError(f"{path} is a pipe or a device. Save its sound in a file first.")
        raise InputError(f"{path} {'is a folder' if os.path.isdir(path) else 'does not exist'}")
    if not clip.start:
        return _stored(clip.path, path, offset)
    status = os.stat(path)
    return _remembered(clip.path, path, offset, (status.st_ino, status.st_size, status.st_ctime_ns))


def _stored(name: str, path: str, offset: int | None, version: tuple[int, ...] = ()) -> list[Part]:
    """`version` is for the cache alone, which must miss a file that has changed."""
    whole = _whole(name, path)
    if offset is None:
        return _split(whole)
    if not (head := whole.read(offset, 8)).startswith(b"RIFF"):
        raise InputError(f"{path} has no WAV file at byte {offset}. Write wav.scp again together with its archive.")
    return [Part(name, whole.file, offset, min(_stated_size(head), whole.size - offset))]


def _output(command: str) -> list[Part]:
    shell = ["bash", "-o", "pipefail", "-c", command]
    with tempfile.TemporaryFile() as output:
        result = subprocess.run(shell, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE, check=False)
        whole = _whole(command, os.dup(output.fileno()))
    if result.returncode:
        cause = " ".join(result.stderr.decode(errors="replace").split())
        raise InputError(f"`{command}` failed with exit code {result.returncode}: {cause}")
    return _split(whole)


_remembered, _remembered_output = lru_cache(64)(_stored), lru_cache(4)(_output)


def _whole(name: str, source: str | int) -> Part:
    return Part(name, file := _File(source), 0, os.fstat(file.fileno()).st_size)


def _split(whole: Part) -> list[Part]:
    """The decoders of these formats stop, or go wrong, where a second file begins."""
    mark = whole.read(0, 4)
    find_joins = _sized_joins if mark in _SIZED else {b"fLaC": _flac_joins, b"OggS": _ogg_joins}.get(mark)
    edges = [0, *(find_joins(whole) if find_joins else ()), whole.size]
    return [Part(whole.name, whole.file, start, end - start) for start, end in pairwise(edges)]


def _stated_size(head: bytes) -> int:
    if head.startswith(b".snd"):
        return max(int.from_bytes(head[4:8]), len(head)) + int.from_bytes(head[8:12])
    return 8 + int.from_bytes(head[4:8], "little" if head.startswith(b"RIFF") else "big")


def _sized_joins(whole: Part) -> Iterator[int]:
    at = 0
    while whole.read(at := at + _stated_size(whole.read(at, 12)), 4) in _SIZED:
        yield at


def _flac_joins(whole: Part) -> Iterator[int]:
    """At the format's mark, followed by the header of a stream's description."""
    for at in range(1, whole.size, _SCAN_BYTES):
        yield from (at + mark.start() for mark in re.finditer(b"fLaC[\0\x80]\0\0\x22", whole.read(at, _SCAN_BYTES + 7)))


def _ogg_joins(whole: Part) -> Iterator[int]:
    """At a first page that follows other pages."""
    at, among_first_pages = 0, True
    while (page := whole.read(at, _OGG_HEADER + 255)).startswith(b"OggS"):
        count = int.from_bytes(page[_OGG_HEADER - 1 : _OGG_HEADER])
        end = at + _OGG_HEADER + count + sum(page[_OGG_HEADER : _OGG_HEADER + count])
        if end > whole.size:
            raise cut_short(whole.name)
        is_first = bool(page[5] & _OGG_FIRST_PAGE)
        if is_first and not among_first_pages:
            yield at
        at, among_first_pages = end, is_first
