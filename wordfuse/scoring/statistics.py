"""Intervals, and paired tests of two systems. Their `errors` are counts, for (conditions, utterances)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, ndtri

from wordfuse.arrays import Array

LEVEL = 0.05
FEWEST = 6  # units; with five, the least p-value there can be is 2 / 2**5
RESAMPLES = 4000
STEPS = 2**15  # at least, into which the sum of weighted differences is divided


def mcnemar(errors: Array, other_errors: Array) -> float:
    """In one condition, the exact two-sided p-value that each system is as often the worse."""
    worse, better = int((errors > other_errors).sum()), int((errors < other_errors).sum())
    return min(2 * float(bdtr(min(worse, better), worse + better, 0.5)), 1.0)


def holm(p_values: Array) -> Array:
    """p-values adjusted for testing all of them."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def significantly_worse(errors: Array, other_errors: Array) -> Array:
    """(conditions,): where the first system is."""
    p_values = holm(np.array([*map(mcnemar, errors, other_errors)]))
    return (p_values < LEVEL) & (errors.sum(axis=1) > other_errors.sum(axis=1))


@dataclass(frozen=True)
class Sample:
    """What was drawn independently: the speakers or, where there is only one, the recordings.

    One speaker's errors come together, so counting each utterance as new evidence would overstate every difference.
    """

    name: str
    units: Array  # the number of each utterance's
    weights: Array  # of each utterance; their mean is 1
    words: Array  # in each utterance's reference

    @classmethod
    def of(cls, speakers: Sequence[str], weights: Array | None = None, words: Array | None = None) -> "Sample":
        ones, (names, units) = np.ones(len(speakers)), np.unique(speakers, return_inverse=True)
        name, units = ("speakers", units) if len(names) > 1 else ("recordings", np.arange(len(units)))
        return cls(name, units, ones if weights is None else weights, ones if words is None else words)

    @property
    def size(self) -> int:
        return int(self.units.max()) + 1

    def accuracy(self, errors: Array) -> float:
        """In percent."""
        words = len(errors) * (self.words * self.weights).sum()
        return 100 * (1 - float((errors.sum(axis=0) * self.weights).sum() / words))

    def interval(self, errors: Array) -> tuple[float, float]:
        """The 95% percentile bootstrap interval of the accuracy in percent.

        With hardly any errors the resamples hardly differ, so it is widened to Wilson's over the words.
        """
        share = max(self.accuracy(errors) / 100, 0)
        spread = ndtri(LEVEL / 2) ** 2 * np.mean(self.weights**2) / self.words.sum()
        reach = np.sqrt(spread * (share * (1 - share) + spread / 4))
        wilson = 100 * (share + spread / 2 + np.array([-reach, reach])) / (1 + spread)
        totals = [np.bincount(self.units, self.weights * counts) for counts in (errors.mean(axis=0), self.words)]
        kinds, counts = np.unique(np.column_stack(totals), axis=0, return_counts=True)
        wrong, words = (np.random.default_rng(0).multinomial(self.size, counts / self.size, RESAMPLES) @ kinds).T
        low, high = np.quantile(100 - 100 * wrong / words, [LEVEL / 2, 1 - LEVEL / 2])
        return float(max(min(low, wilson[0]), 0)), float(min(max(high, wilson[1]), 100))

    def p_value(self, errors: Array, other_errors: Array) -> float:
        """Exact and two-sided: if the systems were alike, each unit's difference could as well have the other sign."""
        differences = np.bincount(self.units, self.weights * (errors.sum(axis=0) - other_errors.sum(axis=0))).round(9)
        if (self.weights != 1).any() and differences.any():  # the sums below are of whole numbers
            differences *= max(STEPS, 16 * self.size) / np.abs(differences).sum()
        differences = np.rint(differences).astype(int)
        total, spectrum = np.abs(differences).sum(), np.ones(1, complex)
        turns = np.exp(-2j * np.pi * np.fft.rfftfreq(total + 2))
        for size, count in zip(*np.unique(np.abs(differences), return_counts=True), strict=True):
            spectrum = spectrum * ((1 + turns**size) / 2) ** count
        # The chance of each sum of the positive differences.
        chances = np.fft.irfft(spectrum, total + 2)
        return float(np.clip(2 * chances[: (total - abs(differences.sum())) // 2 + 1].sum(), 0, 1))

    def verdict(self, errors: Array, other_errors: Array) -> tuple[str, str]:
        """The p-value, and what can be said of the first system."""
        said = "better" if self.accuracy(errors) > self.accuracy(other_errors) else "worse"
        if (p := self.p_value(errors, other_errors)) >= LEVEL:
            said = "no clear difference" if self.size >= FEWEST else f"too few {self.name} to tell"
        return "< 0.001" if p < 0.001 else f"{p:.3f}", said

    @property
    def method(self) -> str:
        said = f"Intervals are 95% bootstrap intervals over the {self.size:,} {self.name}. "
        said += "Tests are exact paired permutation tests over them, each two-sided at 5%."
        if (self.weights != 1).any():
            said += " In both, each word counts alike."
        if self.size < FEWEST:
            said += f" That is too few {self.name} for a test, which takes {FEWEST}, and the intervals are too narrow."
        return said
