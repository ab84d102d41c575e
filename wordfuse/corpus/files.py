"""Finding a corpus's files."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".wma", ".amr"),
    *(".aif", ".aiff", ".aifc", ".sph", ".caf", ".au", ".w64", ".rf64", ".raw"),
)
VIDEO_SUFFIXES = (".mpg", ".mpeg", ".mp4", ".mov", ".mkv", ".webm", ".avi", ".m4v", ".3gp")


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


def film_of(recording: Path) -> Path | None:
    """The recording itself if it has a picture, or else a video of the same name."""
    stem, ending = os.path.splitext(recording)
    endings = [ending] * (ending.lower() in VIDEO_SUFFIXES) + [e for own in VIDEO_SUFFIXES for e in (own, own.upper())]
    films = map(Path, filter(os.path.isfile, (stem + own for own in endings)))
    return next((film for film in films if _has(film, "video")), None)


def has_sound(film: Path) -> bool:
    return _has(film, "audio")


def _has(film: Path, kind: str) -> bool:
    """A file that cannot be opened counts as having it, so that reading it names the fault."""
    import av  # slow to import, and most corpora never come here

    with suppress(av.FFmpegError), av.open(f"file:{film}") as container:
        return bool(getattr(container.streams, kind))
    return True


def _fail(error: OSError) -> None:
    raise error
