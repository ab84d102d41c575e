import os
import runpy
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from wordfuse.commandline import use_one_thread

use_one_thread()  # as in the stages; it must come before NumPy is imported

from helpers import REPO, Recipe  # noqa: E402

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def corpora():
    folder = Path(os.environ.get("WORDFUSE_CORPORA", REPO.parent / "shared" / "corpora"))
    if not folder.is_dir():
        pytest.skip("needs real recordings: set WORDFUSE_CORPORA (see docs/architecture.md)")
    return folder


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    """Synthetic: four speakers say four of the demo's words twice."""
    folder = tmp_path_factory.mktemp("corpus")
    runpy.run_path(str(REPO / "local" / "demo.py"))["generate"](folder, speakers=4, takes=2)
    for path in folder.glob("*/*"):
        if path.name.partition("-")[0] not in ("sam", "o", "chil", "yuk"):
            path.unlink()
    return folder


@pytest.fixture(scope="session")
def small_run(tmp_path_factory, small_corpus):
    """A finished experiment. Tests that change it take a copy."""
    recipe = Recipe(tmp_path_factory.mktemp("done") / "it's $a | work", small_corpus)
    recipe.printed = recipe.start("--nj", "2", cwd=small_corpus.parent)
    return recipe


@pytest.fixture
def recipe(tmp_path, small_corpus):
    """A small experiment that has not run yet, on its own copy of the corpus."""
    return Recipe(tmp_path / "work", shutil.copytree(small_corpus, tmp_path / "corpus"))
