"""A step on any data dir. That takes the place of `data/clean`, and the step's job is planned as in a recipe."""

import tempfile
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wordfuse.corpus.datadir import WORKDIR_MARKER, write_label
from wordfuse.corpus.rates import usual_rate
from wordfuse.corpus.utterance import Utterance
from wordfuse.errors import InputError
from wordfuse.jobs.job import Job, with_inputs
from wordfuse.jobs.output import writing
from wordfuse.jobs.sources import load_script
from wordfuse.jobs.stamp import Stamp
from wordfuse.recipe.config import load_experiment, parse_assignment
from wordfuse.recipe.layout import Steps, shared_steps
from wordfuse.recipe.noises import with_noises
from wordfuse.recipe.plan import Plan
from wordfuse.recipe.prepared import PreparedCorpus
from wordfuse.recipe.request import Request
from wordfuse.recipe.settings import AUTO, Experiment
from wordfuse.recipe.stages import Given, given_folder
from wordfuse.recipe.workdir import Memory, recall
from wordfuse.simulate.settings import SYNTHETIC

UNDIVIDED = 1 << 62
NO_CORPUS = {"corpus": {"importer": "none"}}


def run_step(stage: int, file: Path, given: Namespace) -> None:
    """Without --config, a data dir within a work directory has that experiment's settings, steps and noises."""
    data: Path = given.data_dir
    work = next((folder for folder in data.resolve().parents if (folder / WORKDIR_MARKER).is_file()), None)
    memory = recall(work) if work and not given.config else Memory()
    if memory.recipe and memory.recipe.is_dir():
        print(f"the settings are those of the experiment in {work}; --config gives others")
    else:
        memory = Memory(config=given.config)
    noise_dirs = filter(None, [memory.noise_dir, work and work / "downloads" / "noisex92"])
    noise_dir = getattr(given, "noise_dir", None) or next(filter(Path.is_dir, noise_dirs), None)
    memory = replace(memory, noise_dir=noise_dir and noise_dir.absolute(), rir_dir=None)
    changes = map(parse_assignment, [*given.set, *load_script(file).Stage.assignments(given), "room.simulate=false"])
    experiment = load_experiment(memory.config_files, [*memory.assignments.items(), *changes], NO_CORPUS)
    experiment = with_noises(experiment, memory.noise_dir)[0]
    if not noise_dir:  # nothing is downloaded into a folder that is about to go
        experiment = experiment.changed("noise", train=tuple(n for n in experiment.noise.train if n in SYNTHETIC))
    corpus = PreparedCorpus(given_folder(data), data, UNDIVIDED)
    if stage < 4 and corpus.microphones:
        print(f"this takes the first of {corpus.microphones} microphones; {data / 'mic2'} has the second")
    if stage < 4 and (data.parent / "room").is_dir():
        print(f"this takes the speech as it is in {data}, and adds no room")
    steps = Steps.listed(memory.recipe or data, memory.steps or shared_steps()).files_with(file)
    plan = Plan(Request(_with_findings(experiment, corpus.utterances), memory), corpus, steps)
    _run_into(given.out_dir.resolve(), plan.stages[stage].by_hand(given), corpus.label)


def _with_findings(experiment: Experiment, utterances: Sequence[Utterance]) -> Experiment:
    """The rate and the framing, found as stage 1 finds them."""
    if experiment.corpus.rate == AUTO:
        experiment = experiment.changed("corpus", rate=usual_rate(utterances))
    if experiment.lips.framing == AUTO and (videos := [utterance.video for utterance in utterances if utterance.video]):
        from wordfuse.features.face import find_framing  # slow to import

        experiment = experiment.changed("lips", framing=find_framing(videos))
    return experiment


def _run_into(out: Path, job: Job, label: str) -> None:
    """`out` gets the job's folder, with the others of its stage inside. What earlier stages make is thrown away.

    Paths into the output are absolute, so that it can be used from anywhere.
    """
    jobs = with_inputs([job])
    _check_target(out, job, [given.folder for given in jobs if isinstance(given.task, Given)])
    with tempfile.TemporaryDirectory() as scratch:
        places: dict[Path, Path] = {}

        def placed(path: Path) -> Path:
            made = next((folder for folder in (path, *path.parents) if folder in places), None)
            return places[made] / path.relative_to(made) if made else path

        for needed in (needed for needed in jobs if not isinstance(needed.task, Given)):
            place = out / needed.folder.name if needed.stage == job.stage else Path(scratch, needed.name)
            places[needed.folder] = out if needed is job else place
            with writing(places[needed.folder], {"by hand": needed.task.kind}) as output:
                needed.task.with_paths(placed, vars(needed.task)).run(output)
                if (output.folder / "utt2spk").is_file():
                    write_label(output.folder, label)


def _check_target(out: Path, job: Job, inputs: Sequence[Path]) -> None:
    if any(out == folder.resolve() for folder in inputs):
        raise InputError(f"{out} is also an input. Name a new folder for the output.")
    if stamp := Stamp.read(out):
        ours = stamp.key == {"by hand": job.task.kind}
    else:  # but for shards, which an interrupted step may have left
        ours = not out.exists() or (out.is_dir() and all(path.match("part[0-9]*") for path in out.glob("[!.]*")))
    if not ours:
        raise InputError(f"{out} holds files that this step did not write. Name a new or empty folder.")
