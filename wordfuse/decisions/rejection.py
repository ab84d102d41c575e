"""Accepting or rejecting an answer: a method's score, and a threshold chosen on held-out speakers and words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from wordfuse.arrays import Array, loading, save_arrays, sigmoid
from wordfuse.corpus.splits import TALK_SUFFIX, WITHOUT_SUFFIX, is_made_up
from wordfuse.decisions import confidence
from wordfuse.decisions.fusion import Parameters
from wordfuse.decisions.scores import ScoreTable, load_held_out, stack
from wordfuse.decisions.settings import RejectionSettings
from wordfuse.errors import InputError

FORMAT_VERSION = 1
VERDICTS, VERDICT_COLUMNS = "verdicts.tsv", ["utt", "word", "score", "accepted"]

# What a held-out row is: a word that the model knows; one left out of its training or search; one made by splicing or
# reversing; other people's talk; no speech at all.
Kind = Literal["command", "left out", "made up", "talk", "noise"]
INTRUDER_SHARES: Mapping[Kind, float] = {"left out": 0.9, "made up": 0.05, "talk": 0.3, "noise": 0.05}
EVEN_ODDS = 0.5  # the least confidence that is accepted, where held-out words are too few to tell
NOISE_FALSE_ALARMS = 0.1  # as a share of the rate that is allowed for words
TALK_FALSE_ALARMS = 0.9  # likewise; whole words are let in more often than excerpts of sentences
# Fewer left-out words, or recordings of them, give a false-alarm rate that swings with which words they are.
TELLING_VOCABULARY, TELLING_RECORDINGS = 20, 60
SPARED = 0.01  # of right answers, which may be lost to keep out words that are so few
TRADED = 0.05 * 0.05  # ... and for more, this over the false-alarm rate, so that a stricter rate may cost more
TOO_FEW = "too few recordings can be held out to show the false-alarm rate, so the threshold is a cautious guess"


@dataclass(frozen=True)
class HeldOut:
    """Each array has an entry for each row of `table`."""

    table: ScoreTable
    right: Array
    kinds: Array
    noisy: Array

    @classmethod
    def load(cls, tables: Sequence[tuple[Path, bool, Sequence[str]]], text: Mapping[str, str]) -> "HeldOut":
        """`tables` has each one's folder, whether it is in noise, and the words that were left out of its model."""
        (loaded,) = load_held_out([[folder for folder, *_ in tables]])
        rows = [
            (id_ in text and word == text[id_], _kind(id_, text, left_out), noisy)
            for table, (_, noisy, left_out) in zip(loaded, tables, strict=True)
            for id_, word in table.hypotheses().items()
        ]
        return cls(stack(loaded), *(np.array([row[column] for row in rows]) for column in range(3)))

    def groups(self, kind: Kind) -> list[Array]:
        """The rows of a kind that any word could score: those in quiet, and those in noise, if there are any."""
        rows = self.table.scored & (self.kinds == kind)
        return [group for group in (rows & ~self.noisy, rows & self.noisy) if group.any()]

    def shows(self, rate: float) -> bool:
        """Whether there are enough left-out words to choose a threshold for that false-alarm rate on."""
        return rate * (1 + min((rows.sum() for rows in self.groups("left out")), default=-1)) >= 1

    def highest_threshold(self, confidences: Array, rate: float) -> float:
        """That the left-out words may ask for: it spares most right answers, and nearly all if the words are few."""
        from scipy.special import logit, stdtrit  # slow to import

        left_out = self.groups("left out")
        is_large = self.table.sentences is None and len(self.table.words) >= TELLING_VOCABULARY
        if is_large and left_out and left_out[0].sum() >= TELLING_RECORDINGS:
            right = confidences[self.right & ~self.noisy]
            return float(np.quantile(right, TRADED / rate)) if len(right) and rate > TRADED else 1.0
        if len(odds := logit(confidences[self.right & ~self.noisy].clip(1e-9, 1 - 1e-9))) < 3:
            return 0.0
        # Student's t gives where a new answer may fall, which with few answers is far under the lowest of them.
        spread = odds.std(ddof=1) * np.sqrt(1 + 1 / len(odds))
        return float(sigmoid(min(odds.mean() + stdtrit(len(odds) - 1, SPARED) * spread, np.quantile(odds, SPARED))))

    def noise_floor(self) -> Parameters:
        """Among so many sentences some short one fits any noise, but it is hardly likelier than silence.

        Left to the threshold, the few worst noises would decide how many right answers are rejected.
        """
        if self.table.sentences is None or not (noise := self.groups("noise")) or not self.right.any():
            return {}
        over = self.table.evidence["over_silence"]
        return {confidence.FLOOR: np.minimum(over[noise[0]].max() + 1e-3, np.quantile(over[self.right], SPARED))}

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
        if not (words := held_out.groups("left out") + ([] if enough else held_out.groups("made up"))):
            raise InputError("no held-out utterance could be scored, so there is nothing to choose a threshold on.")
        parameters: Parameters = {}
        if method == "confidence":
            parameters = confidence.fit(held_out.table, held_out.right, held_out.weights(settings.intruders / 100))
            parameters = {**parameters, **held_out.noise_floor()}
        unset = cls(method, parameters, -np.inf, np.zeros(1))
        scores = unset.scores(held_out.table)
        # A new intruder beats the k-th highest of n with probability k / (n + 1).
        cuts = [threshold_at(scores[rows], max(rate - (1 - rate) / rows.sum(), 0)) for rows in words]
        if method == "confidence":  # the paper's tests cannot tell noise from words, and would then accept nothing
            talk, sentences = held_out.groups("talk"), held_out.table.sentences is not None
            if (
                talk and len(words) == 2
            ):  # the few rows in quiet swing with which words they are, and noise steadies them
                cuts[0] = _shared_threshold([scores[rows] for rows in words], rate)
            if talk or sentences:  # a sentence that is likelier wrong than right goes too, if the right ones allow it
                cuts = [min(max(*cuts, EVEN_ODDS if sentences else 0), held_out.highest_threshold(scores, rate))]
            cuts += [threshold_at(scores[rows], TALK_FALSE_ALARMS * rate) for rows in talk]
            if not talk and not enough:
                cuts.append(EVEN_ODDS)
            cuts += [threshold_at(scores[rows], NOISE_FALSE_ALARMS * rate) for rows in held_out.groups("noise")]
        right = np.quantile(scores[held_out.right], np.linspace(0, 1, 101)) if held_out.right.any() else np.zeros(1)
        return replace(unset, threshold=max(cuts), right_scores=right)

    @property
    def judges_sentences(self) -> bool:
        return confidence.OF_SENTENCES[0] in self.parameters.get("columns", ())

    def misses(self, threshold: float) -> float:
        """The share of held-out right answers that it would reject."""
        return float(np.interp(threshold, self.right_scores, np.linspace(0, 1, len(self.right_scores))))

    def scores(self, table: ScoreTable) -> Array:
        """Higher means accept. Where no word has a score, the least there is."""
        if self.method == "confidence":
            return np.where(table.scored, confidence.confidence(self.parameters, table), 0)
        return np.where(table.scored, table.evidence[self.method], -np.inf)

    def summary(self, held_out: HeldOut) -> Iterator[str]:
        accepted = self.scores(held_out.table) > self.threshold
        yield f"threshold {self.threshold:.4f}. Of the held-out rows it accepts:"
        for kind in sorted(set(held_out.kinds)):
            for rows in held_out.groups(kind):
                group = f"{kind} in noise" if held_out.noisy[rows][0] else kind
                yield f"  {group}: {accepted[rows].sum()} of {rows.sum()}"

    def save(self, folder: Path) -> None:
        description = {"method": self.method, "threshold": self.threshold}
        arrays = {**self.parameters, "right_scores": self.right_scores}
        save_arrays(folder / "rejection", FORMAT_VERSION, description, arrays)

    @classmethod
    def load(cls, folder: Path) -> "Rejector":
        with loading(folder / "rejection", FORMAT_VERSION, "Run stage 9 again.") as (description, parameters):
            right_scores = parameters.pop("right_scores")
            return cls(description["method"], parameters, float(description["threshold"]), right_scores)


def threshold_at(intruders: Array, rate: float) -> float:
    """The lowest threshold above which lies at most that share of the intruders' scores."""
    return float(np.sort(intruders)[::-1][min(int(rate * len(intruders) + 1e-9), len(intruders) - 1)])


def _shared_threshold(groups: Sequence[Array], rate: float) -> float:
    """The lowest at which the groups' rates average no more than that."""
    scores = np.concatenate(groups)
    weights = np.concatenate([np.full(len(group), 1 / len(group) / len(groups)) for group in groups])
    order = np.argsort(-scores)
    return float(scores[order[min(int(np.sum(np.cumsum(weights[order]) <= rate)), len(order) - 1)]])


def _kind(id_: str, text: Mapping[str, str], left_out: Sequence[str]) -> Kind:
    if id_ in text:
        return "left out" if text[id_] in left_out else "command"
    if id_.endswith(WITHOUT_SUFFIX):
        return "left out"
    return "talk" if id_.endswith(TALK_SUFFIX) else "made up" if is_made_up(id_) else "noise"
