"""Users' own Python files: importers, transforms and fusion rules.

Only an experiment's settings or a command line can name one. A model never does, so loading a model runs no code.
"""

import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import SimpleNamespace

from wordfuse.errors import InputError


@cache
def load_plugin(path: Path, needed: str) -> SimpleNamespace:
    """What the file defines. `needed` is a function that it must have, as in `apply(parameters, frames)`."""
    with blaming(path), _importing_from(path.parent):
        plugin = SimpleNamespace(**runpy.run_path(str(path)))
    if not callable(getattr(plugin, needed.partition("(")[0], None)):
        raise InputError(f"{path} has no function {needed}.")
    return plugin


@contextmanager
def blaming(path: Path | str) -> Iterator[None]:
    """A failure that passed through that file is reported with its line there."""
    try:
        yield
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        if isinstance(error, SyntaxError):
            raise InputError(f"{error.filename}:{error.lineno} is not valid Python: {error.msg}.") from error
        if isinstance(error, InputError | OSError) or not lines:
            raise
        raise InputError(f"{path}:{lines[-1]} failed: {type(error).__name__}: {error}") from error


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """The modules found there are forgotten afterwards, since another file's helpers may have the same names."""
    before = set(sys.modules)
    sys.path.append(str(folder))
    try:
        yield
    finally:
        new = sys.modules.keys() - before
        tops = {
            name: getattr(sys.modules[name], "__spec__", None)
            for name in new
            if "." not in name and name != __package__
        }
        beside = {name for name, spec in tops.items() if spec and _is_in(spec, folder)}
        for name in new:
            if name.partition(".")[0] in beside:
                del sys.modules[name]
        sys.path.remove(str(folder))


def _is_in(spec: ModuleSpec, folder: Path) -> bool:
    return any(Path(place).parent == folder for place in spec.submodule_search_locations or [spec.origin or ""])
