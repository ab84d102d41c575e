"""What the chosen systems need from outside the corpus: noises, and optional packages."""

import shlex
import sys
from importlib.util import find_spec
from itertools import product

from wordfuse.digests import file_digest
from wordfuse.errors import InputError
from wordfuse.experiment.conditions import find_noise, learning_conditions, test_conditions
from wordfuse.experiment.request import Request
from wordfuse.experiment.settings import Experiment, FusedSystem, NetworkSystem
from wordfuse.features.settings import VISUAL


def learned_noises(experiment: Experiment, name: str) -> list[str]:
    """The recordings of noise that a system, or any part of it, learns from."""
    system, noises = experiment.system[name], set()
    if isinstance(system, FusedSystem):
        noises = {noise for stream in system.streams for noise in learned_noises(experiment, stream)}
        if system.turns:
            noises |= {condition.noise for condition in learning_conditions(experiment.noise, system.learns_in)}
    elif isinstance(system, NetworkSystem) and system.features not in VISUAL and system.augment.noisy:
        noises = set(experiment.noise.train)
    return sorted(noises - {""})


def check_needs(request: Request) -> None:
    """Before any work."""
    experiment = request.experiment
    kinds = {system.features for system in request.systems.values() if not isinstance(system, FusedSystem)}
    tested = [condition.noise for condition in test_conditions(experiment.noise)[1:] if kinds - {*VISUAL}]
    learned = [noise for name in request.systems for noise in learned_noises(experiment, name)]
    files = {noise: find_noise(noise, request.noise_dir) for noise in dict.fromkeys([*tested, *learned])}
    digests = {noise: file_digest(path) for noise, path in files.items() if path}
    for test, train in product(dict.fromkeys(tested), learned):
        if test != train and test in digests and digests[test] == digests.get(train):
            raise InputError(
                f"the test noise {test} and the training noise {train} are the same recording. Call it by one name "
                "in both lists: it is then cut in two."
            )
    if "whisper" in kinds and not find_spec("transformers"):
        raise InputError(
            "Whisper features need the `pretrained` extra. From wordfuse's checkout, install it with:\n"
            f"  {shlex.quote(sys.executable)} -m pip install --editable '.[pretrained]'"
        )
