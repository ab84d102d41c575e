"""Systems by name, with those that follow from the microphones: `mic2`, `mic2_robust`, `beam_<system>`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wordfuse.corpus.settings import BEAM, Microphone
from wordfuse.decisions.settings import BEST, PAPER_METHODS, RULES
from wordfuse.experiment.settings import (
    CHANNEL_MODELS,
    EVERY_MICROPHONE,
    Experiment,
    FusedSystem,
    HmmSystem,
    NetworkSystem,
    System,
)
from wordfuse.features.settings import VISUAL, is_own


@dataclass(frozen=True)
class Channel:
    """A model that was trained on all microphones, listening to one, or to the beam that they form."""

    model: str
    microphone: Microphone


def find_system(experiment: Experiment, name: str) -> System | Channel | None:
    if name in experiment.system:
        return experiment.system[name]
    if match := re.fullmatch(rf"(?:mic([1-9][0-9]{{0,3}})|{BEAM})(?:_(.+))?", name):
        model = CHANNEL_MODELS.get(match[2] or "", match[2])
        system = experiment.system.get(model)
        if (
            system
            and not isinstance(system, FusedSystem)
            and system.features not in VISUAL
            and not is_own(system.features)
        ):
            return Channel(model, int(match[1]) if match[1] else BEAM)
    return None


def known_names(experiment: Experiment) -> list[str]:
    """For suggestions."""
    return [*experiment.system, "mic1", "mic1_robust", BEAM, f"{BEAM}_robust"]


def streams_of(system: FusedSystem, microphones: int) -> list[str]:
    """`mic*` stands for each microphone in turn."""
    numbers = range(1, max(microphones, 1) + 1)
    return list(dict.fromkeys(name.replace(EVERY_MICROPHONE, f"mic{k}") for name in system.streams for k in numbers))


def with_streams(experiment: Experiment, names: Iterable[str], microphones: int) -> dict[str, System | Channel]:
    """The named systems, each after the streams that it fuses."""
    systems: dict[str, System | Channel] = {}
    for name in names:
        system = find_system(experiment, name)
        assert system, name
        if isinstance(system, FusedSystem):
            systems |= with_streams(experiment, streams_of(system, microphones), microphones)
        systems[name] = system
    return systems


def models_of(experiment: Experiment, names: Iterable[str]) -> dict[str, System]:
    """What must be trained for the named systems, but for aligners. It does not depend on the microphones."""
    chosen = with_streams(experiment, names, 1)
    models = (system.model if isinstance(system, Channel) else name for name, system in chosen.items())
    return {name: experiment.system[name] for name in models}


def features_of(experiment: Experiment, name: str) -> list[str]:
    """Of a system's streams."""
    return [part.features for part in models_of(experiment, [name]).values() if not isinstance(part, FusedSystem)]


def rule_of(system: FusedSystem) -> str | Path:
    return system.rule if system.rule in RULES else Path(system.rule)


def own_files(system: System) -> tuple[Path, ...]:
    """The user's Python file that it runs, if any."""
    if isinstance(system, FusedSystem):
        return () if system.rule in RULES else (Path(system.rule),)
    return (Path(system.transform.file),) if isinstance(system, HmmSystem) and system.transform.file else ()


def is_self_contained(experiment: Experiment, name: str) -> bool:
    """Whether it needs neither code nor features of the user's, and so can be exported."""
    parts = models_of(experiment, [name]).values()
    return not any(map(own_files, parts)) and not any(map(is_own, features_of(experiment, name)))


def is_neural(experiment: Experiment, name: str) -> bool:
    return any(isinstance(system, NetworkSystem) for system in models_of(experiment, [name]).values())


def best_of(experiment: Experiment, names: Sequence[str]) -> str:
    """Going by what they are: sound before lips alone, then networks before Gaussians, then fusions before a stream.

    Those that cannot be exported come last.
    """

    def strength(name: str) -> tuple[int, ...]:
        parts = models_of(experiment, [name]).values()
        rules = (part.rule for part in parts if isinstance(part, FusedSystem) and part.rule in RULES)
        hears = any(kind not in VISUAL for kind in features_of(experiment, name))
        rule = max(map(RULES.index, rules), default=-1)
        return (
            is_self_contained(experiment, name),
            hears,
            is_neural(experiment, name),
            rule,
            not is_discrete(experiment, name),
        )

    return max(names, key=strength)


def is_discrete(experiment: Experiment, name: str) -> bool:
    system = experiment.system.get(name)
    return isinstance(system, HmmSystem) and system.transform.codewords > 0


def rejection_methods(experiment: Experiment, names: Sequence[str], microphones: int) -> dict[str, list[str]]:
    """Stage 9's methods for each of a run's systems that has any."""
    confident = {best_of(experiment, names) if name == BEST else name for name in experiment.rejection.systems}
    methods = {
        name: [*PAPER_METHODS * is_discrete(experiment, name), *["confidence"] * (name in confident)]
        for name in with_streams(experiment, names, microphones)
    }
    return {name: own for name, own in methods.items() if own}
