"""Systems by name, with those that follow from the microphones: `mic2`, `mic2_robust`, `beam_<system>`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wordfuse.corpus.settings import BEAMFORMED, Microphone
from wordfuse.decisions.settings import BEST, PAPER_METHODS, RULES
from wordfuse.recipe.feature_source import Computed, FeatureSource, UserScp
from wordfuse.recipe.settings import AUTO, Experiment, FusedSystem, HeadSystem, HmmSystem, NetworkSystem, StreamSettings

EVERY_MICROPHONE = "mic*"
CHANNEL_MODELS = {None: "phones", "robust": "audio_robust"}  # behind mic<k>, and behind mic<k>_robust


@dataclass(frozen=True)
class Single:
    """A recogniser of one stream. Its model was trained on all microphones, and it may listen to one of them."""

    name: str
    model: str  # the system whose model it has: itself, unless it names a microphone
    settings: StreamSettings = field(compare=False)
    microphone: Microphone | None = None

    @property
    def streams(self) -> tuple["Single", ...]:
        return (self,)

    @property
    def features(self) -> FeatureSource:
        return self.settings.features

    @property
    def hears_microphones(self) -> bool:
        return isinstance(self.features, Computed) and not self.features.is_visual

    @property
    def user_code(self) -> Path | None:
        return Path(file) if isinstance(self.settings, HmmSystem) and (file := self.settings.transform.file) else None


@dataclass(frozen=True)
class Fused:
    name: str
    settings: FusedSystem = field(compare=False)
    streams: tuple[Single, ...] = field(compare=False)

    @property
    def user_code(self) -> Path | None:
        return None if self.settings.rule in RULES else Path(self.settings.rule)

    @property
    def rule(self) -> str | Path:
        return self.user_code or self.settings.rule


System = Single | Fused


class Systems:
    """An experiment's systems, for a corpus with that many microphones."""

    def __init__(self, experiment: Experiment, microphones: int = 1) -> None:
        self._experiment, self._microphones = experiment, range(1, max(microphones, 1) + 1)
        self.known = [*experiment.system, "mic1", "mic1_robust", BEAMFORMED, f"{BEAMFORMED}_robust"]  # to suggest

    def __contains__(self, name: str) -> bool:
        return name in self._experiment.system or bool(self.single(name))

    def __getitem__(self, name: str) -> System:
        if isinstance(settings := self._experiment.system.get(name), FusedSystem):
            return Fused(name, settings, tuple(map(self.stream, self.stream_names(settings))))
        return self.stream(name)

    def stream(self, name: str) -> Single:
        if not (single := self.single(name)):
            raise KeyError(name)
        return single

    def single(self, name: str) -> Single | None:
        """None if there is no such system, or it is a fusion."""
        if settings := self._experiment.system.get(name):
            return None if isinstance(settings, FusedSystem) else Single(name, name, settings)
        match = re.fullmatch(rf"(?:mic([1-9][0-9]{{0,3}})|{BEAMFORMED})(?:_(.+))?", name)
        if not match or (model := CHANNEL_MODELS.get(match[2], match[2])) not in self._experiment.system:
            return None
        if not ((trained := self.single(model)) and trained.hears_microphones):
            return None
        return Single(name, model, trained.settings, int(match[1]) if match[1] else BEAMFORMED)

    def stream_names(self, settings: FusedSystem) -> list[str]:
        names = (name.replace(EVERY_MICROPHONE, f"mic{k}") for name in settings.streams for k in self._microphones)
        return list(dict.fromkeys(names))

    def with_streams(self, names: Iterable[str]) -> list[System]:
        """The named systems, each after the streams that it fuses."""
        return list(dict.fromkeys(part for name in names for part in (*self[name].streams, self[name])))

    def rejection_methods(self, names: Sequence[str]) -> dict[System, list[str]]:
        """Stage 9's methods for each of those systems and their streams."""
        best = best_of(map(self.__getitem__, names)).name
        confident = {best if name == BEST else name for name in self._experiment.rejection.systems}
        methods = {system: [*PAPER_METHODS] if is_discrete(system) else [] for system in self.with_streams(names)}
        return {s: [*paper, "confidence"] if s.name in confident else paper for s, paper in methods.items()}


def is_self_contained(system: System) -> bool:
    """Whether it needs neither code nor features of the user's, and so can be exported."""
    return not (system.user_code or any(s.user_code or isinstance(s.features, UserScp) for s in system.streams))


def is_neural(system: System) -> bool:
    return any(not isinstance(stream.settings, HmmSystem) for stream in system.streams)


def has_head(system: System) -> bool:
    return any(isinstance(stream.settings, HeadSystem) for stream in system.streams)


def learns_talk(system: System) -> bool:
    def learns(stream: Single) -> bool:
        return (
            isinstance(stream.settings, NetworkSystem)
            and stream.features.hears_noise
            and stream.settings.augment.talk > 0
        )

    return has_head(system) or any(map(learns, system.streams))


def is_discrete(system: System) -> bool:
    if not isinstance(settings := system.settings, HmmSystem) or system.streams[0].microphone:
        return False
    return settings.transform.codewords > 0 and settings.hmm.emissions in (AUTO, "discrete")


def best_of(systems: Iterable[System]) -> System:
    """Going by what they are: sound before lips alone, then networks before Gaussians, then fusions before a stream.

    Those that cannot be exported come last.
    """

    def strength(system: System) -> tuple[int, ...]:
        hears = any(not stream.features.is_visual for stream in system.streams)
        rule = RULES.index(system.settings.rule) if isinstance(system, Fused) and not system.user_code else -1
        return is_self_contained(system), hears, is_neural(system), rule, has_head(system), not is_discrete(system)

    return max(systems, key=strength)
