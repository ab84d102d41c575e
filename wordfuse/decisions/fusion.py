"""Late fusion of two streams: the word that maximises γ·log P(audio|word) + (1-γ)·log P(lips|word)."""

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
    audio: Array  # (utterances, words)
    lips: Array
    has_audio: Array  # (utterances,) whether the stream scored any word
    has_lips: Array
    possible: Array  # (utterances, words) whether either stream scored it

    @classmethod
    def of(cls, audio: ScoreTable, lips: ScoreTable) -> "Streams":
        """A word that only one stream can score gets the other stream's worst score for that utterance."""
        if audio.ids != lips.ids:
            raise InputError("the two score tables list different utterances. Decode the same data with both systems.")
        words = tuple(sorted({*audio.words, *lips.words}))
        scores = np.stack([audio.over(words), lips.over(words)])
        scored = np.isfinite(scores)
        has = scored.any(axis=2)
        worst = np.where(has, scores.min(axis=2, where=scored, initial=np.inf), 0)
        filled = np.where(scored, scores, worst[..., None])
        return cls(audio.ids, words, filled[0], filled[1], has[0], has[1], scored.any(axis=0))

    @property
    def both(self) -> Array:
        return self.has_audio & self.has_lips

    def fused(self, gamma: Array | float) -> Array:
        weight = np.reshape(gamma, (-1, 1))
        return np.where(self.possible, weight * self.audio + (1 - weight) * self.lips, -np.inf)

    def right_at(self, text: Mapping[str, str]) -> Array:
        """(utterances, GAMMAS): whether that weight gives the right word."""
        column = {word: index for index, word in enumerate(self.words)}
        truth = np.array([column.get(text[id_], -1) for id_ in self.ids])
        return np.column_stack([self.fused(gamma).argmax(axis=1) == truth for gamma in GAMMAS]) & self.both[:, None]


class Rule(Protocol):
    """A way to choose γ. Each is a module of this package."""

    def fit(self, held_out: Streams, text: Mapping[str, str], settings: FusionSettings) -> dict[str, Array]: ...

    def weigh(self, parameters: Mapping[str, Array], streams: Streams) -> Array: ...


def reliability(scores: Array) -> Array:
    """How far the best word stands above the rest, per utterance (Lee and Park, eq. 4)."""
    return (scores.max(axis=1, keepdims=True) - scores).sum(axis=1)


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
        """Where one stream has no scores, the other decides."""
        gamma = np.where(streams.both, _rule_named(self.rule).weigh(self.parameters, streams), streams.has_audio)
        evidence = {"gamma": gamma, "s_audio": reliability(streams.audio), "s_lips": reliability(streams.lips)}
        return ScoreTable(streams.ids, streams.words, streams.fused(gamma), evidence)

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
