"""The source files that a job runs, found by following its imports through the package."""

import ast
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from wordfuse.digests import digest, file_digest
from wordfuse.errors import InputError
from wordfuse.experiment.layout import PACKAGE

# They decide nothing about what a job writes.
_NOT_FOLLOWED = {"errors.py", "output.py", "layout.py"}


def module_file(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


def source_files(*entries: Path) -> set[Path]:
    found, waiting = set(), list(entries)
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _imported_files(path)
    return found


@cache
def source_digest(*entries: Path) -> str:
    return digest(sorted(map(_cached_digest, source_files(*entries))))


_cached_digest = cache(file_digest)


@cache
def _imported_files(path: Path) -> list[Path]:
    modules = list(_imported_modules(path))
    ours = (module_file(module) for module in modules if module.startswith("wordfuse."))
    beside = () if path.is_relative_to(PACKAGE) else _beside(path, modules)
    return [file for file in (*(file for file in ours if file.name not in _NOT_FOLLOWED), *beside) if file.is_file()]


def _beside(path: Path, modules: Sequence[str]) -> Iterator[Path]:
    """Where a user's file may find those modules. One within a package of theirs counts from above that too."""
    for folder in path.parent, path.parent.parent:
        for module in (module for module in modules if not module.startswith("wordfuse")):
            yield folder.joinpath(*module.split(".")).with_suffix(".py")
            yield folder.joinpath(*module.split("."), "__init__.py")


def _imported_modules(path: Path) -> Iterator[str]:
    try:
        tree = ast.parse(path.read_bytes(), str(path))
    except SyntaxError as error:
        raise InputError(f"{path}:{error.lineno} is not valid Python: {error.msg}.") from error
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
