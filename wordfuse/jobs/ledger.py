"""Which jobs of a work directory are up to date, and the lock that lets one run use it at a time."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from wordfuse.digests import file_digest
from wordfuse.errors import InputError
from wordfuse.jobs.edits import EVERY_FILE
from wordfuse.jobs.job import Job
from wordfuse.jobs.stamp import Stamp


class Ledger:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamps: dict[str, Stamp | None] = {}
        self._reasons: dict[Job, str | None] = {}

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

    def out_of_date(self, jobs: Iterable[Job]) -> list[Job]:
        return [job for job in jobs if self.why_redo(job)]

    def was_run(self, job: Job) -> None:
        self._stamps.pop(job.name, None)
        self._reasons[job] = None

    @contextmanager
    def watching(self, jobs: Iterable[Job]) -> Iterator[list[str]]:
        """Gives the files of those jobs that something else changed meanwhile, and marks the jobs as out of date."""

        def state(job: Job, stamp: Stamp) -> dict[str, int | str]:
            paths = {name: self.path / job.name / name for name in stamp.files}
            return {
                name: "gone"
                if not path.exists()
                else file_digest(path)
                if name in stamp.digests
                else path.stat().st_mtime_ns
                for name, path in paths.items()
            }

        stamps = {job: stamp for job in jobs if not job.task.editable and (stamp := self.stamp(job))}
        before, changed = {job: state(job, stamp) for job, stamp in stamps.items()}, list[str]()
        yield changed
        for job, stamp in stamps.items():
            if names := [name for name, _ in state(job, stamp).items() - before[job].items()]:
                replace(stamp, key={**stamp.key, "its files": "changed"}).write(self.path / job.name)
                changed += [f"{job.name}/{name}" for name in sorted(names)]

    def log(self, job: Job) -> Path:
        return self.path / "log" / f"{job.name}.log"

    def _check(self, job: Job) -> str | None:
        if not (stamp := self.stamp(job)):
            return "not made yet"
        stamped = {reason: value for reason, value in stamp.key.items() if value}
        if changed := [reason for reason in job.key | stamped if job.key.get(reason) != stamped.get(reason)]:
            return f"changed: {', '.join(changed)}"
        editable = job.task.editable
        if editable != EVERY_FILE and (damaged := stamp.damaged_file(self.path / job.name, editable)):
            return f"{damaged} was changed or removed"
        return None
