"""Intervals, and paired tests of two systems on the same utterances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, ndtri

from wordfuse.arrays import Array

LEVEL = 0.05
FEWEST = 6  # units; with five, the least p-value there can be is 2 / 2**5
RESAMPLES = 4000
STEPS = 2**15  # at least, into which the sum of weighted differences is divided


def accuracy(wrong: Array) -> float:
    """In percent."""
    return 100 * (1 - float(wrong.mean()))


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
class ByCondition:
    errors: int
    other_errors: int
    worse_in: list[str]  # the conditions where it is significantly worse

    @property
    def never_worse(self) -> bool:
        return self.errors <= self.other_errors and not self.worse_in


def by_condition(wrong: Mapping[str, Array], other_wrong: Mapping[str, Array]) -> ByCondition:
    """Both give, for each condition, which utterances a system gets wrong."""
    p_values = holm(np.array([mcnemar(wrong[name], other_wrong[name]) for name in wrong]))
    significant = (name for name, p in zip(wrong, p_values, strict=True) if p < LEVEL)
    return ByCondition(
        sum(int(errors.sum()) for errors in wrong.values()),
        sum(int(other_wrong[name].sum()) for name in wrong),
        [name for name in significant if wrong[name].sum() > other_wrong[name].sum()],
    )


@dataclass(frozen=True)
class Sample:
    """What was drawn independently: the speakers or, where there is only one, the recordings.

    One speaker's errors come together, so counting each utterance as new evidence would overstate every difference.
    """

    units: Array  # the number of each utterance's
    name: str
    weights: Array  # of each utterance; their mean is 1

    @classmethod
    def of(cls, speakers: Sequence[str], weights: Array | None = None) -> "Sample":
        names, units = np.unique(speakers, return_inverse=True)
        weights = np.ones(len(units)) if weights is None else weights
        return cls(units, "speakers", weights) if len(names) > 1 else cls(np.arange(len(units)), "recordings", weights)

    @property
    def is_weighted(self) -> bool:
        return bool((self.weights != 1).any())

    def accuracy(self, wrong: Array) -> float:
        """In percent. `wrong` is (conditions, utterances), here and below."""
        return 100 * (1 - float((wrong.sum(axis=0) * self.weights).sum() / (len(wrong) * self.weights.sum())))

    @property
    def size(self) -> int:
        return int(self.units.max()) + 1

    @property
    def can_tell(self) -> bool:
        """Whether a system that is better for every one of them would be significantly so."""
        return self.size >= FEWEST

    def interval(self, wrong: Array) -> tuple[float, float]:
        """The 95% percentile bootstrap interval of the accuracy in percent.

        With hardly any errors the resamples hardly differ, so it is widened to Wilson's over the utterances.
        """
        share, spread = self.accuracy(wrong) / 100, ndtri(LEVEL / 2) ** 2 * np.mean(self.weights**2) / wrong.shape[1]
        reach = np.sqrt(spread * (share * (1 - share) + spread / 4))
        wilson = 100 * (share + spread / 2 + np.array([-reach, reach])) / (1 + spread)
        totals = np.column_stack([np.bincount(self.units, self.weights * part) for part in (wrong.mean(axis=0), 1)])
        kinds, counts = np.unique(totals, axis=0, return_counts=True)
        errors, words = (np.random.default_rng(0).multinomial(self.size, counts / self.size, RESAMPLES) @ kinds).T
        low, high = np.quantile(100 - 100 * errors / words, [LEVEL / 2, 1 - LEVEL / 2])
        return float(max(min(low, wilson[0]), 0)), float(min(max(high, wilson[1]), 100))

    def p_value(self, wrong: Array, other_wrong: Array) -> float:
        """Exact and two-sided: if the systems were alike, each unit's difference could as well have the other sign."""
        differences = np.bincount(self.units, self.weights * (wrong.sum(axis=0) - other_wrong.sum(axis=0))).round(9)
        if self.is_weighted and differences.any():  # the sums below are of whole numbers
            differences *= max(STEPS, 16 * self.size) / np.abs(differences).sum()
        differences = np.rint(differences).astype(int)
        total, spectrum = np.abs(differences).sum(), np.ones(1, complex)
        turns = np.exp(-2j * np.pi * np.fft.rfftfreq(total + 2))
        for size, count in zip(*np.unique(np.abs(differences), return_counts=True), strict=True):
            spectrum = spectrum * ((1 + turns**size) / 2) ** count
        # The chance of each sum of the positive differences.
        chances = np.fft.irfft(spectrum, total + 2)
        return float(np.clip(2 * chances[: (total - abs(differences.sum())) // 2 + 1].sum(), 0, 1))

    def verdict(self, wrong: Array, other_wrong: Array) -> tuple[str, str]:
        """The p-value, and what can be said of the first system."""
        said = "better" if self.accuracy(wrong) > self.accuracy(other_wrong) else "worse"
        if (p := self.p_value(wrong, other_wrong)) >= LEVEL:
            said = "no clear difference" if self.can_tell else f"too few {self.name} to tell"
        return "< 0.001" if p < 0.001 else f"{p:.3f}", said

    @property
    def method(self) -> str:
        few = (
            ""
            if self.can_tell
            else (f" That is too few {self.name} for a test, which takes {FEWEST}, and the intervals are too narrow.")
        )
        alike = " In both, each word counts alike." if self.is_weighted else ""
        return (
            f"Intervals are 95% bootstrap intervals over the {self.size:,} {self.name}. Tests are exact paired "
            f"permutation tests over them, each two-sided at 5%.{alike}{few}"
        )
