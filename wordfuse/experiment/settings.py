"""An experiment's YAML file, as typed settings."""

import shlex
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from wordfuse.corpus.settings import CorpusSettings, FoldSettings
from wordfuse.decisions.settings import RULES, FusionSettings, RejectionSettings
from wordfuse.errors import suggestion
from wordfuse.features.description import Description
from wordfuse.features.settings import (
    VISUAL,
    AugmentSettings,
    FbankSettings,
    Kind,
    LipSettings,
    MfccSettings,
    TransformSettings,
    WhisperSettings,
    is_own,
)
from wordfuse.models.settings import HmmSettings, NetworkSettings
from wordfuse.recognizer.settings import ExportSettings
from wordfuse.settings import Device, Name, Pattern, Settings, Several
from wordfuse.simulate.settings import NoiseSettings, RoomSettings

AUTO = "auto"
EVERY_MICROPHONE = "mic*"
# The model behind mic<k>, and behind mic<k>_robust.
CHANNEL_MODELS = {"": "phones", "robust": "audio_robust"}


class HmmSystem(Settings):
    """One stream, with Gaussian or discrete emissions."""

    features: str
    transform: TransformSettings = TransformSettings()
    hmm: HmmSettings = HmmSettings()

    @field_validator("features")
    @classmethod
    def _is_known(cls, features: str) -> str:
        if features not in get_args(Kind) and not is_own(features):
            raise ValueError(f"it is neither a kind of feature nor a .scp file. {suggestion(features, get_args(Kind))}")
        return features


class NetworkSystem(Settings):
    """One stream, with neural emissions that learn from another system's alignments."""

    features: Literal["fbank", "mouth", "whisper"]
    aligner: Name
    network: NetworkSettings = NetworkSettings()
    augment: AugmentSettings = AugmentSettings()


class FusedSystem(Settings):
    """The scores of other systems, fused by a rule."""

    streams: Several[str] = Field(min_length=1)
    rule: str
    learns_in: Literal["dev", "train"] = "dev"
    turns: int = Field(default=4, ge=1, le=4)
    fusion: FusionSettings = FusionSettings()

    @field_validator("rule")
    @classmethod
    def _is_known(cls, rule: str) -> str:
        if rule not in RULES and not rule.endswith(".py"):
            raise ValueError(f"it is neither a rule nor a .py file. {suggestion(rule, RULES)}")
        return rule


System = HmmSystem | NetworkSystem | FusedSystem

_MFCC = {"normalise_energy": True, "subtract_mean": 0.65}
_PHONES = {"units": "triphones", "states_per_phone": 3, "gaussians": 1, "passes": 12}
_CALIBRATED = {"rule": "calibrated", "learns_in": "train", "turns": 1}
_LIP_NETWORK = {
    "layers": 3,
    "channels": 16,
    "step_ms": 40,
    "state_ms": 160,
    "dropout": 0.3,
    "weight_decay": 1,
}
_WHISPER = {
    "network": {"layers": 2, "epochs": 12, "least_examples": 15_000, "state_ms": 160}
    | {"learning_rate": 0.004, "weight_decay": 1, "dropout": 0.2},
    "augment": {"tempo": 0.1, "rubato": 0, "jitter": 0.1},
}

# A YAML file changes these under `system:`, or makes another from one of them with `like:`.
BUILT_IN: dict[str, tuple[type[System], dict[str, Any]]] = {
    "audio": (HmmSystem, {"features": "mfcc", "transform": _MFCC}),
    "lips": (HmmSystem, {"features": "lips", "transform": {"pca": 12}, "hmm": {"variance_floor": 0.25}}),
    "av": (FusedSystem, {"streams": "audio lips", "rule": "weight_network"}),
    "av_fixed": (FusedSystem, {"streams": "audio lips", "rule": "fixed_weight"}),
    "phones": (HmmSystem, {"features": "mfcc", "transform": _MFCC, "hmm": _PHONES}),
    "ml": (FusedSystem, {"streams": "mic*", "rule": "max_likelihood"}),
    "li": (FusedSystem, {"streams": "mic*", "rule": "likelihood_integration"}),
    "bn": (FusedSystem, {"streams": "mic*", "rule": "bayes_network", "turns": 1}),
    "discrete": (HmmSystem, {"features": "mfcc", "transform": {**_MFCC, "codewords": 256}, "hmm": _PHONES}),
    "audio_robust": (NetworkSystem, {"features": "fbank", "aligner": "audio"}),
    "lips_robust": (NetworkSystem, {"features": "mouth", "aligner": "lips", "network": _LIP_NETWORK}),
    "av_robust": (FusedSystem, {"streams": "audio_robust lips_robust", **_CALIBRATED}),
    "mics_robust": (FusedSystem, {"streams": "beam_robust mic*_robust", **_CALIBRATED, "fusion": {"tied_from": 2}}),
    "whisper": (NetworkSystem, {"features": "whisper", "aligner": "audio", **_WHISPER}),
    "audio_pretrained": (FusedSystem, {"streams": "audio_robust whisper", "rule": "product"}),
}

# These name files, relative to the YAML file that sets them.
PATH_SETTINGS = ("corpus.lexicon", "corrections", "folds.file", "export.background")
OWN_FILES = r"system\.[^.]+\.(features|rule|transform\.file)"  # ... and so do these, where they end in .scp or .py


def _splits_as_a_shell_does(options: str) -> str:
    shlex.split(options)
    return options


Options = Annotated[
    str,
    BeforeValidator(lambda v: " ".join(map(str, v)) if isinstance(v, list) else v),
    AfterValidator(_splits_as_a_shell_does),
]


class JobSettings(Settings):
    shard: int = Field(default=4096, ge=1)


class SlurmSettings(Settings):
    options: Options = ""
    stage_options: dict[Annotated[int, Field(ge=1, le=11)], Options] = Field(default_factory=dict)
    setup: Annotated[tuple[str, ...], BeforeValidator(lambda v: v.splitlines() if isinstance(v, str) else v)] = ()


class Experiment(Settings):
    corpus: CorpusSettings
    speaker_pattern: Pattern = ""
    corrections: str = ""
    folds: FoldSettings = FoldSettings()
    noise: NoiseSettings = NoiseSettings()
    room: RoomSettings = RoomSettings()
    mfcc: MfccSettings = MfccSettings()
    fbank: FbankSettings = FbankSettings()
    whisper: WhisperSettings = WhisperSettings()
    lips: LipSettings = LipSettings()
    rejection: RejectionSettings = RejectionSettings()
    export: ExportSettings = ExportSettings()
    device: Device = AUTO
    jobs: JobSettings = JobSettings()
    slurm: SlurmSettings = SlurmSettings()
    systems: Several[Name] = ("audio", "audio_robust")
    system: dict[Name, System] = Field(default_factory=dict)

    def description(self, kind: Any) -> Description:
        if kind in VISUAL:
            return Description(kind=kind, lips=self.lips)
        settings = {kind: getattr(self, kind)} if hasattr(self, kind) else {}
        return Description(kind=kind, rate=self.corpus.hertz, device=self.device, **settings)
