"""What a run is asked for: its options, joined with what the work directory remembers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wordfuse.errors import InputError, suggestion
from wordfuse.experiment.automatic import with_noises
from wordfuse.experiment.config import flatten, load_experiment, normal_key, parse_assignment
from wordfuse.experiment.layout import ROOT
from wordfuse.experiment.options import RunOptions
from wordfuse.experiment.settings import Experiment
from wordfuse.experiment.systems import find_system, known_names
from wordfuse.experiment.workdir import OWN_FOLDERS, Memory, Workdir


@dataclass(frozen=True)
class Request:
    experiment: Experiment
    memory: Memory  # to be remembered
    changes: list[str]  # since the last run
    notes: list[str]  # on what `auto` stands for
    importer: Path
    systems: Sequence[str]  # those asked for, or only `auto`
    folds: Sequence[str]  # "1", "2", "all"; none for every one

    @property
    def folders(self) -> dict[str, str]:
        return _folders(self.memory)

    @property
    def corpus(self) -> Path | None:
        return Path(self.memory.corpus) if self.memory.corpus else None

    @property
    def noise_dir(self) -> Path | None:
        return Path(self.memory.noise_dir) if self.memory.noise_dir else None

    @property
    def rir_dir(self) -> Path | None:
        return Path(self.memory.rir_dir) if self.memory.rir_dir else None


def make_request(options: RunOptions, workdir: Workdir) -> Request:
    before = workdir.recall()
    recipe = options.recipe or (Path(before.recipe) if before.recipe else None)
    if recipe is None:
        raise InputError(f"{workdir.path} is not a work directory yet. Start it with a recipe's run.sh.")
    if before.recipe and Path(before.recipe).name != recipe.name and Path(before.recipe).is_dir():
        raise InputError(f"{workdir.path} belongs to the recipe {before.recipe}. Give another --workdir.")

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
        str(workdir.path),
        str(recipe),
        _located("--corpus", options.corpus, before.corpus),
        _located("--noise-dir", options.noise_dir, before.noise_dir),
        _located("--rir-dir", options.rir_dir, before.rir_dir),
        _located("--config", config, before.config),
        assignments,
    )
    _check_folders(memory, workdir.path)

    files = [recipe / "conf" / "experiment.yaml", *([Path(memory.config)] if memory.config else [])]
    experiment = load_experiment(files, assignments)
    memory = replace(memory, settings=flatten(experiment.model_dump(mode="json")))
    experiment, notes = with_noises(experiment, Path(memory.noise_dir) if memory.noise_dir else None)
    folds = [re.sub(r"^fold", "", fold) for fold in options.only_folds]
    importer = _find_importer(experiment.corpus.importer, recipe)
    systems = _systems(experiment, options.systems)
    return Request(experiment, memory, _changes(before, memory), notes, importer, systems, folds)


def _located(option: str, given: str | None, remembered: str) -> str:
    """An empty value forgets the remembered one."""
    if not (text := remembered if given is None else given):
        return ""
    path = Path(text).expanduser().resolve()
    if path.exists():
        return str(path)
    if given is None:
        raise InputError(f'the remembered {option} {path} is gone. Give its new place, or forget it with {option} "".')
    near = [entry.name for entry in path.parent.glob("*") if entry.name.startswith(path.name[:3])]
    raise InputError(f"{option} {path} does not exist. {suggestion(path.name, near) if near else ''}".strip())


def _folders(memory: Memory) -> dict[str, str]:
    return {"--corpus": memory.corpus, "--noise-dir": memory.noise_dir, "--rir-dir": memory.rir_dir}


def _check_folders(memory: Memory, workdir: Path) -> None:
    for option, folder in _folders(memory).items():
        if option != "--corpus" and folder and not Path(folder).is_dir():
            raise InputError(f"{option} {folder} is a file. Name the folder that holds it.")
        if folder and (
            workdir.is_relative_to(folder) or any(Path(folder).is_relative_to(workdir / n) for n in OWN_FOLDERS)
        ):
            raise InputError(
                f"the work directory {workdir} would write inside {option} {folder}. Give a --workdir elsewhere."
            )


def _find_importer(name: str, recipe: Path) -> Path:
    """The recipe's own `local/` comes before the shared one."""
    importers = {path.stem: path for folder in (ROOT, recipe) for path in (folder / "local").glob("*.py")}
    if name not in importers:
        raise InputError(f"corpus.importer: there is no local/{name}.py. {suggestion(name, importers)}")
    return importers[name]


def _systems(experiment: Experiment, asked: Sequence[str]) -> Sequence[str]:
    for name in asked:
        if not find_system(experiment, name):
            raise InputError(f"--systems: there is no system {name}. {suggestion(name, known_names(experiment))}")
    return asked or experiment.systems


def shown(value: Any) -> str:
    """A setting's value, as `--set` takes it."""
    if isinstance(value, list):
        value = " ".join(map(shown, value))
    return f"{value:g}" if isinstance(value, float) else "(none)" if value in (None, "", {}) else str(value)


def _changes(before: Memory, now: Memory) -> list[str]:
    def values(memory: Memory) -> dict[str, Any]:
        return {**_folders(memory), **memory.settings}

    old, new = values(before), values(now)
    changed = [key for key in new if key in old and old[key] != new[key]] if before.settings else []
    return [f"{key}: {shown(old[key])} -> {shown(new[key])}" for key in changed]
