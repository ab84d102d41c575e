"""Writing a job's folder: aside first, then into place, with a stamp that says what it holds and came from."""

import os
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from wordfuse.digests import file_digest
from wordfuse.jobs import edits
from wordfuse.jobs.stamp import FILE as STAMP
from wordfuse.jobs.stamp import Stamp


@dataclass
class Output:
    """A task writes into `folder`; when it returns, those files move to `final`."""

    folder: Path
    final: Path
    notes: list[str] = field(default_factory=list)
    started: float = field(default_factory=time.time)
    cpu_started: float = field(default_factory=time.process_time)

    def published(self, path: str) -> str:
        """The path by which readers will find a file."""
        aside = f"{self.folder}/"
        return f"{self.final}/{path.removeprefix(aside)}" if path.startswith(aside) else path

    def note(self, *texts: str) -> None:
        """Tell the user, on the terminal and in the report."""
        for text in texts:
            print(f"note: {text}")
            self.notes.append(text)


@contextmanager
def writing(final: Path, key: Mapping[str, str], editable: str | None = None) -> Iterator[Output]:
    """Only files that an earlier stamp lists are deleted: other jobs' folders and users' files stay."""
    output = Output(final.with_name(f".{final.name}.partial"), final)
    shutil.rmtree(output.folder, ignore_errors=True)
    output.folder.mkdir(parents=True)
    try:
        yield output
        stamp = _stamp(output, key, editable)
        if editable and (old := Stamp.read(final)):
            _update(output, old, stamp, editable)
        else:
            _replace(output, stamp)
    finally:
        shutil.rmtree(output.folder, ignore_errors=True)


def remove_output(folder: Path, successor: Path | None = None) -> list[str]:
    """Returns what to tell the user about their edits there."""
    if not (stamp := Stamp.read(folder)):
        return []
    notes = edits.keep(folder, list(edits.edited_files(folder, stamp, successor)))
    _remove(folder, [*stamp.files, STAMP])
    return notes


def _remove(folder: Path, names: list[str]) -> None:
    """With the folders that this leaves empty."""
    for name in names:
        (folder / name).unlink(missing_ok=True)
    parents = {parent for name in {os.path.dirname(name) for name in names} for parent in Path(name, "_").parents}
    for parent in sorted(parents, reverse=True):
        path = folder / parent
        if path.is_dir() and not path.is_symlink() and not any(path.iterdir()) and not path.samefile("."):
            path.rmdir()


def _stamp(output: Output, key: Mapping[str, str], editable: str | None) -> Stamp:
    aside, every = output.folder, editable == edits.EVERY_FILE
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(aside) for name in names]
    files = {path.removeprefix(f"{aside}/"): os.stat(path).st_size for path in sorted(paths)}
    digests = {name: file_digest(aside / name) for name in files if every or edits.is_text(f"{aside}/{name}")}
    cpu_seconds = time.process_time() - output.cpu_started
    return Stamp(key, files, output.notes, output.started, time.time(), cpu_seconds, digests)


def _replace(output: Output, stamp: Stamp) -> None:
    aside, final = output.folder, output.final
    output.note(*remove_output(final, aside))
    stamp.write(aside)
    if not final.exists():
        aside.rename(final)
        return
    # The stamp goes first: until its last file has followed, it shows the folder to be incomplete.
    for name in stamp.files:
        (final / name).unlink(missing_ok=True)
    _move(output, [STAMP, *stamp.files])


def _update(output: Output, old: Stamp, new: Stamp, editable: str) -> None:
    """File by file, around the user's edits. The stamp goes last: until then, the old one is out of date."""
    taken, edited = edits.changes_to_take(output.final, old, new, editable)
    output.note(*edits.keep(output.final, edited))
    new.write(output.folder)
    _remove(output.final, [name for name in taken if name not in new.files])
    _move(output, [*(name for name in taken if name in new.files), STAMP])


def _move(output: Output, names: Iterable[str]) -> None:
    for name in names:
        (output.final / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(output.folder / name, output.final / name)
