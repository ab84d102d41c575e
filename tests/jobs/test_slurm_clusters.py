"""Other clusters, and tasks that Slurm forgets. Scripts stand in for Slurm, whose clusters need its database."""

import json
import os
import sys
import time

import pytest

from wordfuse.errors import InputError
from wordfuse.jobs import Job, slurm, slurm_array
from wordfuse.jobs.ledger import Ledger
from wordfuse.jobs.settings import SlurmSettings
from wordfuse.recipe.shards import JoinParts

# Each call is logged and takes the next of its program's answers. The last answer is given again and again.
PROGRAM = """#!{python} -IS
import json, os, sys
folder, name = os.path.split(sys.argv[0])
with open(f"{{folder}}/{{name}}.calls", "a+") as calls:
    print(json.dumps(sys.argv[1:]), file=calls)
    calls.seek(0)
    count = len(calls.readlines())
with open(f"{{folder}}/{{name}}.answers") as answers:
    answer = json.load(answers)[:count][-1]
sys.exit(answer if answer.startswith("error") else print(answer, end=""))
"""
JOBS = [Job(3, f"feats/{name}", JoinParts([])) for name in "ab"]


class FakeSlurm:
    def __init__(self, folder):
        self.folder, self.work = folder, folder / "work"
        self.work.mkdir()
        for name in "sbatch", "squeue", "scancel":
            (folder / name).write_text(PROGRAM.format(python=sys.executable))
            (folder / name).chmod(0o755)
            self.answer(name, "")

    def answer(self, name, *answers):
        (self.folder / f"{name}.answers").write_text(json.dumps(answers))

    def clusters_asked(self, name):
        calls = map(json.loads, (self.folder / f"{name}.calls").read_text().splitlines())
        return [next((word.partition("=")[2] for word in call if "--clusters=" in word), None) for call in calls]

    def finish(self, *tasks):
        for task in tasks:
            (next(self.work.glob("log/slurm/*")) / f"{task}.causes").write_text("null\n")

    def run(self, options=""):
        slurm.SlurmRunner(Ledger(self.work), 2, str, SlurmSettings(options=options)).run(JOBS)


@pytest.fixture
def fake(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("SBATCH_CLUSTERS", raising=False)
    monkeypatch.delenv("SLURM_CLUSTERS", raising=False)
    monkeypatch.setattr(slurm_array, "FIRST_POLL", 0)
    return FakeSlurm(tmp_path)


def at_each_pause(monkeypatch, module, action):
    monkeypatch.setattr(module, "time", type("Time", (), {"monotonic": time.monotonic, "sleep": lambda _: action()}))


def press_ctrl_c():
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("options", "variable", "answer", "expected"),
    [
        ("--clusters=far", None, "7", "far"),
        ("--time 5 --clusters far --mem=1G", None, "7", "far"),
        ("--cluster=far", None, "7", "far"),
        ("-M near -p short -M far", "SBATCH_CLUSTERS", "7", "far"),
        ("-Mfar", None, "7", "far"),
        ("-M far,wide", None, "7", "far,wide"),
        ("-M far,wide", None, "7;wide\n", "wide"),
        ("", "SBATCH_CLUSTERS", "7", "set"),
        ("", "SLURM_CLUSTERS", "7", "set"),
        ("", None, "A site's greeting; read it\n7;by_default\n", "by_default"),
        ("--cluster-constraint=gpu -m block", None, "7", None),
    ],
)
def test_the_arrays_cluster_is_asked_also_by_a_later_run(fake, monkeypatch, options, variable, answer, expected):
    fake.answer("sbatch", answer)
    with monkeypatch.context() as first_run:
        if variable:
            first_run.setenv(variable, "set")
        at_each_pause(first_run, slurm_array, press_ctrl_c)
        with pytest.raises(KeyboardInterrupt):
            fake.run(options)
    assert fake.clusters_asked("scancel") == [expected]
    fake.answer("squeue", *(f"CLUSTER: far\n\nCLUSTER: wide\n0 {state}\n" for state in ("RUNNING", "CANCELLED")))
    slurm.wait_for_survivors(fake.work)
    assert fake.clusters_asked("squeue") == [expected] * 2
    assert not (fake.work / ".slurm").exists()


def test_a_marker_that_holds_only_a_name_is_waited_for(fake, capsys):
    (fake.work / ".slurm").write_text("wordfuse-3-0123456789ab")
    fake.answer("squeue", "0 RUNNING\n", "error: timed out", "0 RUNNING\n", "")
    slurm.wait_for_survivors(fake.work)
    assert "waiting for wordfuse-3-0123456789ab" in capsys.readouterr().out
    assert fake.clusters_asked("squeue") == [None] * 4


@pytest.mark.parametrize(
    ("complaint", "may_be_out"),
    [("'fra' can't be reached now, or it is an invalid entry for --cluster.", False), ("Socket timed out", True)],
)
def test_a_failed_submission_is_remembered_only_if_it_may_have_arrived(fake, complaint, may_be_out):
    fake.answer("sbatch", f"error: {complaint}")
    fake.answer("squeue", f"error: {complaint}")
    with pytest.raises(InputError, match="sbatch failed"):
        fake.run("-M fra")
    assert (fake.work / ".slurm").exists() == may_be_out


def test_forgotten_tasks_succeed_by_their_files_even_if_those_come_late(fake, monkeypatch):
    fake.answer("squeue", "0 RUNNING\n1 PENDING\n", "")
    at_each_pause(monkeypatch, slurm, lambda: fake.finish(0, 1))
    fake.run("-M far")
    assert fake.clusters_asked("squeue") == ["far"] * 2


@pytest.mark.parametrize(
    ("seen", "cause"), [("TIMEOUT", "ended with TIMEOUT. Raise --time"), ("RUNNING", "has left squeue")]
)
def test_a_forgotten_task_that_did_not_finish_fails_as_it_was_seen_to(fake, monkeypatch, seen, cause):
    fake.answer("squeue", f"0 {seen}\n1 RUNNING\n", "1 RUNNING\n", "")
    monkeypatch.setattr(slurm, "FILE_DELAY", 0)
    at_each_pause(monkeypatch, slurm_array, lambda: fake.finish(1))
    with pytest.raises(InputError, match=f"feats/a: its Slurm task.*{cause}") as raised:
        fake.run()
    assert "feats/b" not in str(raised.value)
