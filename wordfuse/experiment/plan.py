"""What a run asks for after stage 1: the chosen systems' models and the report, with every job behind them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from wordfuse.corpus.settings import BEAM
from wordfuse.corpus.splits import Split
from wordfuse.decisions.fusion import rule_named
from wordfuse.digests import digest, file_digest
from wordfuse.errors import InputError, suggestion
from wordfuse.experiment.automatic import systems_for
from wordfuse.experiment.conditions import CLEAN, SILENCE, Condition, Speechless, noise_alone, test_conditions
from wordfuse.experiment.config import flatten
from wordfuse.experiment.job import Job
from wordfuse.experiment.layout import PACKAGE
from wordfuse.experiment.needs import learned_noises
from wordfuse.experiment.plan_data import DataPlan
from wordfuse.experiment.plan_models import ModelPlan
from wordfuse.experiment.request import Request, shown
from wordfuse.experiment.settings import AUTO, FusedSystem, HmmSystem, NetworkSystem
from wordfuse.experiment.systems import (
    Channel,
    best_of,
    is_discrete,
    is_self_contained,
    models_of,
    rejection_methods,
    rule_of,
    with_streams,
)
from wordfuse.experiment.workdir import Workdir
from wordfuse.features.settings import VISUAL, hears_noise, is_own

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


class _Plan:
    def __init__(self, request: Request, workdir: Workdir, prepared: Job) -> None:
        self.request, self.experiment, self.workdir = request, request.experiment, workdir
        self.data = DataPlan(request, workdir.path, prepared)
        self.models = ModelPlan(self.experiment, self.data)
        self.asked = request.systems
        if AUTO in self.asked:
            sound = any(utterance.audio or utterance.features for utterance in self.data.utterances)
            kinds = self.data.filmed, self.data.microphones, self.experiment.corpus.lexicon
            self.asked = systems_for(sound, *map(bool, kinds))
        self.systems = with_streams(self.experiment, self.asked, len(self.data.microphones))
        self.methods = rejection_methods(self.experiment, self.asked, len(self.data.microphones))

    def jobs(self) -> list[Job]:
        self._check_streams()
        chosen, models = self._choose(self.request.folds), models_of(self.experiment, self.asked)
        single = {name: system for name, system in models.items() if not isinstance(system, FusedSystem)}
        for name, system in single.items():
            self.data.check_stream(name, system.features)
        wanted = [self.data.lip_pictures(system.features) for system in single.values() if system.features in VISUAL]
        # The largest split comes first, so that its networks do not run alone at the end.
        wanted += [self.models.model(split.name, name) for name in models for split in reversed(chosen)]
        wanted += [
            self.models.rejector(s.name, name, m) for name, own in self.methods.items() for m in own for s in chosen
        ]
        if tested := [split for split in chosen if split.test]:
            wanted.append(self._report(tested, wanted))
        if chosen[-1].name == "all":
            wanted += self._export()
        return [job for job in _with_inputs(wanted) if job.stage > 1]

    def _check_streams(self) -> None:
        for name, system in self.systems.items():
            if isinstance(system, Channel) and system.microphone not in self.data.listeners:
                count = len(self.data.microphones)
                remedy = "" if count else " Place the recordings in a room with: --set room.simulate=true"
                raise InputError(f"{name} needs several microphones, and this corpus has {count or 1}.{remedy}")
            if isinstance(system, FusedSystem):
                count = len(self.models.streams(system))
                if count != (wanted := getattr(rule_named(rule_of(system)), "STREAMS", count)):
                    raise InputError(f"system.{name}: the rule {system.rule} takes {wanted} streams, not {count}.")

    def _choose(self, folds: Sequence[str]) -> list[Split]:
        by_fold = {split.name.removeprefix("fold"): split for split in self.models.main_splits}
        for fold in folds:
            if fold not in by_fold:
                raise InputError(f"--only-folds: this corpus has no fold {fold}. {suggestion(fold, by_fold, cutoff=1)}")
        return [split for fold, split in by_fold.items() if not folds or fold in folds]

    def _to_export(self) -> str:
        """The best system that has a confidence, and needs neither features nor code from elsewhere; if any."""
        confident = [name for name, methods in self.methods.items() if "confidence" in methods]
        possible = [name for name in confident if is_self_contained(self.experiment, name)]
        supplied = any(utterance.features for utterance in self.data.utterances)
        return best_of(self.experiment, possible) if possible and not supplied else ""

    def _export(self) -> list[Job]:
        if not (name := self._to_export()):
            return []
        system = self.systems[name]
        parts = self.models.streams(system) if isinstance(system, FusedSystem) else [name]
        streams = [
            (own.model, own.microphone)
            if isinstance(own := self.systems[part], Channel)
            else (part, int(bool(self.data.microphones)))
            for part in parts
        ]
        models = {model: self.models.model("all", model) for model, _ in streams}
        fusion = [self.models.model("all", name)] if len(parts) > 1 else []
        rejector, settings = self.models.rejector("all", name, "confidence"), self.experiment.export
        arguments = {
            "system": name,
            "data": self.data.prepared.folder,
            "streams": streams,
            "microphones": max(len(self.data.microphones) if own == BEAM else own for _, own in streams) or 1,
            "models": {model: job.folder for model, job in models.items()},
            "fusion": fusion[0].folder if fusion else None,
            "rejector": rejector.folder,
            "false_words_per_hour": settings.false_words_per_hour,
        }
        inputs, background = (self.data.prepared, *models.values(), *fusion, rejector), settings.background
        site = {"background": Path(background) if background else None}
        return [Job(11, "export", "export", arguments, inputs, site, file_digest(background) if background else "")]

    def _report(self, tested: Sequence[Split], others: Sequence[Job]) -> Job:
        """The time and the notes of `others` are reported too, though no result rests on them."""
        systems, conditions = self.systems, self.models.audible(test_conditions(self.experiment.noise))
        tables = {
            (split.name, name, condition.name): self.models.scores(split.name, name, condition)
            for name in systems
            for condition in conditions
            for split in tested
        }
        heard: list[Condition | Speechless] = [*conditions]
        heard += [*noise_alone(conditions), SILENCE] * self.data.has_waveforms
        verdicts = [
            (name, method, condition.name, self.models.verdicts(split.name, name, method, condition))
            for name, methods in self.methods.items()
            for method in methods
            for condition in heard
            for split in tested
        ]
        discrete = [self.models.model(tested[0].name, name) for name in systems if is_discrete(self.experiment, name)]
        lips = next((name for name, s in systems.items() if isinstance(s, HmmSystem) and s.features == "lips"), None)
        pictured = (self.models.model(tested[0].name, lips), self.data.lip_pictures("lips")) if lips else ()
        inputs: tuple[Job, ...] = (
            self.data.prepared,
            *dict.fromkeys(tables.values()),
            *pictured,
            *filter(None, [self.data.room]),
        )
        audio = {c.name: self.data.audio(c) for c in conditions if self._is_heard(c)}
        kinds = (s.features for s in systems.values() if isinstance(s, HmmSystem | NetworkSystem))
        mouths = next((self.data.features(kind, CLEAN) for kind in kinds if kind in VISUAL), ())
        inputs += (*discrete, *(job for *_, job in verdicts), *mouths)
        inputs += tuple(part for job, _ in audio.values() for part in job.with_parts)
        arguments = {
            "title": Path(self.request.memory.recipe).name,
            "data": self.data.prepared.folder,
            "conditions": [(condition.name, condition.noise, condition.snr) for condition in conditions],
            "tables": [(*key, job.folder) for key, job in tables.items()],
            "fusions": {
                name: self.models.streams(system) for name, system in systems.items() if isinstance(system, FusedSystem)
            },
            "seen": {name: learned_noises(self.experiment, name) for name in systems},
            "speech_power": self.experiment.noise.speech_power,
            "verdicts": [(*key, job.folder) for *key, job in verdicts],
            "rejection": self.experiment.rejection,
            "discrete_model": discrete[0].folder if discrete else None,
            "room": self.data.room.folder if self.data.room else None,
            "lip_model": pictured[0].folder if pictured else None,
            "pictures": pictured[1].folder if pictured else None,
            "deaf": [
                n
                for n, s in systems.items()
                if isinstance(s, HmmSystem) and is_own(s.features) and not hears_noise(s.features)
            ],
            "exported": self._to_export(),
            "audio": {name: folder for name, (_, folder) in audio.items()},
            "mouths": mouths[0].folder if mouths else None,
            "settings": self._settings(),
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
        return Job(
            10,
            RESULTS,
            "report",
            arguments,
            inputs,
            {"jobs": behind},
            file_digest(PACKAGE / "evaluation" / "report.html.j2"),
            read,
        )

    def _is_heard(self, condition: Condition) -> bool:
        """Whether the run makes that condition's audio anyway."""
        models = models_of(self.experiment, self.asked).values()
        listens = any(not isinstance(system, FusedSystem) and hears_noise(system.features) for system in models)
        return self.data.has_waveforms and (listens or (condition == CLEAN and not self.data.room))

    def _settings(self) -> dict[str, str]:
        """Those that the results rest on."""
        models = models_of(self.experiment, self.asked)
        used = {*models, *(system.aligner for system in models.values() if isinstance(system, NetworkSystem))}
        values = self.experiment.model_dump(mode="json", exclude={"jobs", "slurm", "export", "systems"})
        values["system"] = {name: own for name, own in values["system"].items() if name in used}
        given = {**self.request.folders, "systems": list(self.asked), **flatten(values)}
        return {key: shown(value) for key, value in given.items()}
