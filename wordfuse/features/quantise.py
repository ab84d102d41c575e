"""Vector quantisation: each frame as its nearest codeword in each of several codebooks."""

from collections.abc import Iterable

import numpy as np

from wordfuse.arrays import Array
from wordfuse.errors import InputError

FRAMES_PER_CODEWORD = 100  # are enough to fit on
ITERATIONS = 15


def fit_codebooks(utterances: Iterable[Array], count: int, codewords: int) -> Array:
    """(count, codewords, dim / count) by k-means: one codebook for each equal part of a frame's values."""
    from sklearn.cluster import KMeans  # slow to import, and scoring does without it

    frames = np.concatenate(list(utterances))
    if len(frames) < codewords:
        raise InputError(f"transform.codewords is {codewords}, but there are only {len(frames)} frames. Lower it.")
    sample = frames[np.random.default_rng(0).permutation(len(frames))[: FRAMES_PER_CODEWORD * codewords]]
    means = KMeans(codewords, init="random", n_init=1, max_iter=ITERATIONS, random_state=0)
    return np.stack([means.fit(part).cluster_centers_ for part in np.split(sample, count, axis=1)])


def quantise(frames: Array, codebooks: Array) -> Array:
    """(frames, codebooks) indices, as floats like any other feature."""
    parts = frames.reshape(len(frames), len(codebooks), -1).swapaxes(0, 1)
    nearness = parts @ codebooks.swapaxes(1, 2) - np.square(codebooks).sum(axis=2)[:, None] / 2
    return np.ascontiguousarray(nearness.argmax(axis=2).T, np.float32)
