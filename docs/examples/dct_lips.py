"""Lip features: the coefficients of each mouth image's 2-D DCT that vary most over the training utterances."""

from collections.abc import Mapping

import numpy as np
from scipy.fft import dctn

from wordfuse.arrays import Array
from wordfuse.features.settings import IMAGE_SHAPE


def fit(utterances: Mapping[str, Array], text: Mapping[str, str]) -> dict[str, Array]:
    variances = np.mean([_dct(frames).var(axis=0) for frames in utterances.values()], axis=0)
    return {"kept": np.argsort(-variances)[:15]}


def apply(parameters: Mapping[str, Array], frames: Array) -> Array:
    return _dct(frames)[:, parameters["kept"]]


def _dct(frames: Array) -> Array:
    return dctn(frames.reshape(-1, *IMAGE_SHAPE), axes=(1, 2), norm="ortho").reshape(len(frames), -1)
