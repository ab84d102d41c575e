"""Finding a corpus's files."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".m4a", ".aif", ".aiff", ".sph")
VIDEO_SUFFIXES = (".mpg", ".mpeg", ".mp4", ".mov", ".mkv", ".webm", ".avi", ".m4v")


def find_files(folder: Path, suffixes: Collection[str] | None = None) -> Iterator[Path]:
    """The files below `folder` in a fixed order, without hidden ones and what macOS adds to archives.

    Links are followed, and a folder that several lead to is read once.
    """
    seen = set()
    for parent, folders, names in os.walk(folder, onerror=_fail, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "__MACOSX")
        for name in sorted(names):
            if not name.startswith(".") and (suffixes is None or os.path.splitext(name)[1].lower() in suffixes):
                yield Path(parent, name)


def files_under(corpus: Path, name: str, suffixes: Collection[str]) -> list[Path]:
    """The files within folders called `name`, or all of them if there are none such."""
    files = list(find_files(corpus, suffixes))
    return [path for path in files if name in path.relative_to(corpus).parts[:-1]] or files


def by_folder(files: Iterable[Path]) -> dict[Path, list[Path]]:
    folders: dict[Path, list[Path]] = {}
    for path in files:
        folders.setdefault(path.parent, []).append(path)
    return folders


def _fail(error: OSError) -> None:
    raise error
