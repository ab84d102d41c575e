"""Running one job, in a worker process, in a task of a Slurm array, or from the command at the top of its log."""

import importlib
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
from typing import Any

from wordfuse.errors import InputError, describe
from wordfuse.experiment.job import TASKS, Job
from wordfuse.experiment.output import writing


@dataclass(frozen=True)
class Order:
    """What a worker needs to know of a job."""

    folder: Path
    task: str
    arguments: Mapping[str, Any]
    key: Mapping[str, str]
    editable: str | None

    @classmethod
    def of(cls, job: Job) -> "Order":
        return cls(job.folder, job.task, {**job.arguments, **job.unstamped}, job.key, job.editable)

    def carry_out(self) -> None:
        with writing(self.folder, self.key, self.editable) as output:
            importlib.import_module(f"{TASKS}.{self.task}").run(output, **self.arguments)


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
