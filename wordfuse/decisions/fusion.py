"""Late fusion: from several streams' score tables to one."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from wordfuse.arrays import Array, loading, plain_arrays, save_arrays
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import RULES, FusionSettings
from wordfuse.decisions.streams import Streams
from wordfuse.errors import InputError, suggestion
from wordfuse.plugins import blaming, load_plugin

FORMAT_VERSION = 1
Parameters = Mapping[str, Array]


class Rule(Protocol):
    """A way to fuse streams. Each is a module of this package, or a file of the user's.

    One that has nothing to learn leaves `fit` out, and one that takes only two streams sets `STREAMS = 2`.
    """

    def fit(self, held_out: Streams, text: Mapping[str, str], settings: FusionSettings) -> Parameters: ...

    def fuse(self, parameters: Parameters, streams: Streams, settings: FusionSettings) -> ScoreTable: ...


@dataclass(frozen=True)
class Fusion:
    """A fitted rule. Its folder holds `fusion.json` and `fusion.npz`."""

    rule: str | Path  # one of `RULES`, or a user's file
    parameters: Parameters
    settings: FusionSettings

    @classmethod
    def fit(cls, rule: str | Path, held_out: Streams, text: Mapping[str, str], settings: FusionSettings) -> "Fusion":
        with blaming(rule):
            fitted = rule_named(rule).fit(held_out, text, settings) if learns(rule) else {}
        return cls(rule, plain_arrays(fitted, f"{rule}: fit"), settings)

    def __call__(self, streams: Streams) -> ScoreTable:
        with blaming(self.rule):
            table: object = rule_named(self.rule).fuse(self.parameters, streams, self.settings)
        if not isinstance(table, ScoreTable):
            raise InputError(f"{self.rule}: fuse must return streams.table(scores), of (utterances, words) scores.")
        if not (table.scores < np.inf).all():
            raise InputError(f"{self.rule}: fuse gave scores that are NaN or +inf.")
        return table

    def save(self, folder: Path) -> None:
        description = {"rule": Path(self.rule).name, "settings": self.settings.model_dump()}
        save_arrays(folder / "fusion", FORMAT_VERSION, description, self.parameters)

    @classmethod
    def load(cls, folder: Path, rule: str | Path | None = None) -> "Fusion":
        """A user's rule is only run if it is given here."""
        with loading(folder / "fusion", FORMAT_VERSION, "Run stage 8 again.") as (description, parameters):
            return cls(rule or str(description["rule"]), parameters, FusionSettings(**description["settings"]))


def rule_named(name: str | Path) -> Rule:
    if isinstance(name, Path):
        return cast(Rule, load_plugin(name, "fuse(parameters, streams, settings)"))
    if name not in RULES:
        raise InputError(f"there is no fusion rule {name!r}. {suggestion(name, RULES)}")
    return cast(Rule, importlib.import_module(f"{__package__}.{name}"))


def learns(rule: str | Path) -> bool:
    return hasattr(rule_named(rule), "fit")
