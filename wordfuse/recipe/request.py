"""What a run is asked for: its options, joined with what the work directory remembers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wordfuse.errors import InputError, suggestion
from wordfuse.recipe.config import flatten, load_experiment, normal_key, parse_assignment
from wordfuse.recipe.noises import with_noises
from wordfuse.recipe.options import RunOptions
from wordfuse.recipe.settings import Experiment
from wordfuse.recipe.systems import Systems
from wordfuse.recipe.workdir import RESERVED_FOLDERS, Memory, recall


@dataclass(frozen=True)
class Request:
    experiment: Experiment
    memory: Memory  # to be remembered
    systems: Sequence[str] = ()  # those asked for, or only `auto`
    folds: Sequence[str] = ()  # "1", "2", "all"; none for every one
    changes: Sequence[str] = ()  # since the last run
    notes: Sequence[str] = ()  # on what `auto` stands for

    @property
    def recipe(self) -> Path:
        assert self.memory.recipe, "a step that is run by hand has no recipe"
        return self.memory.recipe


def make_request(options: RunOptions) -> Request:
    work, before = options.workdir, recall(options.workdir)
    if not (recipe := options.recipe or before.recipe):
        raise InputError(f"{work} is not a work directory yet. Start it with a recipe's run.sh.")
    if before.recipe and before.recipe.name != recipe.name and before.recipe.is_dir():
        raise InputError(f"{work} belongs to the recipe {before.recipe}. Give another --workdir.")

    assignments = dict(before.assignments)
    for key in map(normal_key, options.unset):
        if assignments.pop(key, None) is None:
            raise InputError(f"--unset {key}: no such --set is remembered. {suggestion(key, assignments)}")
    for key, value in map(parse_assignment, options.assignments):
        assignments.pop(key, None)  # the newest is applied last
        assignments[key] = value
    config = options.config
    if config and not Path(config).exists() and (recipe / config).exists():
        config = str(recipe / config)
    memory = Memory(
        work,
        recipe,
        _located("--corpus", options.corpus, before.corpus),
        _located("--noise-dir", options.noise_dir, before.noise_dir),
        _located("--rir-dir", options.rir_dir, before.rir_dir),
        _located("--talk-dir", options.talk_dir, before.talk_dir),
        _located("--config", config, before.config),
        assignments,
        options.steps.names if options.steps else before.steps,
    )
    _check_folders(memory, work)

    experiment = load_experiment(memory.config_files, assignments.items())
    memory = replace(memory, settings=flatten(experiment.model_dump(mode="json")))
    experiment, notes = with_noises(experiment, memory.noise_dir)
    for name in options.systems:
        if name not in (systems := Systems(experiment)):
            raise InputError(f"--systems: there is no system {name}. {suggestion(name, systems.known)}")
    folds = [fold.removeprefix("fold") for fold in options.only_folds]
    return Request(experiment, memory, options.systems or experiment.systems, folds, _changes(before, memory), notes)


def _located(option: str, given: str | None, remembered: Path | None) -> Path | None:
    """An empty value forgets the remembered one."""
    if not (text := remembered if given is None else given):
        return None
    path = Path(text).expanduser().resolve()
    if path.exists():
        return path
    if given is None:
        raise InputError(f'the remembered {option} {path} is gone. Give its new place, or forget it with {option} "".')
    near = [entry.name for entry in path.parent.glob("*") if entry.name.startswith(path.name[:3])]
    raise InputError(f"{option} {path} does not exist. {suggestion(path.name, near) if near else ''}".strip())


def _check_folders(memory: Memory, work: Path) -> None:
    for option, folder in memory.folders.items():
        if option != "--corpus" and folder and not folder.is_dir():
            raise InputError(f"{option} {folder} is a file. Name the folder that holds it.")
        if folder and (work.is_relative_to(folder) or any(folder.is_relative_to(work / n) for n in RESERVED_FOLDERS)):
            raise InputError(f"a run in {work} would write inside {option} {folder}. Give a --workdir elsewhere.")
    talk, corpus = memory.talk_dir, memory.corpus
    if talk and corpus and (talk.is_relative_to(corpus) or corpus.is_relative_to(talk)):
        raise InputError(
            f"--talk-dir {talk} and --corpus {corpus} overlap, so a recording could be both a word and other speech, "
            "or both learned from and tested. Keep them in separate folders."
        )


def shown(value: Any) -> str:
    """A setting's value, as `--set` takes it."""
    if isinstance(value, list):
        value = " ".join(map(shown, value))
    return f"{value:g}" if isinstance(value, float) else "(none)" if value in (None, "", {}) else str(value)


def _changes(before: Memory, now: Memory) -> list[str]:
    old, new = ({key: shown(value) for key, value in {**m.folders, **m.settings}.items()} for m in (before, now))
    return [f"{key}: {old[key]} -> {new[key]}" for key in new if before.settings and old.get(key, new[key]) != new[key]]
