"""Accepting or rejecting an answer: a method's score, and a threshold chosen on held-out speakers and words."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from wordfuse.arrays import Array, load_arrays, save_arrays
from wordfuse.decisions import confidence
from wordfuse.decisions.fusion import Parameters
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import RejectionSettings
from wordfuse.errors import InputError

FORMAT_VERSION = 1

# What a held-out row is: a word that the model knows; one left out of its training; one made by splicing or
# reversing; no speech at all.
Kind = Literal["command", "left out", "made up", "noise"]
INTRUDER_SHARES: Mapping[Kind, float] = {"left out": 0.9, "made up": 0.05, "noise": 0.05}
EVEN_ODDS = 0.5  # the least confidence that is accepted, where held-out words are too few to tell
NOISE_FALSE_ALARMS = 0.1  # as a share of the rate that is allowed for words


@dataclass(frozen=True)
class HeldOut:
    """Each array has an entry for each row of `table`."""

    table: ScoreTable
    right: Array
    kinds: Array
    noisy: Array

    def groups(self, kind: Kind) -> list[Array]:
        """The rows of a kind that any word could score: those in quiet, and those in noise, if there are any."""
        rows = self.table.scored & (self.kinds == kind)
        return [own for own in (rows & ~self.noisy, rows & self.noisy) if own.any()]

    def shows(self, rate: float) -> bool:
        """Whether there are enough left-out words to choose a threshold for that false-alarm rate on."""
        return rate * (1 + min((rows.sum() for rows in self.groups("left out")), default=-1)) >= 1

    def weights(self, intruders: float) -> Array:
        """Such that intruders have that share of the whole, and quiet and noise count alike."""
        shares = {kind: share for kind, share in INTRUDER_SHARES.items() if self.groups(kind)}
        shares = {kind: intruders * share / sum(shares.values()) for kind, share in shares.items()}
        shares["command"] = 1 - intruders
        weights = np.zeros(len(self.right))
        for kind, share in shares.items():
            for rows in (groups := self.groups(kind)):
                weights[rows] = share / len(groups) / rows.sum()
        return weights / weights.sum()


@dataclass(frozen=True)
class Rejector:
    """Its folder holds `rejection.json` and `rejection.npz`. Every method but `confidence` is a column of evidence."""

    method: str
    parameters: Parameters
    threshold: float
    right_scores: Array  # (101,) the percentiles of held-out right answers' scores

    @classmethod
    def fit(cls, method: str, held_out: HeldOut, settings: RejectionSettings) -> "Rejector":
        """The lowest threshold that keeps to the false-alarm rate both in quiet and in noise."""
        enough = held_out.shows(rate := settings.false_alarm / 100)
        if not (words := held_out.groups("left out") + held_out.groups("made up") * (not enough)):
            raise InputError("no held-out utterance could be scored, so there is nothing to choose a threshold on.")
        parameters: Parameters = {}
        if method == "confidence":
            parameters = confidence.fit(held_out.table, held_out.right, held_out.weights(settings.intruders / 100))
        unset = cls(method, parameters, -np.inf, np.zeros(1))
        scores = unset.scores(held_out.table)
        # A new intruder beats the k-th highest of n with probability k / (n + 1).
        cuts = [threshold_at(scores[rows], max(rate - (1 - rate) / rows.sum(), 0)) for rows in words]
        if method == "confidence":  # the paper's tests cannot tell noise from words, and would then accept nothing
            cuts += [EVEN_ODDS] * (not enough)
            cuts += [threshold_at(scores[rows], NOISE_FALSE_ALARMS * rate) for rows in held_out.groups("noise")]
        right = np.quantile(scores[held_out.right], np.linspace(0, 1, 101)) if held_out.right.any() else np.zeros(1)
        return replace(unset, threshold=max(cuts), right_scores=right)

    def misses(self, threshold: float) -> float:
        """The share of held-out right answers that it would reject."""
        return float(np.interp(threshold, self.right_scores, np.linspace(0, 1, len(self.right_scores))))

    def scores(self, table: ScoreTable) -> Array:
        """Higher means accept. Where no word has a score, the least there is."""
        if self.method == "confidence":
            return np.where(table.scored, confidence.confidence(self.parameters, table), 0)
        return np.where(table.scored, table.evidence[self.method], -np.inf)

    def save(self, folder: Path) -> None:
        description = {"method": self.method, "threshold": self.threshold}
        save_arrays(
            folder / "rejection", FORMAT_VERSION, description, {**self.parameters, "right_scores": self.right_scores}
        )

    @classmethod
    def load(cls, folder: Path) -> "Rejector":
        description, parameters = load_arrays(folder / "rejection", FORMAT_VERSION)
        try:
            right_scores = parameters.pop("right_scores")
            return cls(description["method"], parameters, float(description["threshold"]), right_scores)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{folder}/rejection.json is damaged. Run stage 9 again.") from error


def threshold_at(intruders: Array, rate: float) -> float:
    """The lowest threshold above which lies at most that share of the intruders' scores."""
    return float(np.sort(intruders)[::-1][min(int(rate * len(intruders) + 1e-9), len(intruders) - 1)])
