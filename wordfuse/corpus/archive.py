"""Kaldi archives. This is the only module that imports kaldiio.

kaldiio's general readers unpickle `PKL` entries, which runs code from the file, so entries go straight
to its matrix and vector readers.
"""

import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

import numpy as np
from kaldiio import matio

from wordfuse.arrays import Array
from wordfuse.errors import InputError
from wordfuse.textfiles import composed

_ONE_BYTE = 5  # Kaldi's kOneByteAuto
_ONE_BYTE_INTEGERS = 6  # Kaldi's kOneByteUnsignedInteger, which is lossless for 8-bit images
_RANGE = re.compile(r"\[(\d+:\d+|:)(?:,(\d+:\d+|:))?\]$")  # of rows, and of columns
_ROWS_OVERSHOOT = 3  # as Kaldi allows, since segments' times are rounded


class ArchiveWriter(AbstractContextManager["ArchiveWriter"]):
    """Writes float matrices, int32 vectors and uint8 matrices, and keeps each one's `path:offset`."""

    def __init__(self, path: Path, compress: bool = False) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.locations: dict[str, str] = {}
        self._path, self._method = path, _ONE_BYTE if compress else None
        self._file = path.open("wb", 1 << 20)

    def write(self, key: str, values: Array) -> str:
        self._file.write(f"{key} ".encode())
        self.locations[key] = f"{self._path}:{self._file.tell()}"
        if values.dtype == np.uint8:
            matio.write_array(self._file, values.astype(np.float32), compression_method=_ONE_BYTE_INTEGERS)
        else:
            matio.write_array(self._file, values, compression_method=self._method)
        return self.locations[key]

    def __exit__(self, *_exception: object) -> None:
        self._file.close()


class Features(Mapping[str, Array]):
    """The matrices of a `feats.scp`, each read when it is asked for. All must be equally wide."""

    def __init__(self, locations: Mapping[str, str]) -> None:
        self._locations = locations
        self._width = 0

    def __getitem__(self, key: str) -> Array:
        frames = read_features(self._locations[key])
        self._width = self._width or frames.shape[1]
        if frames.shape[1] != self._width:
            raise InputError(f"{key} has {frames.shape[1]} features a frame, and other utterances {self._width}.")
        return frames

    def __contains__(self, key: object) -> bool:
        return key in self._locations

    def __iter__(self) -> Iterator[str]:
        return iter(self._locations)

    def __len__(self) -> int:
        return len(self._locations)


def split_location(location: str) -> tuple[str, int]:
    """`path:offset`, or a path alone for a file that holds one matrix. A range may follow either."""
    whole = _RANGE.sub("", location) if location.endswith("]") else location
    path, colon, offset = whole.rpartition(":")
    return (path, int(offset)) if colon and offset.isdecimal() else (whole, 0)


class OpenFiles(dict[str, BinaryIO]):
    """Keeps the last archive open for `read_entry`, since entries mostly follow each other."""

    def __missing__(self, path: str) -> BinaryIO:
        self.close()
        return self.setdefault(path, open(path, "rb", 1 << 16))

    def close(self) -> None:
        while self:
            self.popitem()[1].close()


def read_entry(location: str, files: OpenFiles | None = None) -> Array:
    path, offset = split_location(location)
    with nullcontext(files[path]) if files is not None else open(path, "rb") as file:
        file.seek(offset)
        values = _read_values(file, location)
    return _part(values, match, location) if location.endswith("]") and (match := _RANGE.search(location)) else values


def _part(values: Array, ranges: re.Match[str], location: str) -> Array:
    cuts = []
    for axis, (span, overshoot) in enumerate(zip(ranges.groups(":"), (_ROWS_OVERSHOOT, 0), strict=True)):
        size = values.shape[axis] if axis < values.ndim else 0
        first, last = (0, size - 1) if span == ":" else map(int, span.split(":"))
        if span != ":" and not (first <= last < size + overshoot and first < size):
            shape = " × ".join(map(str, values.shape))
            raise InputError(f"{location} has a range outside its {shape} values. Count from 0, and include the last.")
        cuts.append(slice(first, last + 1))
    return np.ascontiguousarray(values[tuple(cuts[: values.ndim])])


def read_archive(path: Path) -> Iterator[tuple[str, Array]]:
    with path.open("rb") as file:
        try:
            while key := (matio.read_token(file) or "").strip():
                yield composed(key), _read_values(file, f"{path}:{file.tell()}")
        except UnicodeDecodeError as error:
            raise InputError(f"{path} is not a Kaldi archive.") from error


def _read_values(file: BinaryIO, location: str) -> Array:
    head = file.read(3)
    file.seek(-len(head), 1)
    try:
        if head == b"\0B\4":
            return matio.read_int32vector(file)
        if head.startswith(b"\0B"):
            return matio.read_matrix_or_vector(file)
        if re.match(rb"\s*[\[\d-]", head):
            return matio.read_ascii_mat(file)
    except (AssertionError, ValueError, RuntimeError, MemoryError, struct.error) as error:
        raise InputError(f"{location} is cut short or damaged. Make the archive again.") from error
    raise InputError(f"{location} is not a Kaldi matrix or vector, so it was not read. Make the archive again.")


def read_features(location: str, files: OpenFiles | None = None) -> Array:
    """A (frames, dim) float32 matrix of finite values."""
    values = read_entry(location, files)
    if values.ndim != 2 or not values.size:
        raise InputError(f"{location} is not a matrix with a row for each frame")
    if not np.isfinite(values).all():
        raise InputError(f"{location} holds NaN or infinite values")
    return values.astype(np.float32, copy=False)
