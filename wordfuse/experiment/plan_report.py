"""What stage 10 asks for: every score table and verdict, and the things that the report shows."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from wordfuse.digests import digest, file_digest
from wordfuse.experiment.conditions import CLEAN, SILENCE, Condition, Speechless, noise_alone, test_conditions
from wordfuse.experiment.config import flatten
from wordfuse.experiment.job import Job, with_inputs
from wordfuse.experiment.layout import PACKAGE
from wordfuse.experiment.needs import learned_noises
from wordfuse.experiment.plan_models import ModelPlan
from wordfuse.experiment.request import Request, shown
from wordfuse.experiment.settings import FusedSystem, HmmSystem, NetworkSystem
from wordfuse.experiment.systems import Channel, features_of, find_system, is_discrete, models_of
from wordfuse.features.settings import VISUAL, hears_noise, is_own
from wordfuse.report import reported

RESULTS = "results"


class ReportPlan:
    def __init__(self, request: Request, models: ModelPlan, folds: Sequence[str]) -> None:
        self.request, self.experiment, self.models, self.data = request, request.experiment, models, models.data
        self.folds, self.conditions = folds, models.audible(test_conditions(self.experiment.noise))
        self._inputs = dict.fromkeys([self.data.prepared])

    def job(self, methods: Mapping[str, Sequence[str]], exported: str, others: Sequence[Job], notes: object) -> Job:
        """`methods` has every system, with its methods of rejection.

        The time and the notes of `others` are reported too, though no result rests on them. `notes` are stage 1's.
        """
        data, first = self.data, self.folds[0]
        kinds = [kind for name in methods for kind in features_of(self.experiment, name)]
        # Only audio that the run makes anyway.
        heard = self.conditions if any(map(hears_noise, kinds)) else [] if data.room else [CLEAN]
        audio = {condition.name: data.audio(condition) for condition in heard if data.has_waveforms}
        visual = next((kind for kind in kinds if kind in VISUAL), None)
        discrete = next((name for name in methods if is_discrete(self.experiment, name)), None)
        lips = next((name for name in methods if self._is_of_the_papers_lips(name)), None)
        what = reported.Reported(
            title=Path(self.request.memory.recipe).name,
            data=data.prepared.folder,
            folds=self.folds,
            conditions=[reported.Condition(c.name, c.noise or None, c.snr) for c in self.conditions],
            systems={name: self._system(name, methods[name]) for name in methods},
            exported=exported or None,
            settings=self._settings(list(methods)),
            rejection=self.experiment.rejection,
            room=self._read(data.room) if data.room else None,
            audio={name: self._read(*job.with_parts) / at.relative_to(job.folder) for name, (job, at) in audio.items()},
            mouths=self._read(*data.features(visual, CLEAN)) if visual else None,
            discrete_model=self._read(self.models.model(first, discrete)) if discrete else None,
            lip_model=self._read(self.models.model(first, lips)) if lips else None,
            lip_pictures=self._read(data.lip_pictures("lips")) if lips else None,
        )
        behind = {"jobs": [(job.stage, job.folder) for job in with_inputs([*self._inputs, *others])]}
        read = digest([data.digest(data.utterances, labels=True), [u.fold for u in data.utterances], notes])
        template = file_digest(PACKAGE / "report" / "report.html.j2")
        return Job(10, RESULTS, "report", {"reported": what}, tuple(self._inputs), behind, template, read)

    def _read(self, job: Job, *behind: Job) -> Path:
        """Its folder, which makes it an input."""
        self._inputs |= dict.fromkeys([job, *behind])
        return job.folder

    def _system(self, name: str, methods: Sequence[str]) -> reported.System:
        models, system = self.models, find_system(self.experiment, name)
        judged: list[Condition | Speechless] = [*self.conditions]
        if models.hears_speechless(name):
            judged += [*noise_alone(self.conditions), SILENCE]
        return reported.System(
            scores={c.name: [self._read(models.scores(f, name, c)) for f in self.folds] for c in self.conditions},
            verdicts={
                method: {c.name: [self._read(models.verdicts(f, name, method, c)) for f in self.folds] for c in judged}
                for method in methods
            },
            streams=models.streams(system) if isinstance(system, FusedSystem) else [],
            seen=learned_noises(self.experiment, name),
            is_microphone=isinstance(system, Channel) and isinstance(system.microphone, int),
            deaf=any(is_own(kind) and not hears_noise(kind) for kind in features_of(self.experiment, name)),
        )

    def _is_of_the_papers_lips(self, name: str) -> bool:
        system = find_system(self.experiment, name)
        return isinstance(system, HmmSystem) and system.features == "lips" and not system.transform.file

    def _settings(self, systems: Sequence[str]) -> dict[str, str]:
        """Those that the results rest on."""
        models = models_of(self.experiment, systems)
        used = {*models, *(system.aligner for system in models.values() if isinstance(system, NetworkSystem))}
        values = self.experiment.model_dump(mode="json", exclude={"jobs", "slurm", "export", "systems"})
        values["system"] = {name: system for name, system in values["system"].items() if name in used}
        return {key: shown(value) for key, value in {**self.request.folders, **flatten(values)}.items()}
