"""What a run asks for after stage 1: the chosen systems' models and the report, with every job behind them."""

from collections.abc import Sequence
from pathlib import Path

from wordfuse.corpus.datadir import read_label
from wordfuse.corpus.splits import Split
from wordfuse.decisions.fusion import rule_named
from wordfuse.digests import digest, file_digest
from wordfuse.errors import InputError, some, suggestion
from wordfuse.experiment.automatic import systems_for
from wordfuse.experiment.job import Job, with_inputs
from wordfuse.experiment.plan_data import DataPlan
from wordfuse.experiment.plan_models import ModelPlan
from wordfuse.experiment.plan_report import ReportPlan
from wordfuse.experiment.request import Request
from wordfuse.experiment.settings import AUTO, FusedSystem, HmmSystem
from wordfuse.experiment.systems import (
    Channel,
    best_of,
    is_self_contained,
    models_of,
    rejection_methods,
    rule_of,
    with_streams,
)
from wordfuse.experiment.workdir import Workdir
from wordfuse.features.own_transform import APPLY
from wordfuse.features.settings import VISUAL
from wordfuse.plugins import load_plugin
from wordfuse.recognizer.export import FILE as MANIFEST

EXPORT = "export"


class Plan:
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
        """Every job of stages 2 to 11, each after its inputs."""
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
        if tested := [split.name for split in chosen if split.test]:
            methods, stamp = (
                {name: self.methods.get(name, []) for name in self.systems},
                self.workdir.stamp(self.data.prepared),
            )
            report = ReportPlan(self.request, self.models, tested)
            wanted.append(report.job(methods, self._to_export(), wanted, stamp and stamp.notes))
        if not self.why_no_export():
            wanted.append(self.export(self._to_export()))
        return [job for job in with_inputs(wanted) if job.stage > 1]

    def _check_streams(self) -> None:
        for name, system in self.systems.items():
            if isinstance(system, Channel) and system.microphone not in self.data.listeners:
                count = len(self.data.microphones)
                remedy = "" if count else " Place the recordings in a room with: --set room.simulate=true"
                raise InputError(f"{name} needs several microphones, and this corpus has {count or 1}.{remedy}")
            if isinstance(system, HmmSystem) and system.transform.file:
                load_plugin(Path(system.transform.file), APPLY)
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

    def why_no_export(self) -> str | None:
        confident = [name for name, methods in self.methods.items() if "confidence" in methods]
        if any(utterance.features for utterance in self.data.utterances):
            return "the corpus has only features, so nothing could make them from a new recording"
        if not confident:
            return "rejection.systems names none of this run's systems, so none has a threshold"
        if not self._to_export():
            return f"{some(confident)} would need code or features of your own, which an export never holds"
        if self.request.folds and "all" not in self.request.folds:
            return "an export is trained on all the data, and --only-folds leaves out `all`"
        return None

    def export(self, name: str) -> Job:
        systems = with_streams(self.experiment, [name], len(self.data.microphones))
        system = systems[name]
        parts = self.models.streams(system) if isinstance(system, FusedSystem) else [name]
        streams = [
            (own.model, own.microphone)
            if isinstance(own := systems[part], Channel)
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
            "microphones": len(self.data.microphones) or 1,
            "models": {model: job.folder for model, job in models.items()},
            "fusion": fusion[0].folder if fusion else None,
            "rejector": rejector.folder,
            "false_words_per_hour": settings.false_words_per_hour,
            "threshold": settings.threshold,
        }
        inputs, background = (self.data.prepared, *models.values(), *fusion, rejector), settings.background
        site = {"background": Path(background) if background else None}
        contents = digest([background and file_digest(background), read_label(self.workdir.path / "data" / "clean")])
        return Job(11, EXPORT, "export", arguments, inputs, site, contents, editable=MANIFEST)
