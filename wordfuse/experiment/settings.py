"""An experiment's YAML file, as typed settings."""

from typing import Any, Literal

from pydantic import Field, field_validator

from wordfuse.corpus.settings import CorpusSettings, FoldSettings
from wordfuse.decisions.settings import RULES, FusionSettings
from wordfuse.errors import suggestion
from wordfuse.features.settings import LipSettings, MfccSettings, TransformSettings
from wordfuse.models.settings import HmmSettings
from wordfuse.settings import Name, Settings, Several
from wordfuse.simulate.settings import NoiseSettings


class HmmSystem(Settings):
    """One stream, recognised by Gaussian HMMs."""

    stream: Literal["audio", "lips"]
    transform: TransformSettings = TransformSettings()
    hmm: HmmSettings = HmmSettings()


class FusedSystem(Settings):
    """The scores of two other systems, weighed by a rule."""

    audio: Name
    lips: Name
    rule: str
    fusion: FusionSettings = FusionSettings()

    @field_validator("rule")
    @classmethod
    def _is_known(cls, rule: str) -> str:
        if rule not in RULES:
            raise ValueError(f"there is no such rule. {suggestion(rule, RULES)}")
        return rule


System = HmmSystem | FusedSystem

# A YAML file changes these under `system:`, or makes another from one of them with `like:`.
BUILT_IN: dict[str, tuple[type[System], dict[str, Any]]] = {
    "audio": (HmmSystem, {"stream": "audio", "transform": {"normalise_energy": True, "subtract_mean": 0.65}}),
    "lips": (
        HmmSystem,
        {"stream": "lips", "transform": {"pca": 12}, "hmm": {"variance_floor": 0.25}},
    ),
    "av": (FusedSystem, {"audio": "audio", "lips": "lips", "rule": "weight_network"}),
    "av_fixed": (FusedSystem, {"audio": "audio", "lips": "lips", "rule": "fixed_weight"}),
}

# These name files, relative to the YAML file that sets them.
PATH_SETTINGS = ("corpus.lexicon", "corrections", "folds.file")


class Experiment(Settings):
    corpus: CorpusSettings
    corrections: str = ""
    folds: FoldSettings = FoldSettings()
    noise: NoiseSettings = NoiseSettings()
    mfcc: MfccSettings = MfccSettings()
    lips: LipSettings = LipSettings()
    systems: Several[Name] = ("audio",)
    system: dict[Name, System] = Field(default_factory=dict)
