"""Systems by name, with those that follow from the microphones: `mic2`, `mic2_robust`, `mic2_<system>`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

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
from wordfuse.features.settings import VISUAL


@dataclass(frozen=True)
class Channel:
    """A model that was trained on all microphones, listening to one."""

    model: str
    microphone: int


def find_system(experiment: Experiment, name: str) -> System | Channel | None:
    if name in experiment.system:
        return experiment.system[name]
    if match := re.fullmatch(r"mic([1-9][0-9]{0,3})(?:_(.+))?", name):
        model = CHANNEL_MODELS.get(match[2] or "", match[2])
        system = experiment.system.get(model)
        if system and not isinstance(system, FusedSystem) and system.features not in VISUAL:
            return Channel(model, int(match[1]))
    return None


def known_names(experiment: Experiment) -> list[str]:
    """For suggestions."""
    return [*experiment.system, "mic1", "mic1_robust"]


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


def is_neural(experiment: Experiment, name: str) -> bool:
    return any(isinstance(system, NetworkSystem) for system in models_of(experiment, [name]).values())


def best_of(experiment: Experiment, names: Sequence[str]) -> str:
    """Going by what they are: sound before lips alone, then networks before Gaussians, then fusions before a stream."""

    def strength(name: str) -> tuple[int, ...]:
        parts = models_of(experiment, [name]).values()
        rule = max((RULES.index(part.rule) for part in parts if isinstance(part, FusedSystem)), default=-1)
        hears = any(not isinstance(part, FusedSystem) and part.features not in VISUAL for part in parts)
        return hears, is_neural(experiment, name), rule, not is_discrete(experiment, name)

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
