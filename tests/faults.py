#!/usr/bin/env python3
"""Kills the demo at random moments, and checks that each rerun leaves the files of an undisturbed run.

For each kill, a copy of the finished work directory loses one stage's output and the results. The run that remakes
them gets SIGKILL within that stage: all of its processes, only the main one, or only a worker. The rerun must then
leave every file of every stage as it was, byte for byte. Other options go to the demo's run.sh.
"""

import argparse
import contextlib
import functools
import hashlib
import os
import random
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from helpers import ENVIRONMENT, REPO, TIMED, Recipe

from wordfuse.jobs.output import remove_output

VICTIMS = "all", "main", "worker"
PATIENCE = 300  # seconds; only a test that has failed waits this long, however busy the machine


def digests(work):
    """Also of anything half-written that is left lying about."""
    files = (path for path in work.rglob("*") if path.is_file() and path.relative_to(work).parts[0] != "log")
    kept = (path for path in files if path.name not in (*TIMED, "workdir.json", ".stamp.json", ".lock"))
    return {str(path.relative_to(work)): hashlib.sha256(path.read_bytes()).digest() for path in kept}


def differences(work, expected):
    found = digests(work)
    return sorted(name for name in {*found, *expected} if found.get(name) != expected.get(name))


def without_stage(done, stage, work):
    """A copy of a finished experiment, without what that stage made. A job's log names its stage's script."""
    shutil.copytree(done.work, work)
    for log in sorted(work.glob("log/**/*.log"), reverse=True):
        if re.search(rf"/steps/({stage:02}|10)_", log.read_text(encoding="utf-8").partition("\n")[0]):
            remove_output(work / log.relative_to(work / "log").with_suffix(""))
    return Recipe(work, done.corpus, done.name)


def started(recipe, stage, *options):
    """A run in a process group of its own, once it has announced that stage."""
    command = [REPO / "egs" / recipe.name / "run.sh", "--workdir", recipe.work, *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    # Whatever a script starts in the background ignores Ctrl-C, and the tests may have been started so.
    as_in_a_terminal = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = subprocess.Popen(command, env=ENVIRONMENT, start_new_session=True, preexec_fn=as_in_a_terminal, **pipes)
    assert any(line.startswith(f"stage {stage},") for line in process.stdout), "the run ended before that stage"
    return process


def processes(group):
    """The live ones, with their commands."""
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,pgid=,stat=,args="], text=True)
    rows = (line.split(maxsplit=3) for line in listing.splitlines())
    return {int(pid): command for pid, pgid, state, command in rows if int(pgid) == group and state[0] != "Z"}


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


def kill(process, victim):
    """Whether the run was still going. Nothing of it may stay behind."""
    with contextlib.suppress(ProcessLookupError):
        if victim == "all":
            os.killpg(process.pid, signal.SIGKILL)
        else:
            live = processes(process.pid)
            main = live.pop(process.pid, None)  # a forked worker has its command
            workers = [pid for pid, command in live.items() if command == main or "spawn_main" in command]
            os.kill(workers[0] if victim == "worker" and workers else process.pid, signal.SIGKILL)
    printed = process.communicate(timeout=PATIENCE)[0]
    assert "Traceback" not in printed, printed
    until(lambda: not processes(process.pid))
    return process.returncode != 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    given, options = parser.parse_known_args()
    rng, failed, number = random.Random(given.seed), 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        done = Recipe(Path(scratch, "undisturbed"), None)
        seconds = dict(re.findall(r"(?ms)^stage (\d+),[^\n]* jobs?$.*?done in ([\d.]+) s", done.run(*options)))
        expected, limits = digests(done.work), {int(stage): 0.1 + float(time) for stage, time in seconds.items()}
        while number < given.kills:
            stage, victim = list(limits)[number % len(limits)], rng.choice(VICTIMS)
            recipe, delay = without_stage(done, stage, Path(scratch, "killed")), rng.uniform(0, limits[stage])
            process = started(recipe, stage)
            time.sleep(delay)
            if not kill(process, victim):  # it came too late, and does not count
                limits[stage] = delay / 2
            else:
                recipe.run()
                odd, number = differences(recipe.work, expected), number + 1
                failed += bool(odd)
                print(
                    f"{number}: {victim} killed {delay:.1f} s after stage {stage} began:",
                    odd[:5] or "identical",
                    flush=True,
                )
            shutil.rmtree(recipe.work)
    raise SystemExit(f"{failed} reruns differ" if failed else 0)


if __name__ == "__main__":
    main()
