"""Running a stage's jobs as Slurm arrays. The nodes need the same files under the same paths, and no network."""

import json
import os
import pickle
import re
import shlex
import subprocess
import sys
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from wordfuse.errors import InputError, describe
from wordfuse.experiment.job import Job
from wordfuse.experiment.runner import Progress, Runner
from wordfuse.experiment.settings import SlurmSettings
from wordfuse.experiment.workdir import Workdir
from wordfuse.experiment.worker import Order
from wordfuse.textfiles import read_text, write_text

# Holds the name of the array that is out. It is written before submitting, so no array can be lost track of.
SUBMITTED = ".slurm"
LARGEST_ARRAY = 1000  # Slurm's default limit
FIRST_POLL, LAST_POLL = 0.2, 10.0  # seconds between questions to the controller
PATIENCE = 600  # seconds without an answer from it
FILE_DELAY = 65  # seconds until a network file system shows what a node wrote
ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}
REMEDIES = {"TIMEOUT": " Raise --time in slurm.options, or --nj.", "OUT_OF_MEMORY": " Raise --mem in slurm.options."}


class SlurmRunner(Runner):
    """Each of an array's tasks does its share of the jobs in one process, since starting takes longer than most do."""

    def __init__(self, workdir: Workdir, tasks: int, selection: Sequence[str], settings: SlurmSettings) -> None:
        super().__init__(workdir, 1, selection)
        self._tasks, self._settings = min(tasks, LARGEST_ARRAY), settings

    def run(self, jobs: Sequence[Job]) -> None:
        waiting, progress = dict.fromkeys(jobs), Progress(len(jobs))
        while waiting:
            ready = [job for job in waiting if not any(needed in waiting for needed in job.inputs)]
            if online := [job for job in ready if job.online]:
                super().run(ready := online)
            else:
                self._run_array(ready, progress, len(jobs) - len(waiting))
            for job in ready:
                del waiting[job]
        progress.clear()

    def _run_array(self, jobs: Sequence[Job], progress: Progress, done: int) -> None:
        name, work = f"wordfuse-{jobs[0].stage}-{uuid.uuid4().hex[:12]}", self._workdir.path
        folder, count = work / "log" / "slurm" / name, min(self._tasks, len(jobs))
        shares = [jobs[task::count] for task in range(count)]
        write_text(folder / "run.sh", self._script(folder))
        for task, share in enumerate(shares):
            orders = [(Order.of(job), self._workdir.log(job), self.command(job)) for job in share]
            (folder / f"{task}.orders").write_bytes(pickle.dumps(orders))
        options = shlex.split(f"{self._settings.options} {self._settings.stage_options.get(jobs[0].stage, '')}")
        ours = f"--job-name={name}", f"--array=0-{count - 1}", "--chdir=/", "--output=/dev/null"
        write_text(work / SUBMITTED, name)
        with _cancelled_by_ctrl_c(name):
            try:
                _ask("sbatch", "--cpus-per-task=1", *options, *ours, str(folder / "run.sh"))
            except InputError as error:
                if not _states(name):  # or only the answer was lost
                    (work / SUBMITTED).unlink()
                raise InputError(f"{error}\nCheck slurm.options.") from error
            states = _wait(name, lambda text: progress.show(done, [text]))
        (work / SUBMITTED).unlink()
        failures: dict[Job, str] = {}
        for task, share in enumerate(shares):
            failures |= self._failures(share, folder, task, states.get(str(task), states.get("N/A", "no known state")))
        if failures:
            progress.clear()
            raise self.failure(failures, jobs)
        for task in range(count):
            (folder / f"{task}.orders").unlink()

    def _script(self, folder: Path) -> str:
        command = shlex.join([sys.executable, "-P", "-m", "wordfuse.experiment.worker", str(folder)])
        log = f'exec >{shlex.quote(str(folder))}/"$SLURM_ARRAY_TASK_ID".log 2>&1'  # --output would expand a % in it
        work = f"cd {shlex.quote(str(self._workdir.path))}"
        return "\n".join(
            ["#!/bin/bash", log, "set -e", *self._settings.setup, work, f'{command} "$SLURM_ARRAY_TASK_ID"', ""]
        )

    def _failures(self, share: Sequence[Job], folder: Path, task: int, state: str) -> dict[Job, str]:
        """Of a task that ended early, the job that it was on. Those after it are simply not made yet."""
        deadline = time.monotonic() + FILE_DELAY * (state == "COMPLETED")
        while len(causes := _causes(folder / f"{task}.causes")) < len(share) and time.monotonic() < deadline:
            time.sleep(1)
        failures = {job: cause for job, cause in zip(share, causes, strict=False) if cause is not None}
        for job in share[: len(causes)]:
            if job not in failures:
                self._workdir.was_run(job)
        for job in share[len(causes) :][:1]:
            printed = log.read_text("utf-8", "replace") if (log := folder / f"{task}.log").exists() else ""
            last = "".join(f" It printed: {line}" for line in printed.strip().splitlines()[-1:])
            if re.search(r"\d+ Killed ", last):  # says bash
                last = " Its process was killed, most likely for lack of memory."
            failures[job] = f"its Slurm task ended with {state}.{REMEDIES.get(state, '')}{last}"
            self.close_log(job, f"{printed}{failures[job]}", 1, begun=(folder / f"{task}.causes").exists())
        return failures


