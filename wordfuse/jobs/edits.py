"""Files that a user changed in a job's folder. None is overwritten without being kept."""

import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from wordfuse.digests import file_digest
from wordfuse.errors import some
from wordfuse.jobs.stamp import Stamp

EVERY_FILE = "*"


def is_text(path: Path | str) -> bool:
    with open(path, "rb", buffering=0) as file:
        return b"\0" not in (file.read(1024) or b"")


def is_edited(folder: Path, stamp: Stamp, name: str) -> bool:
    """Of a file that the stamp lists, and that is still there."""
    if name in stamp.digests:
        return file_digest(folder / name) != stamp.digests[name]
    return (folder / name).stat().st_size != stamp.files[name]


def edited_files(folder: Path, stamp: Stamp, successor: Path | None) -> Iterator[str]:
    """Text files with something in them that would be lost. One that was only cut short has nothing."""
    for name in stamp.files:
        if (folder / name).is_file() and is_edited(folder, stamp, name) and is_text(folder / name):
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

    def is_edit(name: str) -> bool:
        if not (path := folder / name).is_file() or not (editable == EVERY_FILE or is_text(path)):
            return False
        if name in old.files and name not in old.digests and path.stat().st_mtime <= old.ended:
            return False
        return file_digest(path) not in (old.digests.get(name), new.digests.get(name))

    def stays(name: str) -> bool:
        if editable != EVERY_FILE:
            return name == editable and (folder / name).is_file() and old.digests.get(name) == new.digests.get(name)
        if name in old.digests:
            return old.digests[name] == new.digests.get(name)
        return old.files.get(name) == new.files.get(name) and (not (folder / name).exists() or is_edit(name))

    taken = [name for name in {**old.files, **new.files} if not stays(name)]
    if editable == EVERY_FILE and old.files.keys().isdisjoint(new.files):  # what the user added belongs to the old
        found = {str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file()}
        taken += sorted(found - set(taken))
    return taken, list(filter(is_edit, taken))
