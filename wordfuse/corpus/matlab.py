"""MATLAB files, in which some corpora are published."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError


def read_matlab(path: Path) -> dict[str, Array]:
    """The file's numeric arrays; there is at least one."""
    from scipy.io.matlab import loadmat  # slow to import

    with _reading(path):
        contents = loadmat(path)
    arrays = {k: v for k, v in contents.items() if isinstance(v, np.ndarray) and v.dtype.kind in "iuf" and v.size}
    if not arrays or not all(np.isfinite(values).all() for values in arrays.values()):
        raise InputError(f"{path} holds no numbers, or NaN among them")
    return arrays


def largest_size(path: Path) -> int:
    """The number of values in the file's largest array, from the headers alone."""
    from scipy.io.matlab import whosmat

    with _reading(path):
        return max((int(math.prod(shape)) for _, shape, _ in whosmat(path)), default=0)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    from scipy.io.matlab import MatReadError

    try:
        yield
    except (MatReadError, ValueError, TypeError, IndexError, OSError, NotImplementedError, zlib.error) as error:
        raise InputError(f"{path} cannot be read as a MATLAB file ({error})") from error
