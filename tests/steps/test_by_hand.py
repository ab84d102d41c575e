"""A step that is run by hand does what it does in a recipe."""

import shutil
import sys

import pytest
from helpers import ENVIRONMENT, REPO, command, keyed, script

from wordfuse.recipe.layout import shared_steps

NOISY = "synthetic_hiss_10dB"


def same(ours, theirs, *patterns):
    files = [path.relative_to(theirs) for pattern in patterns for path in theirs.glob(pattern)]
    return files and all((ours / name).read_bytes() == (theirs / name).read_bytes() for name in files)


def test_each_step_writes_what_the_recipe_wrote(small_run, tmp_path):
    work, clean = small_run.work, small_run.work / "data/clean"
    script("steps/02_add_noise.py", clean, "noisy", "--noise", "synthetic_hiss", "--snr", "10", cwd=tmp_path)
    assert same(tmp_path / "noisy", work / "data" / NOISY, "wav/*", "mixing.tsv", "text")
    assert "synthetic" in (tmp_path / "noisy/label").read_text()
    script("steps/03_audio_features.py", "noisy", "feats", cwd=tmp_path)
    assert same(tmp_path / "feats", work / "feats/mfcc" / NOISY, "feats.ark", "feats.json")
    script("steps/04_lip_images.py", clean, tmp_path / "lips")
    assert same(tmp_path / "lips/part1", work / "feats/lips/part1", "feats.ark")
    for data, system in (clean, "audio"), (work / "feats/lips/clean", "lips"):
        script("steps/05_train_hmms.py", data, tmp_path / system / "model")
        assert same(tmp_path / system / "model", work / "exp/all" / system, "model.*", "ali.ark")
    for data, system, condition in ("noisy", "audio", NOISY), ("feats", "audio", NOISY), ("lips", "lips", "clean"):
        model = work / "exp/fold1" / system
        script("steps/07_decode.py", data, model, "decode", cwd=tmp_path)
        staged = (model / f"decode_{condition}/scores.tsv").read_text(encoding="utf-8").splitlines()
        assert set(staged) < set((tmp_path / "decode/scores.tsv").read_text(encoding="utf-8").splitlines())


def test_a_data_dir_elsewhere_keeps_its_relative_paths_and_takes_the_settings_given(small_run, tmp_path):
    shutil.copytree(small_run.work / "data/clean", tmp_path / "data/clean")
    options = "--noise=synthetic_hiss", "--snr=10", "--config", REPO / "egs/demo/conf/experiment.yaml"
    script("steps/02_add_noise.py", "data/clean", "noisy", *options, cwd=tmp_path)
    assert same(tmp_path / "noisy", small_run.work / "data" / NOISY, "wav/*")
    assert keyed(tmp_path / "noisy/wav.scp")["synth01-o-1"] == str(tmp_path / "noisy/wav/synth01-o-1.wav")
    assert "needs --noise-dir" in script(
        "steps/02_add_noise.py", "noisy", "x", "--noise=f16", "--snr=0", cwd=tmp_path, fails=True
    )


def test_a_step_writes_only_to_a_new_folder_or_its_own_output(small_run):
    clean, model = small_run.work / "data/clean", small_run.work / "exp/fold1/audio"
    assert "also an input" in script("steps/03_audio_features.py", clean, clean, fails=True)
    assert "did not write" in script("steps/03_audio_features.py", clean, small_run.corpus, fails=True)
    assert "did not write" in script("steps/03_audio_features.py", clean, model, fails=True)


@pytest.mark.parametrize("name", shared_steps())
def test_planning_a_step_limits_the_threads_and_loads_nothing_slow(name):
    program = (
        "import runpy, sys; runpy.run_path(sys.argv[1]); import numpy, threadpoolctl;"
        "print({pool['num_threads'] for pool in threadpoolctl.threadpool_info()},"
        "{'torch', 'numba', 'pandas', 'matplotlib', 'av', 'cv2', 'scipy'} & set(sys.modules))"
    )
    unlimited = {name: value for name, value in ENVIRONMENT.items() if "THREADS" not in name}
    assert command(sys.executable, "-c", program, REPO / "steps" / name, env=unlimited).strip() == "{1} set()"
