"""Arrays, and saving them with a description as plain data: NAME.json beside NAME.npz."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordfuse.errors import InputError
from wordfuse.textfiles import read_text, write_json

Array = NDArray[Any]


def sigmoid(x: Array) -> Array:
    """SciPy's takes longer to import than a recogniser to start."""
    return np.exp(-np.logaddexp(0, -x))


def unit_rows(rows: Array) -> Array:
    return rows / np.sqrt(np.square(rows).sum(axis=1, keepdims=True) + 1e-12)


def numbers(values: Array, digits: int = 7) -> str:
    return " ".join(value if isinstance(value, str) else f"{value:.{digits}g}" for value in values.tolist())


def plain_arrays(values: object, source: str) -> dict[str, Array]:
    """What a user's function returned, if it can be saved."""
    arrays = {str(name): np.asarray(array) for name, array in values.items()} if isinstance(values, Mapping) else None
    if arrays is None or any(array.dtype.hasobject for array in arrays.values()):
        raise InputError(f"{source} must return a dict of numbers or arrays.")
    if taken := arrays.keys() & {"file", "allow_pickle"}:
        raise InputError(f"{source} returns {min(taken)!r}, a name that NumPy cannot save. Call it something else.")
    return arrays


def save_arrays(stem: Path, version: int, description: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
    write_json(stem.with_suffix(".json"), {"version": version, **description})
    np.savez(stem.with_suffix(".npz"), allow_pickle=False, **arrays)


@contextmanager
def loading(stem: Path, version: int, remedy: str) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """What `save_arrays` wrote. Pickled entries are refused unread, and what the block cannot use counts as damage."""
    path = stem.with_suffix(".json")
    try:
        description = json.loads(read_text(path))
        if description["version"] != version:
            raise InputError(
                f"{path} has format version {description['version']}, and this wordfuse reads version {version}. "
                "Upgrade wordfuse."
            )
        with np.load(stem.with_suffix(".npz"), allow_pickle=False) as archive:
            yield description, dict(archive)
    except (ValueError, LookupError, OverflowError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} or {stem.name}.npz is damaged, or holds more than plain data. {remedy}") from error
