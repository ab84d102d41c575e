"""A runnable copy of a recipe, anywhere on disk."""

import shlex
import shutil
import sys
from pathlib import Path

from wordfuse.errors import InputError, suggestion
from wordfuse.recipe.config import load_experiment
from wordfuse.recipe.layout import ROOT, recipes
from wordfuse.textfiles import read_text, write_text

PATH_SH = """\
# shellcheck shell=bash
# Puts the wordfuse that made this folder on PATH. After moving or replacing it, change these two lines.
WORDFUSE_PYTHON=${{WORDFUSE_PYTHON:-{python}}}
. {path_sh}
"""


def init(folder: Path, recipe: str) -> None:
    """Its settings, importer and list of stages are copied. `steps` and `utils` are links, as in Kaldi."""
    if recipe not in recipes():
        raise InputError(f"there is no recipe {recipe}. {suggestion(recipe, recipes())}")
    if folder.exists() and (not folder.is_dir() or any(not entry.name.startswith(".") for entry in folder.iterdir())):
        raise InputError(f"{folder} is not empty. Name a new folder.")
    source = ROOT / "egs" / recipe
    importer = load_experiment([source / "conf" / "experiment.yaml"], []).corpus.importer
    copies = {f"conf/{path.name}": path for path in (source / "conf").iterdir()}
    copies |= {"README.md": source / "README.md", f"local/{importer}.py": ROOT / "local" / f"{importer}.py"}
    for name, path in copies.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, folder / name)
    for shared in "steps", "utils":
        (folder / shared).symlink_to(ROOT / shared)
    paths = {"python": shlex.quote(sys.executable), "path_sh": shlex.quote(str(ROOT / "path.sh"))}
    write_text(folder / "path.sh", PATH_SH.format(**paths))
    head = read_text(source / "run.sh").replace("/../../path.sh", "/path.sh").partition("exec ")[0]
    write_text(folder / "run.sh", head + "\n" + read_text(ROOT / "steps" / "run_stages.sh").partition("\n\n")[2])
    (folder / "run.sh").chmod(0o755)
