"""What the chosen systems need from outside the corpus: noises and a grammar."""

from collections.abc import Sequence
from itertools import product

from wordfuse.decisions.fusion import learns
from wordfuse.digests import file_digest
from wordfuse.errors import InputError
from wordfuse.recipe.conditions import NoiseList, learning_conditions, test_conditions
from wordfuse.recipe.noises import find_noise
from wordfuse.recipe.request import Request
from wordfuse.recipe.settings import AUTO, NetworkSystem
from wordfuse.recipe.systems import Fused, System, Systems, has_head, is_neural
from wordfuse.recipe.vocabulary import grammar_graph
from wordfuse.simulate.noise import check_length
from wordfuse.simulate.settings import NoiseSettings

LARGE_NOISE = 1 << 22  # bytes; a smaller one that is too long is as quickly refused when it is read


def learned_noises(settings: NoiseSettings, system: System) -> list[str]:
    """The recordings of noise that a system, or any part of it, learns from."""
    noises: set[str] = set()
    if isinstance(system, Fused) and learns(system.rule):
        noises |= {condition.noise for condition in learning_conditions(settings, system.settings.learns_in)}
    for stream in system.streams:
        if isinstance(stream.settings, NetworkSystem) and stream.features.hears_noise and stream.settings.augment.noisy:
            noises |= set(settings.train)
    return sorted({*noises, *settings.train} if has_head(system) else noises)


def rejection_noises(system: System) -> NoiseList:
    """The list of noises in which a system's threshold is chosen."""
    return "train" if is_neural(system) else "dev"


def check_needs(request: Request) -> None:
    """Before any work."""
    # Which streams there are is not known yet.
    asked = ["audio", "audio_robust"] if AUTO in request.systems else request.systems
    streams = [stream for name in asked for stream in Systems(request.experiment)[name].streams]
    if not all(stream.features.is_visual for stream in streams):
        _check_noises(request, asked)
    if grammar := request.experiment.grammar:
        grammar_graph(grammar, request.experiment.corpus.lexicon)


def _check_noises(request: Request, asked: Sequence[str]) -> None:
    settings = request.experiment.noise
    tested, learned = dict.fromkeys(condition.noise for condition in test_conditions(settings)), []
    for system, methods in Systems(request.experiment).rejection_methods(asked).items():
        learned += learned_noises(settings, system)
        learned += [noisy.noise for noisy in learning_conditions(settings, rejection_noises(system)) if methods]
    files = {noise: find_noise(noise, request.memory.noise_dir) for noise in dict.fromkeys([*tested, *learned])}
    for path in filter(None, files.values()):
        if path.stat().st_size > LARGE_NOISE:
            check_length(path)
    digests = {noise: file_digest(path) for noise, path in files.items() if path}
    for test, train in product(tested, learned):
        if test != train and test in digests and digests[test] == digests.get(train):
            raise InputError(
                f"the test noise {test} and the training noise {train} are the same recording. Call it by one name "
                "in both lists: it is then cut in two."
            )
