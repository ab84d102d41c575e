"""`--cmd slurm` on a real Slurm, whose node has no network."""

import os
import shutil
import signal
import subprocess

import pytest
from faults import PATIENCE, differences, digests, started, until, without_stage
from helpers import ENVIRONMENT, REPO, Recipe, command, serving

SLURM = "--cmd=slurm", "--nj=2"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Puts sbatch, squeue and scancel on PATH that reach into its namespace."""
    if not all(map(shutil.which, ("slurmctld", "slurmd", "sbatch", "ip"))) or os.geteuid():
        pytest.skip("needs root, and Debian's slurmctld, slurmd, slurm-client and iproute2")
    if subprocess.run(["unshare", "--net", "--uts", "true"]).returncode:
        pytest.skip("needs to make a network namespace")
    folder = tmp_path_factory.mktemp("slurm")
    start = ["unshare", "--net", "--uts", REPO / "tests/slurm_cluster.sh", folder]
    with subprocess.Popen(start, stdout=subprocess.PIPE, text=True) as daemons, pytest.MonkeyPatch.context() as patch:
        assert daemons.stdout.readline() == "ready\n"
        for name in "sbatch", "squeue", "scancel":
            (folder / name).write_text(f'#!/bin/sh\nexec nsenter -t {daemons.pid} -n -u {shutil.which(name)} "$@"\n')
            (folder / name).chmod(0o755)
        patch.setitem(ENVIRONMENT, "PATH", f"{folder}:{ENVIRONMENT['PATH']}")
        patch.setitem(ENVIRONMENT, "SLURM_CONF", str(folder / "slurm.conf"))
        yield
        command("scancel", "--partition=main")
        until(lambda: not queue())
        daemons.terminate()


def queue():
    return command("squeue", "--noheader", "--array", "--format=%T").split()


def test_results_are_those_of_a_local_run_and_downloads_stay_off_the_nodes(cluster, small_corpus, tmp_path):
    shutil.make_archive(tmp_path / "corpus", "zip", small_corpus)
    local, on_slurm = Recipe(tmp_path / "local", None), Recipe(tmp_path / "it's 100%j", None)
    with serving(tmp_path) as address:
        options = f"--set=corpus.url={address}/corpus.zip", "--systems=audio", "--only-folds=1"
        local.start(*options)
        on_slurm.start(
            *options, *SLURM, "--set=slurm.options=--time=5", f"--set=slurm.setup=cd {tmp_path}; touch set_up"
        )
    assert (tmp_path / "set_up").exists()
    assert "results/accuracy.tsv" in (expected := digests(local.work))
    assert differences(on_slurm.work, expected) == []


def test_a_cancelled_task_is_reported_and_only_its_jobs_are_redone(cluster, small_run, tmp_path):
    recipe = without_stage(small_run, 3, tmp_path / "work")
    pending = recipe.pending("--stop-stage=3")
    stalls = '--set=slurm.setup=if [ "$SLURM_ARRAY_TASK_ID" = 1 ]; then echo stalled; sleep 900; fi'
    process = started(recipe, 3, *SLURM, "--stop-stage=3", stalls)
    until(lambda: len(list(recipe.work.glob("feats/mfcc/*/feats.ark"))) == len(pending) / 2 and len(queue()) == 1)
    until(lambda: any("stalled" in log.read_text() for log in recipe.work.glob("log/slurm/*/1.log")))
    command("scancel", "--partition=main")
    printed = process.communicate(timeout=PATIENCE)[0]
    assert "its Slurm task ended with CANCELLED" in printed
    with open(printed.rpartition("Log: ")[2].strip(), encoding="utf-8") as log:
        assert "stalled" in log.read()
    assert len(recipe.pending("--stop-stage=3")) == len(pending) / 2
    assert "invalid partition" in recipe.run(*SLURM, "--set=slurm.options=--partition=none", fails=True)
    assert not (recipe.work / ".slurm").exists()


def test_ctrl_c_cancels_and_a_rerun_waits_for_the_tasks_of_a_run_that_was_cut_off(cluster, small_run, tmp_path):
    recipe = without_stage(small_run, 3, tmp_path / "work")
    options = *SLURM, "--stop-stage=3", f"--set=slurm.setup=until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    for sign in signal.SIGINT, signal.SIGHUP:
        process = started(recipe, 3, *options)
        until(lambda: queue() == ["RUNNING"] * 2)
        os.killpg(process.pid, sign)
        process.communicate(timeout=PATIENCE)
        until(lambda sign=sign: len(queue()) == (0 if sign == signal.SIGINT else 2))
    rerun = [REPO / "egs/demo/run.sh", "--workdir", recipe.work, "--stop-stage=3"]
    with subprocess.Popen(rerun, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("waiting for wordfuse-3-") for line in process.stdout)
        (tmp_path / "go").touch()
        assert "stage 3, audio features: up to date" in process.stdout.read()
