"""MATLAB files, in which some corpora are published."""

import zlib
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError


def read_matlab(path: Path) -> dict[str, Array]:
    """The file's numeric arrays; there is at least one."""
    from scipy.io.matlab import MatReadError, loadmat  # slow to import

    try:
        contents = loadmat(path)
    except (MatReadError, ValueError, TypeError, IndexError, OSError, NotImplementedError, zlib.error) as error:
        raise InputError(f"{path} cannot be read as a MATLAB file ({error})") from error
    arrays = {k: v for k, v in contents.items() if isinstance(v, np.ndarray) and v.dtype.kind in "iuf" and v.size}
    if not arrays or not all(np.isfinite(values).all() for values in arrays.values()):
        raise InputError(f"{path} holds no numbers, or NaN among them")
    return arrays
