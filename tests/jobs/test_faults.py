"""Runs that are killed, interrupted, starved of disk or robbed of files. `tests/faults.py` does the same at length."""

import os
import resource
import shutil
import signal
import subprocess
from types import SimpleNamespace

import pytest
from faults import PATIENCE, differences, digests, kill, processes, started, until, without_stage
from helpers import ENVIRONMENT, REPO, Recipe

from wordfuse.recipe import driver
from wordfuse.errors import InputError
from wordfuse.recipe.options import parse_run_options


@pytest.fixture(scope="module")
def expected(small_run):
    return digests(small_run.work)


@pytest.mark.parametrize(("stage", "victim"), [(2, "all"), (7, "main"), (3, "worker")])
def test_a_rerun_after_a_kill_leaves_the_same_files(small_run, expected, tmp_path, stage, victim):
    recipe = without_stage(small_run, stage, tmp_path / "work")
    logs = recipe.work / "log"
    shutil.rmtree(logs)
    process = started(recipe, stage)
    until(lambda: len(list(logs.rglob("*.log"))) > 1)  # jobs are under way, and the report is still to come
    assert kill(process, victim)
    recipe.run()
    assert differences(recipe.work, expected) == []


def test_a_failed_write_and_lost_files_are_made_good_and_users_files_stay(small_run, expected, tmp_path):
    recipe = without_stage(small_run, 3, tmp_path / "work")
    next(recipe.work.glob("data/synthetic_hiss_0dB/wav/*")).unlink()
    os.truncate(recipe.work / "exp/fold1/lips/decode_clean/scores.tsv", 100)
    mine = [
        recipe.work / name / "mine.txt" for name in (".", "data/synthetic_hiss_0dB/wav", "exp/fold1/lips/decode_clean")
    ]
    for path in mine:
        path.write_text("notes")
    full = subprocess.run(
        [REPO / "egs/demo/run.sh", "--workdir", recipe.work],
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000)),
    )
    assert (full.returncode, "File too large" in full.stderr, "Traceback" in full.stderr) == (1, True, False)
    recipe.run()
    assert differences(recipe.work, expected) == sorted(str(path.relative_to(recipe.work)) for path in mine)


def test_ctrl_c_leaves_no_process_behind(tmp_path):
    (tmp_path / "corpus").mkdir()
    # A worker that outlived the signal would go on to the next command.
    (tmp_path / "corpus/wav.scp").write_text("".join(f"{id_} sleep 900 |\n" for id_ in "abc"))
    (tmp_path / "corpus/text").write_text("a yes\nb no\nc yes\n")
    process = started(Recipe(tmp_path / "work", None, "template"), 1, "--corpus", tmp_path / "corpus")
    until(lambda: "sleep 900" in processes(process.pid).values())
    os.killpg(process.pid, signal.SIGINT)
    assert (process.communicate(timeout=PATIENCE)[0].strip(), process.returncode) == ("interrupted", 130)
    until(lambda: not processes(process.pid))


def test_too_little_disk_is_found_before_stage_2_writes(small_run, tmp_path, monkeypatch):
    work = shutil.copytree(small_run.work, tmp_path / "work")
    files = [*work.glob("data/synthetic_hiss_0dB/wav/*"), work / "feats/mfcc/synthetic_hiss_0dB/feats.ark"]
    a_condition = sum(path.stat().st_size for path in files)
    options = parse_run_options(REPO / "egs/demo", [f"--workdir={work}", "--set=noise.snrs=10 5 0", "--stop-stage=3"])
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=a_condition))
    with pytest.raises(InputError, match="needs about"):
        driver.run(options)
    assert not (work / "data/synthetic_hiss_5dB").exists()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1.4 * a_condition))
    driver.run(options)
    assert (work / "feats/mfcc/synthetic_hiss_5dB/feats.ark").exists()
