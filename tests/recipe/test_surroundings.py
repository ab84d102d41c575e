"""What wordfuse does to, and needs of, the machine around it: the home folder, a writable install, a Python."""

import os
import shutil
import sys
import tomllib

import pytest
from helpers import ENVIRONMENT, REPO, command, tiny_whisper
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

RELEASED = REPO / "tests/released"
PROJECT = tomllib.loads((REPO / "pyproject.toml").read_text(encoding="utf-8"))["project"]
RECOGNISE = (
    "from wordfuse import Recognizer;"
    f"print(Recognizer.load({str(RELEASED / 'export')!r}).recognize({str(RELEASED / 'clip/sam-1.wav')!r}).best)"
)


def at_home(home):
    """ONNX Runtime also keeps quiet where it finds a sign of CI, so little else is passed on."""
    kept = "PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "WORDFUSE_PYTHON"
    return {"HOME": str(home), **{name: ENVIRONMENT[name] for name in kept if name in ENVIRONMENT}}


def files_in(home):
    """Without matplotlib's list of fonts, and compiled code."""
    files = (path.relative_to(home) for path in home.rglob("*") if path.is_file())
    return [path for path in files if not {"matplotlib", "fontconfig", "numba"} & set(path.parts)]


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", RECOGNISE],
        ["-c", "from wordfuse.cli import main; main()", "recognize", RELEASED / "export", RELEASED / "clip/sam-1.wav"],
    ],
    ids=["library", "command"],
)
def test_recognising_writes_no_identifier(tmp_path, arguments):
    assert "삼" in command(sys.executable, *arguments, env=at_home(tmp_path))
    assert files_in(tmp_path) == []


def test_a_run_with_every_dependency_writes_no_identifier(recipe, tmp_path):
    (home := tmp_path / "home").mkdir()
    whisper = tiny_whisper(tmp_path / "whisper")
    settings = f"whisper={{model: {whisper}, layers: 1}}", "system.whisper.network={epochs: 1, least_examples: 0}"
    settings += "noise.train_snrs=0", "noise.snrs=0"
    options = "--systems=whisper", "--only-folds=1", *(f"--set={setting}" for setting in settings)
    assert "| whisper" in recipe.start(*options, env=at_home(home))
    assert files_in(home) == []


def test_recognising_leaves_a_programs_threads_alone():
    before, after = "import torch; torch.set_num_threads(5); torch.ones(9).sum()", "print(torch.get_num_threads())"
    assert command(sys.executable, "-c", f"{before}; {RECOGNISE}; {after}").split() == ["삼", "5"]


def test_a_read_only_install_works_without_a_home(tmp_path):
    """Root may write anywhere, so files stand where the caches' folders would have to be."""
    package = shutil.copytree(REPO / "wordfuse", tmp_path / "wordfuse", ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(package.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    draw = (
        "import pathlib; from wordfuse.report import plotting; print(plotting.__file__);"
        "plotting.save_figure(plotting.new_figure('a', 2, 2, 1, 1)[0], pathlib.Path('figure.png'))"
    )
    environment = at_home(os.devnull) | {"PYTHONPATH": str(tmp_path)}
    printed = command(sys.executable, "-c", f"{RECOGNISE}; {draw}", env=environment, cwd=tmp_path)
    assert "삼" in printed
    assert str(package) in printed
    assert (tmp_path / "figure.png").exists()


def test_every_dependency_is_pinned_within_its_range():
    lines = [line for path in REPO.glob("requirements*.txt") for line in path.read_text().splitlines()]
    pins = dict(line.lower().split("==") for line in lines if "==" in line)
    for declared in map(Requirement, PROJECT["dependencies"]):
        assert pins[declared.name] in declared.specifier, declared


@pytest.mark.parametrize("minor", [10, 11, 14, 15])
def test_make_venv_takes_only_a_declared_python(tmp_path, minor):
    (tmp_path / "utils").mkdir()
    for name in "utils/make_venv.sh", "requirements.txt", "pyproject.toml":
        shutil.copy(REPO / name, tmp_path / name)
    # It gives that version, and makes no venv.
    pretend = f"import sys; sys.version_info = (3, {minor}, 0); "
    (tmp_path / "python").write_text(f'#!/bin/sh\n[ "$1" = -c ] && exec "{sys.executable}" -c "{pretend}$2"\n')
    (tmp_path / "python").chmod(0o755)
    script = "bash", tmp_path / "utils/make_venv.sh", "requirements.txt"
    printed = command(*script, env=ENVIRONMENT | {"PYTHON": "./python"}, fails=True)
    declared = f"3.{minor}.0" in SpecifierSet(PROJECT["requires-python"])
    assert ("cannot make a venv" if declared else "needs Python 3.11 to 3.14") in printed
