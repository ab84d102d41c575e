"""Finding a corpus's files."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from wordfuse.errors import InputError
from wordfuse.media.containers import opened_file, picture_of, sound_of

# A file with one of these suffixes claims to be a recording. How it is decoded never depends on them.
AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".m4a", ".aac", ".wma", ".amr"),
    *(".aif", ".aiff", ".aifc", ".sph", ".caf", ".au", ".w64", ".rf64", ".raw"),
)
VIDEO_SUFFIXES = (".mpg", ".mpeg", ".mp4", ".mov", ".mkv", ".webm", ".avi", ".m4v", ".3gp", ".mts", ".m2ts", ".wmv")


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


def find_recordings(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files below `folder` that are sound or video, and those that are passed over."""
    recordings: list[Path] = []
    others: list[Path] = []
    for path in find_files(folder):
        (recordings if is_recording(path) else others).append(path)
    return recordings, others


def is_recording(path: Path) -> bool:
    """One whose suffix says so counts even when it is damaged, so that reading it names the fault."""
    if path.suffix.lower() in AUDIO_SUFFIXES + VIDEO_SUFFIXES:
        return True
    if not path.is_file():
        return False
    with suppress(InputError), opened_file(path, "a recording") as container:
        # FFmpeg takes some other data for a bare stream, so a frame of sound or two of video must decode.
        stream, needed = (sound_of(container), 1) if container.streams.audio else (picture_of(container), 2)
        return stream is not None and len(list(islice(container.decode(stream), needed))) == needed
    return False


def recordings_under(corpus: Path, name: str) -> list[Path]:
    """The recordings among `files_under`."""
    return [path for path in files_under(corpus, name) if is_recording(path)]


def files_under(corpus: Path, name: str, suffixes: Collection[str] | None = None) -> list[Path]:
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
    if os.path.isfile(recording) and has_picture(recording):
        return recording
    stem = os.path.splitext(recording)[0]
    names = (stem + spelling for suffix in VIDEO_SUFFIXES for spelling in (suffix, suffix.upper()))
    return next((Path(name) for name in names if os.path.isfile(name) and has_picture(Path(name))), None)


def has_sound(recording: Path) -> bool:
    """One that cannot be opened counts as having it, so that reading it names the fault."""
    if recording.suffix.lower() not in AUDIO_SUFFIXES:
        with suppress(InputError, OSError), opened_file(recording, "audio") as container:
            return bool(container.streams.audio)
    return True


def has_picture(recording: Path) -> bool:
    """Cover art is none. A file that is named as sound is not opened, and a damaged one is taken at its suffix."""
    if (suffix := recording.suffix.lower()) not in AUDIO_SUFFIXES:
        with suppress(InputError, OSError), opened_file(recording, "video") as container:
            return picture_of(container) is not None
    return suffix in VIDEO_SUFFIXES


def _fail(error: OSError) -> None:
    raise error
