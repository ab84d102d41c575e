"""Reading an experiment from YAML files and `--set`, with every fault named before any work."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from wordfuse.decisions.settings import BEST
from wordfuse.errors import InputError, fault_list, suggestion
from wordfuse.features.description import fft_size
from wordfuse.recipe.feature_source import CONDITION
from wordfuse.recipe.settings import (
    AUTO,
    BUILT_IN,
    FOR_SENTENCES,
    PATH_SETTINGS,
    USER_FILES,
    Experiment,
    FusedSystem,
    HmmSystem,
    NetworkSystem,
    SystemSettings,
)
from wordfuse.recipe.systems import Systems
from wordfuse.settings import Settings
from wordfuse.textfiles import read_text
from wordfuse.yamlfiles import MAX_CHARACTERS, MAX_DEPTH, parse_yaml

Tree = dict[str, Any]
S = TypeVar("S", bound=Settings)
NAMED_FAULTS = 50  # finding the nearest setting to each takes a while


def parse_assignment(text: str) -> tuple[str, str]:
    """`key=value` from the command line, with a file's path made absolute."""
    key, equals, value = text.partition("=")
    if not equals or not key:
        raise InputError(f"--set needs key=value, such as noise.seed=1, and got: {text}")
    key = normal_key(key)
    return key, _located(key, value, Path())


def _located(key: str, value: Any, folder: Path) -> Any:
    """A setting that names a file, as an absolute path. Whisper's model is one only if there is such a folder."""
    if not value or not isinstance(value, str) or not (_names_file(key, value) or key == "whisper.model"):
        return value
    if "\0" in value:
        raise InputError(f"{key} holds a NUL character, which no file's name can. In YAML, use single quotes.")
    path = (folder / Path(value).expanduser()).resolve()
    return str(path) if key != "whisper.model" or path.is_dir() else value


def _names_file(key: str, value: str) -> bool:
    match = re.fullmatch(USER_FILES, key)
    return key in PATH_SETTINGS or bool(match and (match[1] == "transform.file" or value.endswith((".scp", ".py"))))


def normal_key(key: str) -> str:
    return key.strip().replace("-", "_")


def load_experiment(
    files: Sequence[Path], assignments: Iterable[tuple[str, str]], base: Tree | None = None
) -> Experiment:
    """Later files are laid over earlier ones, and `assignments` over all."""
    layers = [(str(path), _read_yaml(path)) for path in files]
    layers += [("--set", _nest({key: _parse_value(key, value)})) for key, value in assignments]
    tree = reduce(_merge, (layer for _, layer in layers), base or {})
    origins = {key: origin for origin, layer in layers for key in flatten(layer)}

    faults: dict[str, str] = {}
    systems = _define_systems(tree.get("system") or {}, {}, faults)
    experiment = _validate(Experiment, {**tree, "system": systems}, "", faults)
    if experiment and not faults:
        faults |= _cross_faults(experiment)
    if faults or experiment is None:
        lines = []
        for key, fault in faults.items():
            origin = next((place for name, place in origins.items() if f"{name}.".startswith(f"{key}.")), "")
            lines.append(f"{key}{f' (from {origin})' if origin else ''}: {fault}")
        raise fault_list("the settings cannot be used", lines, "docs/settings.md lists every setting.")
    return experiment.with_sentence_systems(_define_systems(tree.get("system") or {}, FOR_SENTENCES, faults))


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Dotted keys, as `--set` takes them."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) and value else {prefix + key: value}
    return flat


def _read_yaml(path: Path) -> Tree:
    if not path.is_file():
        raise InputError(f"the configuration {path} does not exist.")
    if path.stat().st_size > 4 * MAX_CHARACTERS:
        raise InputError(f"{path} is too large to hold settings. Is it the right file?")
    tree = parse_yaml(read_text(path), str(path)) or {}
    if not isinstance(tree, dict):
        raise InputError(f"{path} must hold `key: value` lines.")
    flat = {normal_key(key): value for key, value in flatten(tree).items()}
    return _nest({key: _located(key, value, path.parent) for key, value in flat.items()})


def _parse_value(key: str, value: str) -> Any:
    """Lists and sections are YAML; anything else, and any pattern, is taken as typed."""
    is_pattern = key in ("folds.test", "speaker_pattern") or value.startswith(CONDITION)
    return parse_yaml(value, f"--set {key}") if value.lstrip().startswith(("[", "{")) and not is_pattern else value


def _nest(flat: Mapping[str, Any]) -> Tree:
    tree: Tree = {}
    for key, value in flat.items():
        if key.count(".") > MAX_DEPTH:
            raise InputError(f"the key {key[:40]}… is nested over {MAX_DEPTH} deep, which is the limit.")
        for part in reversed(key.split(".")):
            value = {part: value}
        tree = _merge(tree, value)
    return tree


def _merge(under: Mapping[str, Any], over: Mapping[str, Any]) -> Tree:
    merged = dict(under)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(under.get(key), dict)
        merged[key] = _merge(under[key], value) if both else value
    return merged


