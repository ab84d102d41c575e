"""Running one job, in a worker process, in a task of a Slurm array, or from the command at the top of its log."""

import json
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from wordfuse.errors import InputError, describe
from wordfuse.jobs.job import Job
from wordfuse.jobs.output import writing
from wordfuse.jobs.sources import SCRIPT_PREFIX, load_script
from wordfuse.jobs.task import Task


@dataclass(frozen=True)
class Order:
    """What a worker needs to know of a job."""

    folder: Path
    script: Path | None  # that defines the task, unless it can be imported
    pickled_task: bytes  # which can only be read once that is loaded
    key: Mapping[str, str]

    @classmethod
    def of(cls, job: Job) -> "Order":
        script = job.task.file if job.task.__module__.startswith(SCRIPT_PREFIX) else None
        return cls(job.folder, script, pickle.dumps(job.task), job.key)

    def carry_out(self) -> None:
        if self.script:
            load_script(self.script)
        task: Task = pickle.loads(self.pickled_task)
        with writing(self.folder, self.key, task.editable) as output:
            task.run(output)


def start_worker(workdir: Path) -> None:
    os.chdir(workdir)
    # Ctrl-C ends a worker at once. One that lived on could start a command of a `wav.scp` that Ctrl-C never reached.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is in a run that a script put in the background
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})

    def leave_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=leave_with_parent, daemon=True).start()


def run_logged(order: Order, log: Path, command: str) -> str | None:
    """Everything that the job prints goes to `log`. Returns the cause if it failed."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("w", encoding="utf-8") as file:
        for stream in sys.stdout, sys.stderr:
            os.dup2(file.fileno(), stream.fileno())
    print(f"# {command}\n# started at {time.ctime()}", flush=True)
    started, cause = time.time(), None
    try:
        order.carry_out()
    except (InputError, OSError) as error:
        print(cause := describe(error))
    except Exception as error:
        traceback.print_exc()
        cause = f"{type(error).__name__}: {error}"
    print(f"# took {time.time() - started:.1f} s\n# exit code {int(cause is not None)}", flush=True)
    return cause


def run_share(folder: Path, task: str) -> None:
    """One task of an array. The orders are those that the run wrote for it just now."""
    causes = folder / f"{task}.causes"
    causes.write_bytes(b"")  # Slurm may start a task again
    for order, log, command in pickle.loads((folder / f"{task}.orders").read_bytes()):
        cause = run_logged(order, log, command)
        with causes.open("a", encoding="utf-8") as file:
            file.write(json.dumps(cause) + "\n")


if __name__ == "__main__":
    run_share(Path(sys.argv[1]), sys.argv[2])
