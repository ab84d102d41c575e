"""What the stages after the first ask for: models, score tables and the report, with the data that they need."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from wordfuse.corpus.lexicon import read_lexicon
from wordfuse.corpus.splits import Split, dev_splits, main_splits
from wordfuse.corpus.utterance import Utterance
from wordfuse.digests import digest
from wordfuse.errors import InputError, suggestion
from wordfuse.experiment.conditions import CLEAN, Condition, dev_conditions, test_conditions
from wordfuse.experiment.job import Job
from wordfuse.experiment.plan_data import DataPlan
from wordfuse.experiment.request import Request
from wordfuse.experiment.settings import FusedSystem, HmmSystem
from wordfuse.experiment.sources import module_file
from wordfuse.experiment.workdir import Workdir

RESULTS = "results"


def plan_stages(request: Request, workdir: Workdir, prepared: Job) -> list[Job]:
    """Every job of stages 2 to 11, each after its inputs."""
    return _Plan(request, workdir, prepared).jobs()


def _with_inputs(jobs: Iterable[Job]) -> list[Job]:
    ordered: dict[Job, None] = {}

    def add(job: Job) -> None:
        if job not in ordered:
            for needed in job.inputs:
                add(needed)
            ordered[job] = None

    for job in jobs:
        add(job)
    return list(ordered)


def _ids(utterances: Sequence[Utterance]) -> list[str]:
    return [utterance.id for utterance in utterances]


class _Plan:
    """Each method returns the job that makes a thing, and the same job when asked again. Splits go by name."""

    def __init__(self, request: Request, workdir: Workdir, prepared: Job) -> None:
        self.request, self.experiment, self.workdir = request, request.experiment, workdir
        self.data = DataPlan(request, workdir.path, prepared)
        self.splits = {split.name: split for split in main_splits(self.data.utterances)}
        self.main = list(self.splits.values())
        self.chosen = self._choose(request.folds)
        lexicon = self.experiment.corpus.lexicon
        self.lexicon = read_lexicon(Path(lexicon), (u.word for u in self.data.utterances)) if lexicon else {}
        noisy = self.data.has_waveforms
        self.conditions = test_conditions(self.experiment.noise) if noisy else [CLEAN]
        self.dev_conditions = dev_conditions(self.experiment.noise) if noisy else [CLEAN]
        self.model, self.scores, self.held_out = cache(self._model), cache(self._scores), cache(self._held_out)

    def jobs(self) -> list[Job]:
        wanted = []
        for name, system in self.request.systems.items():
            if isinstance(system, HmmSystem):
                self.data.check_stream(name, system.stream)
        if any(isinstance(system, HmmSystem) and system.stream == "lips" for system in self.request.systems.values()):
            wanted.append(self.data.lip_pictures())
        wanted += [self.model(split.name, name) for name in self.request.systems for split in self.chosen]
        if tested := [split for split in self.chosen if split.test]:
            wanted.append(self._report(tested, wanted[0] if wanted[0].task == "lip_pictures" else None))
        return [job for job in _with_inputs(wanted) if job.stage > 1]

    def _choose(self, folds: Sequence[str]) -> list[Split]:
        by_fold = {name.removeprefix("fold"): split for name, split in self.splits.items()}
        for fold in folds:
            if fold not in by_fold:
                raise InputError(f"--only-folds: this corpus has no fold {fold}. {suggestion(fold, by_fold, cutoff=1)}")
        return [split for fold, split in by_fold.items() if not folds or fold in folds]

    def _held_out(self, split: str) -> list[Split]:
        turns = [turn for turn in dev_splits(self.splits[split], self.experiment.folds.dev_turns) if turn.train]
        if not turns:
            raise InputError(f"{split} trains on one recording, so none can be held out for the fusion. Record more.")
        self.splits |= {turn.name: turn for turn in turns}
        return turns

    def _model(self, split: str, name: str) -> Job:
        system = self.experiment.system[name]
        if isinstance(system, FusedSystem):
            return self._fusion_model(split, name, system)
        train, features = self.splits[split].train, self.data.features(system.stream, CLEAN)
        phones = {word: len(self.lexicon[word]) for word in sorted({u.word for u in train}) if self.lexicon}
        arguments = {"data": features[0].folder, "transform": system.transform, "hmm": system.hmm, "phones": phones}
        read = digest([self.data.digest(train, system.stream), [utterance.word for utterance in train]])
        return Job(5, f"exp/{split}/{name}", "train_hmms", arguments, features, {"ids": _ids(train)}, utterances=read)

    def _fusion_model(self, split: str, name: str, system: FusedSystem) -> Job:
        turns = self.held_out(split)
        pairs = [
            (self.scores(turn.name, system.audio, condition), self.scores(turn.name, system.lips, condition))
            for condition in self.dev_conditions
            for turn in turns
        ]
        text = {utterance.id: utterance.word for turn in turns for utterance in turn.test}
        tables = [(audio.folder, lips.folder) for audio, lips in pairs]
        return Job(
            8,
            f"exp/{split}/{name}",
            "fit_fusion",
            {"tables": tables, "rule": system.rule, "settings": system.fusion},
            tuple(job for pair in pairs for job in pair),
            {"text": text},
            utterances=digest(text),
            sources=(module_file(f"wordfuse.decisions.{system.rule}"),),
        )

    def _scores(self, split: str, name: str, condition: Condition) -> Job:
        system, model = self.experiment.system[name], self.model(split, name)
        folder = f"{model.name}/decode_{condition.name}"
        if isinstance(system, FusedSystem):
            audio, lips = self.scores(split, system.audio, condition), self.scores(split, system.lips, condition)
            arguments = {"model": model.folder, "audio": audio.folder, "lips": lips.folder}
            return Job(8, folder, "fuse", arguments, (model, audio, lips))
        if system.stream == "lips" and condition != CLEAN:  # noise does not reach the picture
            return self.scores(split, name, CLEAN)
        test, features = self.splits[split].test, self.data.features(system.stream, condition)
        arguments = {"data": features[0].folder, "model": model.folder}
        read = self.data.digest(test, system.stream)
        return Job(7, folder, "decode", arguments, (model, *features), {"ids": _ids(test)}, utterances=read)

    def _report(self, tested: Sequence[Split], pictures: Job | None) -> Job:
        systems = self.request.systems
        tables = {
            (split.name, name, condition.name): self.scores(split.name, name, condition)
            for name in systems
            for condition in self.conditions
            for split in tested
        }
        streams = {name: system for name, system in systems.items() if isinstance(system, HmmSystem)}
        lip_models = [self.model(tested[0].name, name) for name, system in streams.items() if system.stream == "lips"]
        inputs = (
            self.data.prepared,
            *dict.fromkeys(tables.values()),
            *lip_models[:1],
            *([pictures] if pictures else []),
        )
        arguments = {
            "title": Path(self.request.memory.recipe).name,
            "data": self.data.prepared.folder,
            "conditions": [(condition.name, condition.noise, condition.snr) for condition in self.conditions],
            "tables": [(*key, job.folder) for key, job in tables.items()],
            "fusions": {name: (s.audio, s.lips) for name, s in systems.items() if isinstance(s, FusedSystem)},
            "dev_noises": sorted({condition.noise for condition in self.dev_conditions} - {""}),
            "speech_power": self.experiment.noise.speech_power,
            "lip_model": lip_models[0].folder if lip_models else None,
            "pictures": pictures.folder if pictures else None,
        }
        behind = [(job.stage, job.folder) for job in _with_inputs(inputs)]
        stamp = self.workdir.stamp(self.data.prepared)
        read = digest([self.data.digest(self.data.utterances, labels=True), stamp.notes if stamp else []])
        return Job(10, RESULTS, "report", arguments, inputs, {"jobs": behind}, utterances=read)
