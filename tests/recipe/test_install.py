"""Downloads, from a server on loopback, and the wheel."""

import shutil
import sys
import tarfile
import zipfile

import numpy as np
import pytest
import scipy.io
import soundfile
from helpers import ENVIRONMENT, REPO, SMALL, Recipe, command, keyed, play_backwards, script, serving

from wordfuse.errors import InputError
from wordfuse.intake.download import unpack


@pytest.fixture
def site(tmp_path, small_corpus):
    """Synthetic recordings in the layouts of FSDD and the Arabic commands, and a noise in NOISEX-92's format."""
    folder = tmp_path / "site"
    folder.mkdir()
    with zipfile.ZipFile(folder / "fsdd.zip", "w") as fsdd, zipfile.ZipFile(folder / "asc.zip", "w") as asc:
        for speaker in "synth01", "synth02":
            for digit, (name, gloss) in enumerate([("o", "up"), ("sam", "zoom in")]):
                fsdd.write(small_corpus / speaker / f"{name}-1.wav", f"top/recordings/{digit}_{speaker}_0.wav")
                asc.write(small_corpus / speaker / f"{name}-1.wav", f"top/dataset/{gloss}/{speaker}_NO_01.wav")
    scipy.io.savemat(folder / "f16.mat", {"f16": np.random.default_rng(0).normal(0, 3000, (60000, 1))})
    (folder / "pink.mat").write_text("<html>moved</html>")
    with serving(folder) as address:
        yield folder, address


@pytest.mark.parametrize("name", ["fsdd", "asc"])
def test_corpora_and_noises_download_themselves_once(site, tmp_path, name):
    (folder, address), recipe = site, Recipe(tmp_path / "work", None, name)
    settings = f"corpus.url={address}/{name}.zip", f"noise.url={address}", "noise={test: f16, snrs: 5, dev: []}"
    recipe.run("--stop-stage", "2", "--systems", "audio", *(f"--set={setting}" for setting in settings))
    assert len(keyed(recipe.work / "data/f16_5dB/wav.scp")) == 4
    shutil.rmtree(folder)
    recipe.run("--stop-stage", "2", "--systems", "audio", "--set", "noise.snrs=0")
    assert len(keyed(recipe.work / "data/f16_0dB/wav.scp")) == 4


def test_repairs_to_an_unpacked_corpus_are_kept_and_used(site, tmp_path):
    recipe, corpus = Recipe(tmp_path / "work", None, "fsdd"), tmp_path / "work/corpus/fsdd/top/recordings"
    recipe.run("--stop-stage", "1", "--corpus", site[0] / "fsdd.zip")
    before = keyed(recipe.work / "data/clean/utt2hash")
    shutil.copy(corpus / "0_synth01_0.wav", corpus / "0_synth03_0.wav")
    play_backwards(corpus / "0_synth01_0.wav")
    recipe.run("--stop-stage", "1")
    hashes = keyed(recipe.work / "data/clean/utt2hash")
    assert hashes["synth01-zero-00"] != before["synth01-zero-00"] == hashes["synth03-zero-00"]
    script("steps/02_add_noise.py", recipe.work / "data/clean", tmp_path / "out", "--noise=synthetic_hiss", "--snr=5")
    assert soundfile.info(tmp_path / "out/wav/synth01-zero-00.wav").samplerate == 8000


@pytest.mark.parametrize(("name", "kind"), [("../out", tarfile.REGTYPE), ("link", tarfile.SYMTYPE)])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, name, kind):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, ".."
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(member)
    with pytest.raises(InputError, match="a link, or lies outside"):
        unpack(tmp_path / "a.tar", tmp_path / "corpus", "")


def test_a_failed_download_says_what_to_get_and_where_to_put_it(site, tmp_path):
    (folder, address), recipe = site, Recipe(tmp_path / "work", None, "fsdd")
    for name in "gone.zip", "pink.mat":
        printed = recipe.run("--set", f"corpus.url={address}/{name}", "--set", f"noise.url={address}", fails=True)
        assert f"Get {address}/{name}" in printed
        assert "--corpus" in printed
    for noise in "white", "pink":
        printed = recipe.run(
            "--corpus", folder / "fsdd.zip", "--systems", "audio", f"--set=noise={{test: {noise}, dev: []}}", fails=True
        )
        assert f"Get NOISEX-92's {noise}.mat" in printed
        assert "--noise-dir" in printed
        assert not list(recipe.work.glob(f"data/{noise}*"))


def test_a_corpus_that_cannot_be_downloaded_says_where_it_is(tmp_path):
    assert "zenodo.org" in Recipe(tmp_path, None, "grid").run(fails=True)


@pytest.mark.skipif(not (REPO / ".git").exists(), reason="needs a git checkout")
def test_pip_installs_from_git(tmp_path):
    options = "--no-deps", "--no-index", "--no-compile", "--no-build-isolation", "--target", tmp_path / "installed"
    command(sys.executable, "-m", "pip", "install", *options, f"git+{REPO.as_uri()}")
    env = {**ENVIRONMENT, "PYTHONPATH": str(tmp_path / "installed")}
    command(tmp_path / "installed/bin/wordfuse", "init", tmp_path / "mine", "--from", "demo", env=env, cwd=tmp_path)
    assert (tmp_path / "mine/steps").resolve().is_relative_to(tmp_path / "installed")
    assert "would run" in command(tmp_path / "mine/run.sh", "--dry-run", env=env, cwd="/")


def test_the_wheel_carries_the_recipes(tmp_path, small_corpus):
    command(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, REPO)
    wheel = next(tmp_path.glob("*.whl"))
    names = zipfile.ZipFile(wheel).namelist()
    assert "wordfuse/share/egs/avletters/conf/take3.yaml" in names
    assert not any("/work/" in name or name.startswith(("tests", "egs")) for name in names)
    installed = tmp_path / "installed"
    command(
        sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile", "--target", installed, wheel
    )
    env = {**ENVIRONMENT, "PYTHONPATH": str(installed)}
    del env["WORDFUSE_PYTHON"]

    mine = tmp_path / "my recipe"
    command(installed / "bin" / "wordfuse", "init", mine, "--from", "demo", env=env, cwd=tmp_path)
    assert (mine / "steps").resolve().is_relative_to(installed)
    options = [
        "--corpus",
        small_corpus,
        "--systems",
        "audio",
        "--only-folds",
        "1",
        *(f"--set={setting}" for setting in SMALL),
    ]
    assert "| audio" in command(mine / "run.sh", *options, env=env, cwd="/")
    score = ". ./path.sh && utils/score.py --present work/data/clean/text work/results/hyp/audio/clean.txt"
    assert "%WER" in command("bash", "-c", score, env=env, cwd=mine)
    assert not list(tmp_path.rglob(".venv"))
    assert "not empty" in command(installed / "bin" / "wordfuse", "init", mine, env=env, fails=True)