def _define_systems(defined: Any, presets: Mapping[str, Tree], faults: dict[str, str]) -> dict[str, SystemSettings]:
    if not isinstance(defined, dict) or not all(isinstance(tree, dict) for tree in defined.values()):
        faults["system"] = "it holds a section for each system that is changed. Those to run go in `systems`."
        return {}
    systems = {}
    for name in {**BUILT_IN, **defined}:
        like = str(defined.get(name, {}).get("like", name))
        if like not in BUILT_IN:
            faults[f"system.{name}"] = f"a new system needs `like:` with a built-in one. {suggestion(like, BUILT_IN)}"
            continue
        kind, preset = BUILT_IN[like]
        tree = reduce(_merge, [presets.get(like, {}), defined.get(like, {}), defined.get(name, {})], dict(preset))
        tree.pop("like", None)
        if system := _validate(kind, tree, f"system.{name}.", faults):
            systems[name] = system
    return systems


def _validate(kind: type[S], tree: Tree, prefix: str, faults: dict[str, str]) -> S | None:
    try:
        return kind.model_validate(tree)
    except ValidationError as error:
        for fault in error.errors()[: max(NAMED_FAULTS - len(faults), 1)]:
            key = prefix + ".".join(part for part in fault["loc"] if isinstance(part, str))
            if fault["type"] == "extra_forbidden":
                key = next(iter(flatten({key: fault["input"]})))
                faults[key] = f"there is no such setting. {_nearest_setting(key)}"
            elif fault["type"] == "missing":
                faults[key] = "it must be set."
            elif fault["type"] == "model_type":
                faults[key] = "it is a section of settings, and cannot be given one value."
            else:
                value = "" if isinstance(fault["input"], dict) else f"{fault['input']!r} is not possible: "
                faults[key] = value + fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        return None


def _keys(kind: type[Settings], prefix: str) -> Iterator[str]:
    for name, field in kind.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
            yield from _keys(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name


def _nearest_setting(key: str) -> str:
    known = [*_keys(Experiment, "")]
    known += [key for name, (kind, _) in BUILT_IN.items() for key in _keys(kind, f"system.{name}.")]
    # The right name in the wrong section is nearer than any other spelling.
    same_name = [name for name in known if name.rpartition(".")[2] == key.rpartition(".")[2]]
    return suggestion(key, same_name or known, cutoff=0)


def _cross_faults(experiment: Experiment) -> Iterator[tuple[str, str]]:
    yield from _system_faults(experiment)
    for key, path in flatten(experiment.model_dump(mode="json")).items():
        if path and isinstance(path, str) and _names_file(key, path):
            if not Path(path).is_absolute():
                yield key, "within braces a path must be absolute. Give it a --set of its own."
            elif not Path(path).is_file() and not path.endswith(".scp"):  # features may be made after stage 2
                yield key, f"{path} does not exist. Give its new place, or do without it: --set {key}="
    yield from filter_faults(experiment)
    for key in "test", "train", "dev":
        if any(noise.startswith("dev_") for noise in getattr(experiment.noise, key)):
            yield f"noise.{key}", "names that begin with dev_ are taken by the held-out conditions. Rename the file."


def _system_faults(experiment: Experiment) -> Iterator[tuple[str, str]]:
    systems = Systems(experiment, microphones=2)
    if not experiment.systems:
        yield "systems", "name at least one."
    named = {
        "systems": () if experiment.systems == (AUTO,) else experiment.systems,
        "rejection.systems": set(experiment.rejection.systems) - {BEST},
    }
    for key, names in named.items():
        for name in (name for name in names if name not in systems):
            yield key, f"there is no system {name}. {suggestion(name, systems.known)}"
    for name, system in experiment.system.items():
        if isinstance(system, FusedSystem):
            for stream in (stream for stream in systems.stream_names(system) if not systems.single(stream)):
                choices = suggestion(stream, filter(systems.single, systems.known))
                yield f"system.{name}.streams", f"{stream} is not a system of one stream. {choices}"
            if len(systems.stream_names(system)) < 2:
                yield f"system.{name}.streams", "name two or more."
        elif isinstance(system, NetworkSystem):
            hmms = {other: hmm for other, hmm in experiment.system.items() if isinstance(hmm, HmmSystem)}
            aligners = [other for other, hmm in hmms.items() if system.features.is_visual or not hmm.features.is_visual]
            if system.aligner not in aligners:
                choices = suggestion(system.aligner, aligners)
                yield (
                    f"system.{name}.aligner",
                    f"it must be a system of stage 5 on the same stream, or for lips on the sound. {choices}",
                )
        elif isinstance(system, HmmSystem):
            width = {"mfcc": experiment.mfcc.cepstra, "fbank": experiment.fbank.mel_bins}.get(str(system.features))
            if width and not system.transform.file and system.transform.pca > width:
                yield f"system.{name}.transform.pca", f"it cannot be more than {system.features} has values a frame."


def filter_faults(experiment: Experiment) -> Iterator[tuple[str, str]]:
    """They depend on the rate, which may only be known after stage 1."""
    for key, spectral in ("mfcc", experiment.mfcc), ("fbank", experiment.fbank):
        # The lowest filter is the narrowest: this many hertz wide, from its foot at 20 Hz.
        narrowest = 720 * (((700 + experiment.corpus.hertz / 2) / 720) ** (2 / (spectral.mel_bins + 1)) - 1)
        if narrowest <= experiment.corpus.hertz / fft_size(spectral, experiment.corpus.hertz):
            yield f"{key}.mel_bins", "at this rate and frame length some filters would be empty. Use fewer."
