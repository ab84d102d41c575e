"""Running a stage's jobs as Slurm arrays. The nodes need the same files under the same paths, and no network."""

import json
import os
import pickle
import re
import shlex
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from wordfuse.errors import InputError, describe
from wordfuse.jobs.job import Job
from wordfuse.jobs.ledger import Ledger
from wordfuse.jobs.runner import Progress, Runner
from wordfuse.jobs.settings import SlurmSettings
from wordfuse.jobs.slurm_array import ENDED, JobArray, submit
from wordfuse.jobs.worker import Order
from wordfuse.textfiles import read_text, write_text

SUBMITTED = ".slurm"  # names the array that is out
LARGEST_ARRAY = 1000  # Slurm's default limit
FILE_DELAY = 65  # seconds until a network file system shows what a node wrote
REMEDIES = {"TIMEOUT": " Raise --time in slurm.options, or --nj.", "OUT_OF_MEMORY": " Raise --mem in slurm.options."}
FORGOTTEN = "ended before this job was done, and has left squeue. sacct may know why."


class SlurmRunner(Runner):
    """Each of an array's tasks does its share of the jobs in one process, since starting takes longer than most do."""

    def __init__(self, ledger: Ledger, tasks: int, command: Callable[[Job], str], settings: SlurmSettings) -> None:
        super().__init__(ledger, 1, command)
        self._tasks, self._settings = min(tasks, LARGEST_ARRAY), settings

    def run(self, jobs: Sequence[Job]) -> None:
        waiting, progress = dict.fromkeys(jobs), Progress(len(jobs))
        while waiting:
            ready = [job for job in waiting if not any(needed in waiting for needed in job.inputs)]
            if online := [job for job in ready if job.task.online]:
                super().run(ready := online)
            else:
                self._run_array(ready, progress, len(jobs) - len(waiting))
            for job in ready:
                del waiting[job]
        progress.clear()

    def _run_array(self, jobs: Sequence[Job], progress: Progress, done: int) -> None:
        name, work = f"wordfuse-{jobs[0].stage}-{uuid.uuid4().hex[:12]}", self._ledger.path
        folder, count = work / "log" / "slurm" / name, min(self._tasks, len(jobs))
        shares = [jobs[task::count] for task in range(count)]
        write_text(folder / "run.sh", self._script(folder))
        for task, share in enumerate(shares):
            orders = [(Order.of(job), self._ledger.log(job), self.command(job)) for job in share]
            (folder / f"{task}.orders").write_bytes(pickle.dumps(orders))
        options = shlex.split(f"{self._settings.options} {self._settings.stage_options.get(jobs[0].stage, '')}")
        ours = f"--array=0-{count - 1}", "--chdir=/", "--output=/dev/null", str(folder / "run.sh")
        array = submit(name, ["--cpus-per-task=1", *options], ours, work / SUBMITTED)
        states = array.wait(lambda text: progress.show(done, [text]))
        (work / SUBMITTED).unlink()
        failures: dict[Job, str] = {}
        deadline = time.monotonic() + FILE_DELAY
        for task, share in enumerate(shares):
            failures |= self._failures(share, folder, task, states.get(str(task), states.get("N/A")), deadline)
        if failures:
            progress.clear()
            raise self.failure(failures, jobs)
        for task in range(count):
            (folder / f"{task}.orders").unlink()

    def _script(self, folder: Path) -> str:
        command = shlex.join([sys.executable, "-P", "-m", "wordfuse.jobs.worker", str(folder)])
        log = f'exec >{shlex.quote(str(folder))}/"$SLURM_ARRAY_TASK_ID".log 2>&1'  # --output would expand a % in it
        lines = ["#!/bin/bash", log, "set -e", *self._settings.setup, shlex.join(["cd", str(self._ledger.path)])]
        return "\n".join([*lines, f'{command} "$SLURM_ARRAY_TASK_ID"', ""])

    def _failures(
        self, share: Sequence[Job], folder: Path, task: int, state: str | None, deadline: float
    ) -> dict[Job, str]:
        """Of a task that ended early, the job that it was on. Those after it are simply not made yet.

        Only what a task wrote shows success. `state` is None if Slurm forgot the task before we saw it end.
        """
        while len(causes := _causes(folder / f"{task}.causes")) < len(share):
            if state not in ("COMPLETED", None) or time.monotonic() > deadline:
                break
            time.sleep(1)
        failures = {job: cause for job, cause in zip(share, causes, strict=False) if cause is not None}
        for job in share[: len(causes)]:
            if job not in failures:
                self._ledger.was_run(job)
        for job in share[len(causes) :][:1]:
            printed = log.read_text("utf-8", "replace") if (log := folder / f"{task}.log").exists() else ""
            last = "".join(f" It printed: {line}" for line in printed.strip().splitlines()[-1:])
            if re.search(r"\d+ Killed ", last):  # says bash
                last = " Its process was killed, most likely for lack of memory."
            ending = f"ended with {state}.{REMEDIES.get(state, '')}" if state else FORGOTTEN
            failures[job] = f"its Slurm task {ending}{last}"
            self.close_log(job, f"{printed}{failures[job]}", 1, begun=(folder / f"{task}.causes").exists())
        return failures


def wait_for_survivors(work: Path) -> None:
    """An array of a run that was killed may still be writing. What it finishes need not be done again."""
    if not (marker := work / SUBMITTED).is_file():
        return
    if words := read_text(marker).split():
        array = JobArray(*words[:2])
        try:
            active = set(array.states().values()) - ENDED
        except (InputError, FileNotFoundError) as error:
            cause = f"the Slurm array {array.name} may still be writing here, and squeue cannot tell"
            raise InputError(f"{cause} ({describe(error)}). If it has ended, delete {marker}.") from error
        if active:
            print(f"waiting for {array.name}, which an earlier run submitted; Ctrl-C cancels it", flush=True)
            array.wait(lambda _: None)
    marker.unlink()


def _causes(path: Path) -> list[str | None]:
    """A line for each job that a task finished; a last one that was cut short does not count."""
    lines = read_text(path).split("\n")[:-1] if path.name in os.listdir(path.parent) else []
    return list(map(json.loads, lines))
