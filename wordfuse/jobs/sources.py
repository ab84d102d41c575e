"""The source files that a job runs, found by following its imports, and loading a script as a module."""

import re
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType

from wordfuse.digests import digest, file_digest

PACKAGE = Path(__file__).resolve().parent.parent
SCRIPT_PREFIX = "wordfuse_script_"
# They decide which jobs there are, and nothing about what a job writes that its arguments do not show.
_NOT_FOLLOWED = "wordfuse.jobs", "wordfuse.recipe", "wordfuse.errors"
# Parsing every file would take as long as the rest of a rerun. These may find too much, which does no harm.
_IMPORT = re.compile(r"(?:from +\.*([\w.]*) +import|import) +(\([^)]*\)|.*)")
_CLASS = re.compile(r"^class (\w+).*\n(?:[ \t].*\n|\n)*", re.MULTILINE)


@cache
def load_script(path: Path) -> ModuleType:
    """Under the same name in every process, so that the tasks that it defines can be sent to workers."""
    module = ModuleType(SCRIPT_PREFIX + digest(path))
    sys.modules[module.__name__] = module
    module.__file__ = str(path)
    sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def module_file(module: str) -> Path:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def source_digest(script: Path, task: str, *others: Path) -> str:
    return digest(sorted(map(_cached_digest, {script, *source_files(*_imported_files(script, task), *others)})))


def source_files(*entries: Path) -> set[Path]:
    found, waiting = set(), list(entries)
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _imported_files(path)
    return found


_cached_digest = cache(file_digest)


@cache
def _imported_files(path: Path, task: str | None = None) -> list[Path]:
    """With `task`, without what those of the file's classes import that it does not use."""
    text = path.read_text("utf-8", "replace")
    if task:
        classes, text = {found[1]: found[0] for found in _CLASS.finditer(text)}, _CLASS.sub("", text) + task
        while used := classes.keys() & re.findall(r"\w+", text):
            text = "\n".join([text, *map(classes.pop, used)])
    modules = [module for module in _imported_modules(text) if not module.startswith(_NOT_FOLLOWED)]
    ours = (module_file(module) for module in modules if module.startswith("wordfuse."))
    beside = () if path.is_relative_to(PACKAGE) else _beside(path, modules)
    return [file for file in (*ours, *beside) if file.is_file()]


def _beside(path: Path, modules: Sequence[str]) -> Iterator[Path]:
    """Where a user's file may find those modules. One within a package of theirs counts from above that too."""
    for folder in path.parent, path.parent.parent:
        for module in (module for module in modules if not module.startswith("wordfuse")):
            yield folder.joinpath(*module.split(".")).with_suffix(".py")
            yield folder.joinpath(*module.split("."), "__init__.py")


def _imported_modules(text: str) -> Iterator[str]:
    for package, names in _IMPORT.findall(text):
        yield from filter(None, [package])
        yield from (f"{package}.{name}".strip(".") for name in re.findall(r"\w+(?:\.\w+)*", names))
