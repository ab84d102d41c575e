"""Late fusion: from several streams' score tables to one."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, cast

from wordfuse.arrays import Array, load_arrays, save_arrays
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import RULES, FusionSettings
from wordfuse.decisions.streams import Streams
from wordfuse.errors import InputError, suggestion

FORMAT_VERSION = 1
Parameters = Mapping[str, Array]


class Rule(Protocol):
    """A way to fuse streams. Each is a module of this package.

    One that has nothing to learn leaves `fit` out, and one that takes only two streams sets `STREAMS = 2`.
    """

    def fit(self, held_out: Streams, text: Mapping[str, str], settings: FusionSettings) -> Parameters: ...

    def fuse(self, parameters: Parameters, streams: Streams, settings: FusionSettings) -> ScoreTable: ...


@dataclass(frozen=True)
class Fusion:
    """A fitted rule. Its folder holds `fusion.json` and `fusion.npz`."""

    rule: str
    parameters: Parameters
    settings: FusionSettings

    @classmethod
    def fit(cls, rule: str, held_out: Streams, text: Mapping[str, str], settings: FusionSettings) -> "Fusion":
        return cls(rule, rule_named(rule).fit(held_out, text, settings) if learns(rule) else {}, settings)

    def __call__(self, streams: Streams) -> ScoreTable:
        return rule_named(self.rule).fuse(self.parameters, streams, self.settings)

    def save(self, folder: Path) -> None:
        description = {"rule": self.rule, "settings": self.settings.model_dump()}
        save_arrays(folder / "fusion", FORMAT_VERSION, description, self.parameters)

    @classmethod
    def load(cls, folder: Path) -> "Fusion":
        description, parameters = load_arrays(folder / "fusion", FORMAT_VERSION)
        try:
            return cls(description["rule"], parameters, FusionSettings(**description["settings"]))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"the fusion in {folder} is damaged. Run stage 8 again.") from error


def rule_named(name: str) -> Rule:
    if name not in RULES:
        raise InputError(f"there is no fusion rule {name!r}. {suggestion(name, RULES)}")
    return cast(Rule, importlib.import_module(f"{__package__}.{name}"))


def learns(rule: str) -> bool:
    return hasattr(rule_named(rule), "fit")
