"""Users' own Python files: importers, transforms and fusion rules.

Only an experiment's settings or a command line can name one. A model never does, so loading a model runs no code.
"""

import runpy
import sys
import traceback
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from wordfuse.errors import InputError


@cache
def load_plugin(path: Path, needed: str) -> SimpleNamespace:
    """What the file defines. `needed` is a function that it must have, as in `apply(parameters, frames)`."""
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # so that it can import the files beside it
    try:
        plugin = SimpleNamespace(**runpy.run_path(str(path)))
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}:{lines[-1]}" if lines else path
        raise InputError(f"{place} cannot be loaded: {type(error).__name__}: {error}") from error
    if not callable(getattr(plugin, needed.partition("(")[0], None)):
        raise InputError(f"{path} has no function {needed}.")
    return plugin
