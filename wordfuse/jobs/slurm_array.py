"""One job array, as sbatch, squeue and scancel see it."""

import argparse
import os
import re
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from wordfuse.errors import InputError
from wordfuse.textfiles import write_text

FIRST_POLL, LAST_POLL = 0.2, 10.0  # seconds between questions to the controller
PATIENCE = 600  # seconds without an answer from it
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


@dataclass(frozen=True)
class JobArray:
    """It is asked for by name, since that is known before it is submitted, and is no error once Slurm forgets it."""

    name: str
    clusters: str | None = None  # where it may be, as `--clusters` takes them; None for this machine's

    def remember(self, marker: Path) -> None:
        write_text(aside := marker.with_suffix(".partial"), f"{self.name} {self.clusters or ''}".rstrip())
        aside.replace(marker)

    def states(self) -> dict[str, str]:
        """Of the tasks that Slurm still knows."""
        lines = self._ask("squeue", "--noheader", "--array", "--all", "--states=all", "--format=%K %T").splitlines()
        # Despite --noheader, older versions put a blank line and a heading before each cluster's tasks.
        return dict(line.split()[:2] for line in lines if line.strip() and not line.startswith("CLUSTER:"))

    def wait(self, show: Callable[[str], None]) -> dict[str, str]:
        """How each task ended, if that was seen: one leaves squeue MinJobAge after its end, while others run on."""
        pause, answered = FIRST_POLL, time.monotonic()
        last_seen: dict[str, str] = {}
        with self.cancelled_by_ctrl_c():
            while True:
                time.sleep(pause)
                pause = min(1.15 * pause, LAST_POLL)
                try:
                    states, answered = self.states(), time.monotonic()
                except InputError:  # a busy controller, which does not mean that the tasks have ended
                    if time.monotonic() - answered > PATIENCE:
                        raise
                    continue
                last_seen |= states
                if not (active := Counter(state for state in states.values() if state not in ENDED)):
                    return {task: state for task, state in last_seen.items() if state in ENDED}
                show(f"{self.name}: {', '.join(f'{count} {state.lower()}' for state, count in active.items())}")

    @contextmanager
    def cancelled_by_ctrl_c(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self._ask("scancel")
            raise

    def _ask(self, *command: str) -> str:
        return _run(*command, f"--name={self.name}", *([f"--clusters={self.clusters}"] if self.clusters else []))


def submit(name: str, options: Sequence[str], ours: Sequence[str], marker: Path) -> JobArray:
    """`marker` is written first, so that no array can be lost track of. `ours` overrule the user's `options`."""
    array = JobArray(name, _clusters_named(options))
    array.remember(marker)
    with array.cancelled_by_ctrl_c():
        try:
            answer = _run("sbatch", *options, f"--job-name={name}", "--parsable", *ours)
        except InputError as error:
            with suppress(InputError):
                # sbatch names that option when it finds no such cluster. Otherwise only its answer may be lost.
                if "--cluster" in str(error) or not array.states():
                    marker.unlink()
            raise InputError(f"{error}\nCheck slurm.options.") from error
        if chosen := re.search(r"^\d+;(\S+)$", answer, re.MULTILINE):  # the others may be down
            array = JobArray(name, chosen[1])
            array.remember(marker)
    return array


def _clusters_named(options: Sequence[str]) -> str | None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-M", "--clusters", "--cluster", nargs="?")
    given = parser.parse_known_args(options)[0].clusters
    # If both variables are set, both are asked until sbatch has answered.
    return given or ",".join(filter(None, map(os.environ.get, ("SBATCH_CLUSTERS", "SLURM_CLUSTERS")))) or None


def _run(*command: str) -> str:
    # SQUEUE_PARTITION and its like would hide tasks. The work directory's lock stays held until sbatch has ended.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("SQUEUE_", "SCANCEL_"))}
    result = subprocess.run(
        command, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=environment, close_fds=False, check=False
    )
    if result.returncode:
        raise InputError(f"{command[0]} failed: {' '.join(result.stderr.split())}")
    return result.stdout
