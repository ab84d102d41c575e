"""Steadying a track of measurements over time."""

import numpy as np

from wordfuse.arrays import Array


def smooth(times: Array, values: Array, at: Array, seconds: float) -> Array:
    """(len(at), dim) from `values` measured at `times`: a running median, and then a running mean.

    The median drops false detections, and the mean removes the steps that it leaves.
    """
    near = np.abs(times[:, None] - times) <= seconds / 2
    medians = np.stack([np.median(values[row], axis=0) for row in near])
    means = near @ medians / near.sum(axis=1, keepdims=True)
    return np.column_stack([np.interp(at, times, column) for column in means.T])
