"""Writing a job's folder: aside first, then into place, with a stamp that says what it holds and came from."""

import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

from wordfuse.textfiles import read_text

STAMP = ".stamp.json"
STAMP_VERSION = 1


@dataclass(frozen=True)
class Stamp:
    key: Mapping[str, str]
    files: Mapping[str, int]  # everything that the job wrote, with its size
    notes: list[str]
    started: float
    ended: float
    cpu_seconds: float
    version: int = STAMP_VERSION

    @classmethod
    def read(cls, folder: Path) -> "Stamp | None":
        try:
            stamp = cls(**json.loads(read_text(folder / STAMP)))
        except (OSError, ValueError, TypeError):
            return None
        return stamp if stamp.version == STAMP_VERSION else None

    def damaged_file(self, folder: Path) -> str | None:
        for name, size in self.files.items():
            try:
                if os.stat(f"{folder}/{name}").st_size != size:
                    return name
            except OSError:
                return name
        return None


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

    def note(self, text: str) -> None:
        """Tell the user, on the terminal and in the report."""
        print(f"note: {text}")
        self.notes.append(text)


@contextmanager
def writing(final: Path, key: Mapping[str, str]) -> Iterator[Output]:
    """Only files that an earlier stamp lists are deleted: other jobs' folders and users' files stay."""
    output = Output(final.with_name(f".{final.name}.partial"), final)
    shutil.rmtree(output.folder, ignore_errors=True)
    output.folder.mkdir(parents=True)
    try:
        yield output
        _publish(output, key)
    finally:
        shutil.rmtree(output.folder, ignore_errors=True)


def remove_output(folder: Path) -> None:
    if not (stamp := Stamp.read(folder)):
        return
    for name in stamp.files:
        (folder / name).unlink(missing_ok=True)
    (folder / STAMP).unlink()
    parents = {parent for name in {os.path.dirname(name) for name in stamp.files} for parent in Path(name, "_").parents}
    for parent in sorted(parents, reverse=True):
        path = folder / parent
        if path.is_dir() and not path.is_symlink() and not any(path.iterdir()) and not path.samefile("."):
            path.rmdir()


def _publish(output: Output, key: Mapping[str, str]) -> None:
    aside, final = output.folder, output.final
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(aside) for name in names]
    files = {path.removeprefix(f"{aside}/"): os.stat(path).st_size for path in sorted(paths)}
    cpu_seconds = time.process_time() - output.cpu_started
    stamp = Stamp(key, files, output.notes, output.started, time.time(), cpu_seconds)
    (aside / STAMP).write_text(json.dumps(asdict(stamp)), encoding="utf-8")
    remove_output(final)
    if not final.exists():
        aside.rename(final)
        return
    # The stamp goes first: until its last file has followed, it shows the folder to be incomplete.
    for name in files:
        (final / name).unlink(missing_ok=True)
    for name in (STAMP, *files):
        (final / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(aside / name, final / name)
