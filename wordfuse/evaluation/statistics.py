"""Paired tests of two systems on the same utterances."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from wordfuse.arrays import Array

LEVEL = 0.05


def mcnemar(wrong: Array, other_wrong: Array) -> float:
    """The exact two-sided p-value that two systems err equally often."""
    only, other_only = int((wrong & ~other_wrong).sum()), int((other_wrong & ~wrong).sum())
    return min(2 * float(bdtr(min(only, other_only), only + other_only, 0.5)), 1.0)


def holm(p_values: Array) -> Array:
    """p-values adjusted for testing all of them."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


@dataclass(frozen=True)
class Comparison:
    errors: int
    other_errors: int
    worse_in: list[str]  # the conditions where it is significantly worse

    @property
    def never_worse(self) -> bool:
        return self.errors <= self.other_errors and not self.worse_in


def compare(wrong: Mapping[str, Array], other_wrong: Mapping[str, Array]) -> Comparison:
    """Both give, for each condition, which utterances a system gets wrong."""
    p_values = holm(np.array([mcnemar(wrong[name], other_wrong[name]) for name in wrong]))
    significant = (name for name, p in zip(wrong, p_values, strict=True) if p < LEVEL)
    return Comparison(
        sum(int(errors.sum()) for errors in wrong.values()),
        sum(int(other_wrong[name].sum()) for name in wrong),
        [name for name in significant if wrong[name].sum() > other_wrong[name].sum()],
    )
