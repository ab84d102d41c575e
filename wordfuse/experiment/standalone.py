"""Stages 2, 3, 4, 5 and 7 on any data dir, outside a work directory. They call the same tasks as a recipe."""

import importlib
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.lexicon import read_lexicon
from wordfuse.errors import InputError, suggestion
from wordfuse.experiment.conditions import find_noise
from wordfuse.experiment.config import load_experiment, parse_assignment
from wordfuse.experiment.job import TASKS
from wordfuse.experiment.output import Stamp, writing
from wordfuse.experiment.settings import Experiment, HmmSystem
from wordfuse.features.description import Description, read_description
from wordfuse.simulate.settings import SYNTHETIC


def settings(config: Path | None, assignments: Sequence[str]) -> Experiment:
    files = [config] if config else []
    return load_experiment(files, dict(map(parse_assignment, assignments)), base={"corpus": {"importer": "none"}})


def add_noise(data: Path, out: Path, name: str, noise_dir: Path | None, experiment: Experiment) -> None:
    if noise_dir is None and name not in SYNTHETIC:
        raise InputError(f"--noise {name} needs --noise-dir. Without one there are: {', '.join(SYNTHETIC)}.")
    noise = experiment.noise
    arguments = {
        "snr": noise.snrs[0],
        "measure": noise.speech_power,
        "seed": noise.seed,
        "rate": experiment.corpus.rate,
    }
    _run("mix", out, data=data, name=name, path=find_noise(name, noise_dir), stretch="whole", **arguments)


def audio_features(data: Path, out: Path, experiment: Experiment) -> None:
    _make_features(data, out, _describe("audio", experiment))


def lip_images(data: Path, out: Path, experiment: Experiment) -> None:
    _make_features(data, out, _describe("lips", experiment))


def train_hmms(data: Path, out: Path, name: str | None, experiment: Experiment) -> None:
    name = name or ("lips" if read_description(data).kind == "lips" else "audio")
    systems = {name: system for name, system in experiment.system.items() if isinstance(system, HmmSystem)}
    if name not in systems:
        raise InputError(f"--system: {name} is not a system of HMMs. {suggestion(name, systems)}")
    system, lexicon = systems[name], experiment.corpus.lexicon
    words = {utterance.word for utterance in read_data_dir(data)} - {""}
    phones = {word: len(own) for word, own in read_lexicon(Path(lexicon), words).items()} if lexicon else {}
    _check_target("train_hmms", out, data)
    with _features(data, _describe(system.stream, experiment)) as features:
        _run("train_hmms", out, data=features, transform=system.transform, hmm=system.hmm, phones=phones)


def decode(data: Path, model: Path, out: Path) -> None:
    from wordfuse.models.model import Model  # loads Numba, which must come after the thread limits are set

    _check_target("decode", out, data, model)
    with _features(data, Model.load(model).features) as features:
        _run("decode", out, data=features, model=model)


def _describe(stream: str, experiment: Experiment) -> Description:
    if stream == "lips":
        return Description(kind="lips", lips=experiment.lips)
    return Description(kind="mfcc", rate=experiment.corpus.rate, mfcc=experiment.mfcc)


@contextmanager
def _features(data: Path, wanted: Description) -> Iterator[Path]:
    """`data` itself if it has features of that stream; otherwise they are made for the occasion."""
    stored = read_description(data).kind if (data / "feats.scp").is_file() else None
    if stored and (stored == "lips") == (wanted.kind == "lips"):
        yield data
    elif wanted.kind == "supplied":
        raise InputError(f"the model was trained on supplied features, and {data} has no feats.scp of such.")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            _make_features(data, Path(scratch, "feats"), wanted)
            yield Path(scratch, "feats")


def _make_features(data: Path, out: Path, wanted: Description) -> None:
    if wanted.kind == "mfcc":
        _run("mfcc", out, data=data, settings=wanted.mfcc, rate=wanted.rate)
        return
    if not any(utterance.video for utterance in read_data_dir(data)):
        raise InputError(f"{data} has no video.scp to make lip images from.")
    _check_target("join_lips", out, data)
    part = out.resolve() / "part1"
    _run("lip_images", part, data=data, settings=wanted.lips)
    _run("join_lips", out, data=data, settings=wanted.lips, parts=[part])


def _check_target(task: str, out: Path, *inputs: Path) -> None:
    if any(out.resolve() == folder.resolve() for folder in inputs):
        raise InputError(f"{out} is also an input. Name a new folder for the output.")
    if stamp := Stamp.read(out):
        ours = stamp.key == {"by hand": task}
    else:  # folders within it are left alone, such as the lip images' part1
        ours = not out.exists() or (out.is_dir() and all(map(Stamp.read, out.glob("[!.]*"))))
    if not ours:
        raise InputError(f"{out} holds files that this step did not write. Name a new or empty folder.")


def _run(task: str, out: Path, data: Path, **arguments: Any) -> None:
    """Paths in the output are absolute, so that it can be used from anywhere."""
    _check_target(task, out, data)
    with writing(out.resolve(), {"by hand": task}) as output:
        importlib.import_module(f"{TASKS}.{task}").run(output, data=data.absolute(), **arguments)
