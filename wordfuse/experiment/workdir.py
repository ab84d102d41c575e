"""The work directory: what it remembers between runs, its lock, and which jobs in it are up to date."""

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from wordfuse.corpus.datadir import WORKDIR_MARKER
from wordfuse.errors import InputError
from wordfuse.experiment.edits import EVERY_FILE
from wordfuse.experiment.job import Job
from wordfuse.experiment.stamp import Stamp
from wordfuse.textfiles import read_text, write_json

FORMAT_VERSION = 1
OWN_FOLDERS = ("corpus", "data", "downloads", "exp", "export", "feats", "log", "results")


@dataclass(frozen=True)
class Memory:
    """`workdir.json`: what a resumed run need not be told again. Paths are absolute."""

    workdir: str = ""  # where it was, so that paths into it can follow it
    recipe: str = ""
    corpus: str = ""
    noise_dir: str = ""
    rir_dir: str = ""
    config: str = ""
    assignments: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)  # every setting of the last run
    version: int = FORMAT_VERSION


class Workdir:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamps: dict[str, Stamp | None] = {}
        self._reasons: dict[Job, str | None] = {}

    def recall(self) -> Memory:
        marker = self.path / WORKDIR_MARKER
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"--workdir {self.path} is a file. Name a folder.")
        if not marker.is_file():
            if taken := [name for name in OWN_FOLDERS if (self.path / name).exists()]:
                raise InputError(
                    f"{self.path} is not a wordfuse work directory, and a run would write into its "
                    f"{', '.join(taken)}. Give another --workdir."
                )
            return Memory()
        try:
            memory = Memory(**json.loads(read_text(marker)))
        except (ValueError, TypeError) as error:
            raise InputError(f"{marker} is damaged. Replace its text with {{}}, and give the options again.") from error
        if memory.version != FORMAT_VERSION:
            raise InputError(f"{marker} is from a later wordfuse. Upgrade wordfuse, or give another --workdir.")
        if memory.workdir in ("", str(self.path)):
            return memory
        old, new = (json.dumps(f"{path}/", ensure_ascii=False)[:-1] for path in (memory.workdir, self.path))
        return Memory(**json.loads(read_text(marker).replace(old, new)))

    def remember(self, memory: Memory) -> None:
        aside = self.path / f".{WORKDIR_MARKER}.partial"
        write_json(aside, asdict(memory))
        aside.replace(self.path / WORKDIR_MARKER)

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with (self.path / ".lock").open("a") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise InputError(
                    f"another run is using {self.path}. Wait for it, or give another --workdir."
                ) from error
            os.set_inheritable(file.fileno(), True)  # by sbatch, which may outlive a killed run
            yield

    def stamp(self, job: Job) -> Stamp | None:
        if job.name not in self._stamps:
            self._stamps[job.name] = Stamp.read(self.path / job.name)
        return self._stamps[job.name]

    def why_redo(self, job: Job) -> str | None:
        """None if the job is up to date."""
        if job not in self._reasons:
            self._reasons[job] = self._check(job)
        return self._reasons[job]

    def was_run(self, job: Job) -> None:
        self._stamps.pop(job.name, None)
        self._reasons[job] = None

    def log(self, job: Job) -> Path:
        return self.path / "log" / f"{job.name}.log"

    def _check(self, job: Job) -> str | None:
        if not (stamp := self.stamp(job)):
            return "not made yet"
        if changed := [part for part, value in job.key.items() if stamp.key.get(part) != value]:
            return f"changed: {', '.join(changed)}"
        if job.editable != EVERY_FILE and (damaged := stamp.damaged_file(self.path / job.name, job.editable)):
            return f"{damaged} was changed or removed"
        return None
