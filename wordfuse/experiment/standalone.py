"""Stages 2 to 7 on any data dir, outside a work directory. They call the same tasks as a recipe."""

import importlib
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from wordfuse.corpus.datadir import read_data_dir, read_label, write_label
from wordfuse.corpus.lexicon import read_lexicon
from wordfuse.corpus.settings import CorpusSettings
from wordfuse.errors import InputError, suggestion
from wordfuse.experiment.automatic import with_noises
from wordfuse.experiment.conditions import find_noise, stretch
from wordfuse.experiment.config import load_experiment, parse_assignment
from wordfuse.experiment.job import TASKS
from wordfuse.experiment.needs import learned_noises
from wordfuse.experiment.output import writing
from wordfuse.experiment.settings import Experiment, HmmSystem, NetworkSystem
from wordfuse.experiment.stamp import Stamp
from wordfuse.features.description import Description, read_description
from wordfuse.features.settings import VISUAL, is_own
from wordfuse.simulate.settings import SYNTHETIC

S = TypeVar("S", HmmSystem, NetworkSystem)


def settings(given: Namespace, *assignments: str) -> Experiment:
    """From --config and --set. Unless those give a rate, it is that of the data dir's audio, as in stage 1."""
    from wordfuse.corpus.rates import usual_rate  # slow to import, and --help does without it

    assigned = dict(map(parse_assignment, [*given.set, *assignments]))
    files, base = [given.config] if given.config else [], {"corpus": CorpusSettings(importer="none").model_dump()}
    experiment = load_experiment(files, assigned, base)
    if experiment.corpus.rate == "auto":
        assigned["corpus.rate"] = str(usual_rate(read_data_dir(given.data_dir)))
        experiment = load_experiment(files, assigned, base)
    return with_noises(experiment, getattr(given, "noise_dir", None))[0]


def add_noise(data: Path, out: Path, name: str, noise_dir: Path | None, experiment: Experiment) -> None:
    if noise_dir is None and name not in SYNTHETIC:
        raise InputError(f"--noise {name} needs --noise-dir. Without one there are: {', '.join(SYNTHETIC)}.")
    noise = experiment.noise
    arguments = {
        "snr": noise.snrs[0],
        "measure": noise.speech_power,
        "seed": noise.seed,
        "rate": experiment.corpus.hertz,
    }
    _run("mix", out, data=data, name=name, path=find_noise(name, noise_dir), stretch="whole", **arguments)


def make_features(data: Path, out: Path, wanted: Description) -> None:
    if wanted.kind not in VISUAL:
        _run("audio_features", out, data=data, description=wanted)
        return
    if not any(utterance.video for utterance in read_data_dir(data)):
        raise InputError(f"{data} has no video.scp to make lip images from.")
    if wanted.lips and wanted.lips.framing == "auto":
        raise InputError("only a recipe finds the framing itself. Give --set lips.framing=face, or mouth.")
    _check_target("join_lips", out, data)
    part = out.resolve() / "part1"
    _run("lip_images", part, data=data, description=wanted)
    _run("join_lips", out, data=data, description=wanted, parts=[part])


def train_hmms(data: Path, out: Path, name: str | None, experiment: Experiment) -> None:
    system = _system(experiment, name or ("lips" if read_description(data).kind in VISUAL else "audio"), HmmSystem)
    if is_own(system.features):
        raise InputError(f"only a recipe reads {system.features}. Put it into {data} as its feats.scp.")
    words, lexicon = {utterance.word for utterance in read_data_dir(data)} - {""}, experiment.corpus.lexicon
    if system.hmm.units != "words" and not lexicon:
        raise InputError("phone models need a lexicon: --set corpus.lexicon=FILE")
    phones = read_lexicon(Path(lexicon), words, everything=system.hmm.units != "words") if lexicon else {}
    _check_target("train_hmms", out, data)
    with _features(data, experiment.description(system.features)) as features:
        _run(
            "train_hmms",
            out,
            data=features,
            transform=system.transform,
            hmm=system.hmm,
            lexicon=phones,
            transform_file=Path(system.transform.file) if system.transform.file else None,
        )


def train_network(
    data: Path, aligner: Path, out: Path, name: str, noise_dir: Path | None, experiment: Experiment
) -> None:
    """Without `noise_dir` the noise is all generated."""
    system = _system(experiment, name, NetworkSystem)
    names = learned_noises(experiment, name) if noise_dir else []
    files = {noise: find_noise(noise, noise_dir) for noise in names}
    noises = {noise: stretch(experiment.noise, noise, for_tests=False) for noise in names}
    _check_target("train_network", out, data, aligner)
    with _features(data, experiment.description(system.features)) as features:
        arguments = {"network": system.network, "augment": system.augment, "noises": noises, "noise_files": files}
        _run("train_network", out, data=features, aligner=aligner, device=experiment.device, **arguments)


def decode(data: Path, model: Path, out: Path, transform: Path | None = None) -> None:
    from wordfuse.models.model import Model  # slow to import, and --help does without it

    _check_target("decode", out, data, model)
    with _features(data, Model.load(model).features, fixed=True) as features:
        _run("decode", out, data=features, model=model, transform=transform)


def _system(experiment: Experiment, name: str, kind: type[S]) -> S:
    systems = {name: system for name, system in experiment.system.items() if isinstance(system, kind)}
    if name not in systems:
        raise InputError(f"--system: this step does not train {name}. {suggestion(name, systems)}")
    return systems[name]


@contextmanager
def _features(data: Path, wanted: Description, fixed: bool = False) -> Iterator[Path]:
    """`data` itself if it has features of that kind, or supplied ones; otherwise they are made for the occasion.

    For a model, whose features are `fixed`, a `wav.scp` comes before features of unknown making.
    """
    stored = read_description(data).kind if (data / "feats.scp").is_file() else None
    stands_in = stored == "supplied" and wanted.kind not in VISUAL and not (fixed and (data / "wav.scp").is_file())
    if stored == wanted.kind or stands_in:
        yield data
    elif wanted.kind == "supplied":
        raise InputError(f"the model was trained on supplied features, and {data} has no feats.scp of such.")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            make_features(data, Path(scratch, "feats"), wanted)
            yield Path(scratch, "feats")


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
        if (output.folder / "utt2spk").is_file():
            write_label(output.folder, read_label(data))