def wait_for_survivors(work: Path) -> None:
    """An array of a run that was killed may still be writing. What it finishes need not be done again."""
    if not (marker := work / SUBMITTED).is_file():
        return
    name = read_text(marker).strip()
    try:
        active = name and set(_states(name).values()) - ENDED
    except (InputError, FileNotFoundError) as error:
        cause = f"the Slurm array {name} may still be writing here, and squeue cannot tell ({describe(error)})"
        raise InputError(f"{cause}. If it has ended, delete {marker}.") from error
    if active:
        print(f"waiting for {name}, which an earlier run submitted; Ctrl-C cancels it", flush=True)
        with _cancelled_by_ctrl_c(name):
            _wait(name, lambda _: None)
    marker.unlink()


@contextmanager
def _cancelled_by_ctrl_c(name: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        _ask("scancel", f"--name={name}")
        raise


def _wait(name: str, show: Callable[[str], None]) -> dict[str, str]:
    """Each task's last state."""
    pause, answered = FIRST_POLL, time.monotonic()
    while True:
        time.sleep(pause)
        pause = min(1.15 * pause, LAST_POLL)
        try:
            states, answered = _states(name), time.monotonic()
        except InputError:  # a busy controller, which does not mean that the tasks have ended
            if time.monotonic() - answered > PATIENCE:
                raise
            continue
        if not (active := Counter(state for state in states.values() if state not in ENDED)):
            return states
        show(f"{name}: {', '.join(f'{count} {state.lower()}' for state, count in active.items())}")


def _states(name: str) -> dict[str, str]:
    lines = _ask("squeue", "--noheader", "--array", "--all", "--states=all", f"--name={name}", "--format=%K %T")
    return dict(line.split()[:2] for line in lines.splitlines())


def _causes(path: Path) -> list[str | None]:
    """A line for each job that a task finished; a last one that was cut short does not count."""
    return (
        [json.loads(line) for line in read_text(path).split("\n")[:-1]] if path.name in os.listdir(path.parent) else []
    )


def _ask(*command: str) -> str:
    # SQUEUE_PARTITION and its like would hide tasks. The work directory's lock stays held until sbatch has ended.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    result = subprocess.run(
        command, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=environment, close_fds=False, check=False
    )
    if result.returncode:
        raise InputError(f"{command[0]} failed: {' '.join(result.stderr.split())}")
    return result.stdout
