"""Short hashes, by which stamps tell whether something changed."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

from wordfuse.settings import Settings

LENGTH = 20


def digest(value: Any) -> str:
    """Of bytes, or of anything made of JSON's types, paths and settings."""
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True, default=_plain).encode()
    return hashlib.sha256(data).hexdigest()[:LENGTH]


def file_digest(path: Path | str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:LENGTH]


def listing_digest(folder: Path, files: Iterable[Path | str]) -> str:
    """Changes when a file is added, removed or written."""

    def state(path: Path | str) -> tuple[int, int, int] | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        # Copying with -p or unpacking an archive keeps the modification time, but not the change time.
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    return digest([(str(path).removeprefix(str(folder)), state(path)) for path in files])


def _plain(value: Any) -> Any:
    if isinstance(value, Settings):
        return value.model_dump(mode="json")
    if isinstance(value, Path):
        return str(value)
    if is_dataclass(value):  # the order of its dictionaries counts
        return [(name, [*part.items()] if isinstance(part, dict) else part) for name, part in vars(value).items()]
    raise TypeError(f"{type(value)} has no digest")
