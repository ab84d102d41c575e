"""Running a stage's jobs on this machine.

Workers outlive their jobs, because importing torch or loading the compiled search takes longer than most jobs do.
"""

import multiprocessing
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager

from wordfuse.errors import InputError, describe, some
from wordfuse.jobs.job import Job
from wordfuse.jobs.ledger import Ledger
from wordfuse.jobs.worker import Order, run_logged, start_worker

PROGRESS_SECONDS = 15  # between lines, when the output is not a terminal
KILLED = "its process was killed, most likely for lack of memory. Try a smaller --nj."


class Runner(AbstractContextManager["Runner"]):
    def __init__(self, ledger: Ledger, workers: int, command: Callable[[Job], str]) -> None:
        """`command` gives the one that repeats a job, for the top of its log."""
        self._ledger, self._workers, self.command = ledger, workers, command
        self._pool: ProcessPoolExecutor | None = None

    def __exit__(self, failure: type[BaseException] | None, *_details: object) -> None:
        if self._pool:
            if failure:
                for process in multiprocessing.active_children():
                    process.kill()
            self._pool.shutdown(cancel_futures=True)

    def run(self, jobs: Sequence[Job]) -> None:
        """Each job starts once its inputs are made. After a failure no more start, and those under way finish."""
        waiting, unfinished = list(jobs), set(jobs)
        running: dict[Future[str | None], Job] = {}
        failures: dict[Job, str] = {}
        progress = Progress(len(jobs))
        while running or (waiting and not failures):
            while len(running) < self._workers and not failures:
                if not (job := next((job for job in waiting if unfinished.isdisjoint(job.inputs)), None)):
                    break
                waiting.remove(job)
                running[self._submit(job)] = job
            progress.show(len(jobs) - len(unfinished), [job.name for job in running.values()])
            for future in wait(running, PROGRESS_SECONDS, FIRST_COMPLETED).done:
                job = running.pop(future)
                try:
                    cause = future.result()
                except BrokenProcessPool:
                    self.close_log(job, cause := KILLED, 137)
                except OSError as error:  # it could not write its log
                    cause = describe(error)
                if cause is not None:
                    failures[job] = cause
                else:
                    unfinished.remove(job)
                    self._ledger.was_run(job)
        progress.clear()
        if failures:
            raise self.failure(failures, jobs)

    def failure(self, failures: Mapping[Job, str], jobs: Sequence[Job]) -> InputError:
        first, *others = (job for job in jobs if job in failures)
        also = f"\nAlso failed: {some([job.name for job in others])}" if others else ""
        return InputError(f"stage {first.stage}, {first.name}: {failures[first]}\nLog: {self._ledger.log(first)}{also}")

    def close_log(self, job: Job, cause: str, code: int, begun: bool = True) -> None:
        """For a job whose process could not."""
        self._ledger.log(job).parent.mkdir(parents=True, exist_ok=True)
        with self._ledger.log(job).open("a" if begun else "w", encoding="utf-8") as log:
            if not begun:
                log.write(f"# {self.command(job)}\n")
            log.write(f"{cause}\n# exit code {code}\n")

    def _submit(self, job: Job) -> Future[str | None]:
        if not self._pool:
            # A forked worker has the plan's imports already; macOS's libraries do not survive a fork.
            context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
            self._pool = ProcessPoolExecutor(self._workers, context, start_worker, (self._ledger.path,))
        # A new worker inherits this mask, so Ctrl-C waits until `start_worker` has made it end without a traceback.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return self._pool.submit(run_logged, Order.of(job), self._ledger.log(job), self.command(job))
        except BrokenProcessPool as error:
            raise InputError(f"stage {job.stage}, {job.name}: {KILLED}") from error
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class Progress:
    def __init__(self, total: int) -> None:
        self._total, self._shown = total, time.monotonic()

    def show(self, done: int, names: Sequence[str]) -> None:
        line = f"  {done} of {self._total} done; running {', '.join(names)}"[:79]
        if sys.stdout.isatty():
            print(f"\r{line}\033[K", end="", flush=True)
        elif time.monotonic() - self._shown >= PROGRESS_SECONDS:
            self._shown = time.monotonic()
            print(line, flush=True)

    def clear(self) -> None:
        if sys.stdout.isatty():
            print("\r\033[K", end="", flush=True)
