"""An experiment's YAML file, as typed settings."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PrivateAttr, field_validator

from wordfuse.corpus.settings import CorpusSettings, FoldSettings
from wordfuse.decisions.settings import RULES, FusionSettings, RejectionSettings
from wordfuse.errors import suggestion
from wordfuse.features.description import Description
from wordfuse.features.settings import (
    KINDS,
    VISUAL,
    AugmentSettings,
    FbankSettings,
    LipSettings,
    MfccSettings,
    TransformSettings,
    WhisperSettings,
)
from wordfuse.jobs.settings import JobSettings, SlurmSettings
from wordfuse.models.settings import HeadSettings, HmmSettings, NetworkSettings, SearchSettings
from wordfuse.recipe.feature_source import Computed, FeatureSource, UserScp
from wordfuse.recognizer.settings import ExportSettings
from wordfuse.settings import Device, Maybe, Name, Pattern, Settings, Several
from wordfuse.simulate.settings import NoiseSettings, RoomSettings, TalkSettings

AUTO = "auto"


class HmmSystem(Settings):
    """One stream, with Gaussian or discrete emissions."""

    features: FeatureSource
    transform: TransformSettings = TransformSettings()
    hmm: HmmSettings = HmmSettings()
    search: SearchSettings = SearchSettings()


class NetworkSystem(Settings):
    """One stream, with neural emissions that learn from another system's alignments."""

    features: FeatureSource
    aligner: Name
    network: NetworkSettings = NetworkSettings()
    augment: AugmentSettings = AugmentSettings()
    search: SearchSettings = SearchSettings()

    @field_validator("features")
    @classmethod
    def _is_computed(cls, features: FeatureSource) -> FeatureSource:
        if isinstance(features, UserScp):
            raise ValueError(f"a network takes one of: {', '.join(KINDS)}.")
        return features


class HeadSystem(Settings):
    """One stream, with a head on a frozen encoder that also learns what other speech is like."""

    head: HeadSettings = HeadSettings()
    features: ClassVar[FeatureSource] = Computed("whisper")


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


StreamSettings = HmmSystem | NetworkSystem | HeadSystem
SystemSettings = StreamSettings | FusedSystem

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
BUILT_IN: dict[str, tuple[type[SystemSettings], dict[str, Any]]] = {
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
    "pretrained": (HeadSystem, {}),
    "audio_pretrained": (FusedSystem, {"streams": "audio_robust pretrained whisper", "rule": "product"}),
}

_SENTENCE_HMM = {"units": "auto", "least_recordings": 10, "states_per_phone": 3, "silence_states": 3, "passes": 16}
_EXCERPTS = {"crop_ms": 1500, "state_ms": 90, "batch": 32, "bfloat16": True}
# For a corpus of sentences, these lie between those settings and the user's.
FOR_SENTENCES: dict[str, dict[str, Any]] = {
    "audio": {
        "transform": {"deltas": 2, "subtract_mean": 1},
        "hmm": _SENTENCE_HMM | {"gaussians": 4, "variance_floor": 0.1},
    },
    "lips": {"hmm": {"units": "auto", "states_per_phone": 2, "least_recordings": 10, "frames_per_state": 3}},
    # A class for other speech would take in the words of any voice that is unlike the corpus's.
    "audio_robust": {"network": _EXCERPTS, "augment": {"talk": 0, "narrowband": 0.1, "wordless": 0.03}},
    "lips_robust": {
        "aligner": "audio",
        "network": _EXCERPTS | {"crop_ms": 1200, "state_ms": 80},
        "augment": {"shift": 0.04, "zoom": 0.08, "mirror": False, "tempo": 0.15, "rubato": 0.15},
    },
    "whisper": {"network": _EXCERPTS, "augment": {"talk": 0}},
    "audio_pretrained": {"streams": "audio_robust pretrained", **_CALIBRATED},
}

# These name files, relative to the YAML file that sets them.
PATH_SETTINGS = ("corpus.lexicon", "grammar", "corrections", "folds.file", "export.background")
USER_FILES = r"system\.[^.]+\.(features|rule|transform\.file)"  # ... and so do these, where they end in .scp or .py


class Experiment(Settings):
    corpus: CorpusSettings
    grammar: Maybe[Path] = None
    speaker_pattern: Maybe[Pattern] = None
    corrections: Maybe[Path] = None
    folds: FoldSettings = FoldSettings()
    noise: NoiseSettings = NoiseSettings()
    talk: TalkSettings = TalkSettings()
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
    system: dict[Name, SystemSettings] = Field(default_factory=dict)
    _for_sentences: dict[str, SystemSettings] = PrivateAttr(default_factory=dict)

    def with_sentence_systems(self, systems: dict[str, SystemSettings]) -> Self:
        """They are kept aside until stage 1 has shown what the corpus holds."""
        (experiment := self.model_copy())._for_sentences = systems
        return experiment

    def for_sentences(self, has_sound: bool) -> Self:
        """A head knows only whole commands, so the network on the same encoder takes its place."""

        def suited(name: str, system: SystemSettings) -> SystemSettings:
            if isinstance(system, NetworkSystem) and not has_sound:
                return system.model_copy(update={"aligner": self.network_system(name).aligner})
            return self._for_sentences["whisper"] if isinstance(system, HeadSystem) else system

        return self.model_copy(update={"system": {n: suited(n, s) for n, s in self._for_sentences.items()}})

    def description(self, kind: str) -> Description:
        section = {KINDS[kind]: getattr(self, KINDS[kind])}
        return Description(kind=kind, rate=None if kind in VISUAL else self.corpus.hertz, **section)

    def hmm_system(self, name: str) -> HmmSystem:
        system = self.system[name]
        assert isinstance(system, HmmSystem), name
        return system

    def network_system(self, name: str) -> NetworkSystem:
        system = self.system[name]
        assert isinstance(system, NetworkSystem), name
        return system

    def changed(self, section: str, **values: Any) -> Self:
        return self.model_copy(update={section: getattr(self, section).model_copy(update=values)})
