"""Files that a user changed in a job's folder. None is overwritten without being kept."""

import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from wordfuse.digests import file_digest
from wordfuse.errors import some
from wordfuse.experiment.stamp import Stamp

EVERY_FILE = "*"
_NOT_TEXT = ".wav", ".ark", ".npz", ".onnx", ".png", ".mkv", ".mat", ".safetensors"


def may_be_edited(name: str, editable: str | None) -> bool:
    return editable == EVERY_FILE or not name.endswith(_NOT_TEXT)


def is_edited(folder: Path, stamp: Stamp, name: str) -> bool:
    """Of a file that the stamp lists, and that is still there."""
    if name in stamp.digests:
        return file_digest(folder / name) != stamp.digests[name]
    return (folder / name).stat().st_size != stamp.files[name]


def edited_files(folder: Path, stamp: Stamp, successor: Path | None) -> Iterator[str]:
    """Text files with something in them that would be lost. One that was only cut short has nothing."""
    for name in stamp.files:
        if may_be_edited(name, None) and (folder / name).is_file() and is_edited(folder, stamp, name):
            new = successor / name if successor else None
            if not (new and new.is_file() and new.read_bytes().startswith((folder / name).read_bytes())):
                yield name


def keep(folder: Path, names: list[str]) -> list[str]:
    """Copies them beside the folder, and returns what to tell the user."""
    kept = folder.with_name(f"{folder.name}.edited")
    for name in names:
        versions = (kept / (f"{name}.~{number}~" if number > 1 else name) for number in count(1))
        target = next(path for path in versions if not path.exists())
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, target)
    return [f"your edits of {some(names)} in {folder.name}/ gave way, and are kept in {kept.name}/"] if names else []


def changes_to_take(folder: Path, old: Stamp, new: Stamp, editable: str) -> tuple[list[str], list[str]]:
    """Of a folder that users may edit: the files to replace or remove, and which of those they did edit.

    What the job writes as it did before stays as the user left it, changed or deleted.
    """

    def as_before(name: str) -> bool:
        if name in old.digests:
            return old.digests[name] == new.digests.get(name)
        return editable == EVERY_FILE and old.files.get(name) == new.files.get(name)

    def stays(name: str) -> bool:
        return as_before(name) and (editable == EVERY_FILE or (name == editable and (folder / name).is_file()))

    def holds_an_edit(name: str) -> bool:
        if not (may_be_edited(name, editable) and (folder / name).is_file()):
            return False
        found = file_digest(folder / name)
        if name in old.files and name not in old.digests:
            return found != new.digests.get(name) and (folder / name).stat().st_mtime > old.ended
        return found not in (old.digests.get(name), new.digests.get(name))

    taken = [name for name in {**old.files, **new.files} if not stays(name)]
    return taken, list(filter(holds_an_edit, taken))
