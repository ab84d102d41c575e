"""What the stages after the first ask for: models, score tables and the report, with the data that they need."""

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from wordfuse.corpus.lexicon import read_lexicon
from wordfuse.corpus.splits import Split, dev_splits, main_splits
from wordfuse.corpus.utterance import Utterance
from wordfuse.digests import digest
from wordfuse.errors import InputError, suggestion
from wordfuse.experiment.conditions import CLEAN, Condition, learning_conditions, stretch, test_conditions
from wordfuse.experiment.job import Job
from wordfuse.experiment.needs import learned_noises
from wordfuse.experiment.plan_data import DataPlan
from wordfuse.experiment.request import Request
from wordfuse.experiment.settings import FusedSystem, HmmSystem, NetworkSystem
from wordfuse.experiment.sources import module_file
from wordfuse.experiment.workdir import Workdir
from wordfuse.features.settings import VISUAL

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
        self.chosen = self._choose(request.folds)
        lexicon = self.experiment.corpus.lexicon
        self.lexicon = read_lexicon(Path(lexicon), (u.word for u in self.data.utterances)) if lexicon else {}
        self.model, self.scores = cache(self._model), cache(self._scores)

    def jobs(self) -> list[Job]:
        single = {name: system for name, system in self.request.systems.items() if not isinstance(system, FusedSystem)}
        for name, system in single.items():
            self.data.check_stream(name, system.features)
        wanted = [self.data.lip_pictures(system.features) for system in single.values() if system.features in VISUAL]
        wanted += [self.model(split.name, name) for name in self.request.systems for split in self.chosen]
        if tested := [split for split in self.chosen if split.test]:
            wanted.append(self._report(tested, wanted))
        return [job for job in _with_inputs(wanted) if job.stage > 1]

    def _audible(self, conditions: list[Condition]) -> list[Condition]:
        return conditions if self.data.has_waveforms else [CLEAN]

    def _choose(self, folds: Sequence[str]) -> list[Split]:
        by_fold = {name.removeprefix("fold"): split for name, split in self.splits.items()}
        for fold in folds:
            if fold not in by_fold:
                raise InputError(f"--only-folds: this corpus has no fold {fold}. {suggestion(fold, by_fold, cutoff=1)}")
        return [split for fold, split in by_fold.items() if not folds or fold in folds]

    def _held_out(self, split: str, count: int) -> list[Split]:
        turns = [turn for turn in dev_splits(self.splits[split], count) if turn.train]
        if count and not turns:
            raise InputError(f"{split} trains on one recording, so none can be held out for the fusion. Record more.")
        self.splits |= {turn.name: turn for turn in turns}
        return turns

    def _model(self, split: str, name: str) -> Job:
        system = self.experiment.system[name]
        if isinstance(system, FusedSystem):
            return self._fusion(split, name, system)
        if isinstance(system, NetworkSystem):
            return self._network(split, name, system)
        train, features = self.splits[split].train, self.data.features(system.features, CLEAN)
        phones = {word: len(self.lexicon[word]) for word in sorted({u.word for u in train}) if self.lexicon}
        arguments = {"data": features[0].folder, "transform": system.transform, "hmm": system.hmm, "phones": phones}
        read = digest([self.data.digest(train, system.features), [utterance.word for utterance in train]])
        return Job(5, f"exp/{split}/{name}", "train_hmms", arguments, features, {"ids": _ids(train)}, utterances=read)

    def _network(self, split: str, name: str, system: NetworkSystem) -> Job:
        """It reads the utterances that its aligner read, so that job's key covers them."""
        settings, kind = self.experiment.noise, system.features
        aligner, features = self.model(split, system.aligner), self.data.features(kind, CLEAN)
        names = learned_noises(self.experiment, name) if self.data.has_waveforms else []
        # Noise is added to log mel energies as they are drawn; other features need noisy copies made beforehand.
        noises = {noise: self.data.noise(noise) for noise in names if kind == "fbank"}
        noisy = learning_conditions(settings, "train")[1:] if names and kind != "fbank" else []
        copies = [self.data.features(kind, condition)[0] for condition in noisy]
        arguments = {
            "data": features[0].folder,
            "aligner": aligner.folder,
            "network": system.network,
            "augment": system.augment,
            "noises": {noise: stretch(settings, noise, for_tests=False) for noise in noises},
            "copies": [copy.folder for copy in copies],
        }
        return Job(
            6,
            f"exp/{split}/{name}",
            "train_network",
            arguments,
            (aligner, *features, *copies, *(job for noise in noises.values() for job in noise.download)),
            unstamped={"noise_files": {noise: source.path for noise, source in noises.items()}},
            contents=digest([source.digest for source in noises.values()]),
        )

    def _fusion(self, split: str, name: str, system: FusedSystem) -> Job:
        turns = self._held_out(split, system.turns)
        pairs = [
            [self.scores(turn.name, stream, condition) for stream in system.streams]
            for condition in self._audible(learning_conditions(self.experiment.noise, system.learns_in))
            for turn in turns
        ]
        text = {utterance.id: utterance.word for turn in turns for utterance in turn.test}
        return Job(
            8,
            f"exp/{split}/{name}",
            "fit_fusion",
            {
                "tables": [[job.folder for job in pair] for pair in pairs],
                "rule": system.rule,
                "settings": system.fusion,
            },
            tuple(job for pair in pairs for job in pair),
            unstamped={"text": text},
            utterances=digest(text),
            sources=(module_file(f"wordfuse.decisions.{system.rule}"),),
        )

    def _scores(self, split: str, name: str, condition: Condition) -> Job:
        system, model = self.experiment.system[name], self.model(split, name)
        folder = f"{model.name}/decode_{condition.name}"
        if isinstance(system, FusedSystem):
            streams = [self.scores(split, stream, condition) for stream in system.streams]
            arguments = {"model": model.folder, "streams": [job.folder for job in streams]}
            return Job(8, folder, "fuse", arguments, (model, *streams))
        if system.features in VISUAL and condition != CLEAN:  # noise does not reach the picture
            return self.scores(split, name, CLEAN)
        test, features = self.splits[split].test, self.data.features(system.features, condition)
        arguments = {"data": features[0].folder, "model": model.folder}
        read = self.data.digest(test, system.features)
        return Job(7, folder, "decode", arguments, (model, *features), {"ids": _ids(test)}, utterances=read)

    def _report(self, tested: Sequence[Split], others: Sequence[Job]) -> Job:
        """The time and the notes of `others` are reported too, though no result rests on them."""
        systems, conditions = self.request.systems, self._audible(test_conditions(self.experiment.noise))
        tables = {
            (split.name, name, condition.name): self.scores(split.name, name, condition)
            for name in systems
            for condition in conditions
            for split in tested
        }
        lips = next((name for name, s in systems.items() if isinstance(s, HmmSystem) and s.features == "lips"), None)
        pictured = (self.model(tested[0].name, lips), self.data.lip_pictures("lips")) if lips else ()
        inputs = self.data.prepared, *dict.fromkeys(tables.values()), *pictured
        arguments = {
            "title": Path(self.request.memory.recipe).name,
            "data": self.data.prepared.folder,
            "conditions": [(condition.name, condition.noise, condition.snr) for condition in conditions],
            "tables": [(*key, job.folder) for key, job in tables.items()],
            "fusions": {name: system.streams for name, system in systems.items() if isinstance(system, FusedSystem)},
            "seen": {name: learned_noises(self.experiment, name) for name in systems},
            "speech_power": self.experiment.noise.speech_power,
            "lip_model": pictured[0].folder if pictured else None,
            "pictures": pictured[1].folder if pictured else None,
        }
        behind = [(job.stage, job.folder) for job in _with_inputs([*inputs, *others])]
        stamp = self.workdir.stamp(self.data.prepared)
        read = digest(
            [
                self.data.digest(self.data.utterances, labels=True),
                [u.fold for u in self.data.utterances],
                stamp.notes if stamp else [],
            ]
        )
        return Job(10, RESULTS, "report", arguments, inputs, {"jobs": behind}, utterances=read)
