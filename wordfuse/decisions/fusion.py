"""Late fusion of two streams: the word that maximises a weighted sum of their log likelihoods.

γ is the first stream's share of the weight; in Lee and Park's system that stream is the audio.
"""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from wordfuse.arrays import Array, load_arrays, save_arrays
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import RULES, FusionSettings
from wordfuse.errors import InputError, suggestion

FORMAT_VERSION = 1
GAMMAS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Streams:
    """Two streams' scores of the same utterances and words, all finite."""

    ids: tuple[str, ...]
    words: tuple[str, ...]
    scores: Array  # (2, utterances, words)
    frames: Array  # (2, utterances) how many frames each score sums over; at least 1
    present: Array  # (2, utterances) whether the stream scored any word
    possible: Array  # (utterances, words) whether either stream scored it

    @classmethod
    def of(cls, first: ScoreTable, second: ScoreTable) -> "Streams":
        """A word that only one stream can score gets the other stream's worst score for that utterance."""
        if first.ids != second.ids:
            raise InputError("the two score tables list different utterances. Decode the same data with both systems.")
        words = tuple(sorted({*first.words, *second.words}))
        scores = np.stack([first.over(words), second.over(words)])
        scored = np.isfinite(scores)
        present = scored.sum(axis=2) > 0
        worst = np.where(present, scores.min(axis=2, where=scored, initial=np.inf), 0)
        frames = np.stack([table.evidence.get("frames", np.ones(len(table.ids))) for table in (first, second)])
        filled = np.where(scored, scores, worst[..., None])
        return cls(first.ids, words, filled, np.maximum(frames, 1), present, scored[0] | scored[1])

    @property
    def both(self) -> Array:
        return self.present[0] & self.present[1]

    def fused(self, weights: Array) -> Array:
        """(utterances, words), from each stream's weight for each utterance."""
        return np.where(self.possible, (weights[..., None] * self.scores).sum(axis=0), -np.inf)

    def columns(self, text: Mapping[str, str]) -> Array:
        """The column of each utterance's right word; -1 if it has none."""
        column = {word: index for index, word in enumerate(self.words)}
        return np.array([column.get(text[id_], -1) for id_ in self.ids], int)

    def right_at(self, text: Mapping[str, str]) -> Array:
        """(utterances, GAMMAS): whether that weight gives the right word."""
        truth = self.columns(text)
        right = [self.fused(shares(np.array([gamma]))).argmax(axis=1) == truth for gamma in GAMMAS]
        return np.column_stack(right) & self.both[:, None]


class Rule(Protocol):
    """A way to weigh the streams. Each is a module of this package."""

    def fit(self, held_out: Streams, text: Mapping[str, str], settings: FusionSettings) -> dict[str, Array]: ...

    def weigh(self, parameters: Mapping[str, Array], streams: Streams) -> Array:
        """(2, utterances) weights."""


def shares(gamma: Array) -> Array:
    """The two streams' weights: γ and 1 - γ."""
    return np.stack([gamma, 1 - gamma])


def reliability(scores: Array) -> Array:
    """How far the best word stands above the rest, per utterance (Lee and Park, eq. 4)."""
    return (scores.max(axis=-1, keepdims=True) - scores).sum(axis=-1)


def gamma_intervals(right: Array) -> tuple[Array, Array]:
    """The lowest and highest γ that give the right word, for rows of `right_at` that have any.

    The fused scores are linear in γ, so every weight between them gives it too.
    """
    return GAMMAS[right.argmax(axis=1)], GAMMAS[::-1][right[:, ::-1].argmax(axis=1)]


@dataclass(frozen=True)
class Fusion:
    """A fitted rule. Its folder holds `fusion.json` and `fusion.npz`."""

    rule: str
    parameters: Mapping[str, Array]

    @classmethod
    def fit(cls, rule: str, held_out: Streams, text: Mapping[str, str], settings: FusionSettings) -> "Fusion":
        return cls(rule, _rule_named(rule).fit(held_out, text, settings))

    def __call__(self, streams: Streams) -> ScoreTable:
        """Where one stream has no scores the other decides, even if the rule would give it no weight."""
        weights = _rule_named(self.rule).weigh(self.parameters, streams)
        weights = np.where(streams.both, weights, streams.present * np.where(weights > 1e-3, weights, 1))
        gamma = np.divide(weights[0], weights.sum(axis=0), out=np.zeros(len(streams.ids)), where=weights[0] > 0)
        first, second = reliability(streams.scores)
        evidence = {"gamma": gamma, "reliability1": first, "reliability2": second}
        return ScoreTable(streams.ids, streams.words, streams.fused(weights), evidence)

    def save(self, folder: Path) -> None:
        save_arrays(folder / "fusion", FORMAT_VERSION, {"rule": self.rule}, self.parameters)

    @classmethod
    def load(cls, folder: Path) -> "Fusion":
        description, parameters = load_arrays(folder / "fusion", FORMAT_VERSION)
        return cls(description.get("rule", ""), parameters)


def _rule_named(name: str) -> Rule:
    if name not in RULES:
        raise InputError(f"there is no fusion rule {name!r}. {suggestion(name, RULES)}")
    return cast(Rule, importlib.import_module(f"{__package__}.{name}"))
