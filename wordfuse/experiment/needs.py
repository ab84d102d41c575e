"""What the chosen systems need from outside the corpus: noises, a lexicon, and optional packages."""

import shlex
import sys
from importlib.util import find_spec
from itertools import product
from typing import Literal

from wordfuse.decisions.fusion import learns
from wordfuse.digests import file_digest
from wordfuse.errors import InputError
from wordfuse.experiment.automatic import systems_for
from wordfuse.experiment.conditions import find_noise, learning_conditions, test_conditions
from wordfuse.experiment.request import Request
from wordfuse.experiment.settings import AUTO, Experiment, FusedSystem, HmmSystem, NetworkSystem
from wordfuse.experiment.systems import is_neural, models_of, rejection_methods, rule_of
from wordfuse.features.settings import VISUAL


def learned_noises(experiment: Experiment, name: str) -> list[str]:
    """The recordings of noise that a system, or any part of it, learns from."""
    noises: set[str] = set()
    for system in models_of(experiment, [name]).values():
        if isinstance(system, FusedSystem) and learns(rule_of(system)):
            noises |= {condition.noise for condition in learning_conditions(experiment.noise, system.learns_in)}
        elif isinstance(system, NetworkSystem) and system.features not in VISUAL and system.augment.noisy:
            noises |= set(experiment.noise.train)
    return sorted(noises - {""})


def rejection_noises(experiment: Experiment, name: str) -> Literal["dev", "train"]:
    """The list of noises in which a system's threshold is chosen."""
    return "train" if is_neural(experiment, name) else "dev"


def check_needs(request: Request) -> None:
    """Before any work."""
    experiment = request.experiment
    # Which streams there are is not known yet.
    asked = systems_for(True, False, False, False) if AUTO in request.systems else request.systems
    models = models_of(experiment, asked)
    kinds = {system.features for system in models.values() if not isinstance(system, FusedSystem)}
    tested = [condition.noise for condition in test_conditions(experiment.noise)[1:] if kinds - {*VISUAL}]
    learned = [noise for name in asked for noise in learned_noises(experiment, name)]
    for name in rejection_methods(experiment, asked, 1) if kinds - {*VISUAL} else ():
        learned += [c.noise for c in learning_conditions(experiment.noise, rejection_noises(experiment, name))[1:]]
    files = {noise: find_noise(noise, request.noise_dir) for noise in dict.fromkeys([*tested, *learned])}
    digests = {noise: file_digest(path) for noise, path in files.items() if path}
    for test, train in product(dict.fromkeys(tested), learned):
        if test != train and test in digests and digests[test] == digests.get(train):
            raise InputError(
                f"the test noise {test} and the training noise {train} are the same recording. Call it by one name "
                "in both lists: it is then cut in two."
            )
    for name, system in models.items():
        trained = experiment.system[system.aligner] if isinstance(system, NetworkSystem) else system
        if isinstance(trained, HmmSystem) and trained.hmm.units != "words" and not experiment.corpus.lexicon:
            raise InputError(
                f"{name} needs phone models, and so a lexicon. Give one with --set corpus.lexicon=FILE, or use whole "
                f"words with: --set system.{getattr(system, 'aligner', name)}.hmm.units=words"
            )
    if "whisper" in kinds and not find_spec("transformers"):
        raise InputError(
            "Whisper features need the `pretrained` extra. From wordfuse's checkout, install it with:\n"
            f"  {shlex.quote(sys.executable)} -m pip install --editable '.[pretrained]'"
        )
