#!/usr/bin/env python3
"""Stage 10: write results/, with its tables, figures and RESULTS.md."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from wordfuse.recipe import stages, step
from wordfuse.digests import digest, file_digest
from wordfuse.jobs import Output, Task, Unstamped
from wordfuse.jobs.job import Job, with_inputs
from wordfuse.jobs.stamp import Stamp
from wordfuse.recipe.conditions import CLEAN, SILENCE, Condition, Noisy, Talk, noise_alone, test_conditions
from wordfuse.recipe.config import flatten
from wordfuse.recipe.feature_source import Computed, UserScp
from wordfuse.recipe.layout import PACKAGE
from wordfuse.recipe.needs import learned_noises
from wordfuse.recipe.plan import RESULTS, Plan
from wordfuse.recipe.request import shown
from wordfuse.recipe.settings import HmmSystem, NetworkSystem
from wordfuse.recipe.systems import Fused, Single, System, is_discrete
from wordfuse.report import reported


class Report(Task):
    reported: reported.Reported
    jobs: Unstamped[Sequence[tuple[int, Path]]]  # the stage and folder of all that led here, for their notes and times

    def run(self, out: Output) -> None:
        from wordfuse.report.write import write_results

        stamps = [(stage, stamp) for stage, folder in self.jobs if (stamp := Stamp.read(folder))]
        notes = dict.fromkeys(note for _, stamp in sorted(stamps, key=lambda pair: pair[0]) for note in stamp.notes)
        spent = [(stage, stamp.started, stamp.ended, stamp.cpu_seconds) for stage, stamp in stamps]
        write_results(out.folder, self.reported, list(notes), spent, out.started, out.cpu_started)


class Stage(stages.Stage):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.conditions = plan.with_clean(test_conditions(self.experiment.noise))
        self._inputs = dict.fromkeys([self.corpus.job])

    def wanted(self) -> Iterator[Job]:
        plan, corpus = self.plan, self.corpus
        if not any(split.test for split in plan.splits):
            return
        first, streams = plan.splits[0], [system for system in plan.methods if isinstance(system, Single)]
        # Only audio that the run makes anyway.
        heard = self.conditions if any(s.features.hears_noise for s in streams) else [] if plan.mixing.room else [CLEAN]
        sounds = {c.name: plan.mixing.sound(c, plan.listener()) for c in heard if corpus.has_waveforms}
        visual = next((stream.features for stream in streams if stream.features.is_visual), None)
        discrete, lips = next(filter(is_discrete, streams), None), next(filter(_is_the_papers_lips, streams), None)
        exported = plan.exporting.exported()
        what = reported.Reported(
            title=plan.request.recipe.name,
            data=corpus.job.folder,
            folds=[split.name for split in plan.splits if split.test],
            conditions=[
                reported.Condition(c.name, *((c.noise, c.snr) if isinstance(c, Noisy) else (None, 0.0)))
                for c in self.conditions
            ],
            systems={system.name: self._system(system, methods) for system, methods in plan.methods.items()},
            exported=exported.name if exported else None,
            settings=self._settings(streams),
            rejection=self.experiment.rejection,
            room=self._read(plan.mixing.room) if plan.mixing.room else None,
            audio={
                name: self._read(*job.with_parts) / at.relative_to(job.folder) for name, (job, at) in sounds.items()
            },
            mouths=self._read(*plan.features(visual, CLEAN, None)) if visual else None,
            discrete_model=self._read(plan.model(first, discrete)) if discrete else None,
            lip_model=self._read(plan.model(first, lips)) if lips else None,
            lip_pictures=self._read(plan.lip_images.pictures(plan.description("lips"))) if lips else None,
        )
        behind = [(job.stage, job.folder) for job in with_inputs([*self._inputs, *plan.wanted(9)])]
        items = digest([corpus.audio_digest, [utterance.fold for utterance in corpus.utterances], corpus.notes])
        template = file_digest(PACKAGE / "report" / "report.html.j2")
        yield Job(10, RESULTS, Report(what, behind), tuple(self._inputs), contents=template, items=items)

    def _read(self, job: Job, *behind: Job) -> Path:
        """Its folder, which makes it an input."""
        self._inputs |= dict.fromkeys([job, *behind])
        return job.folder

    def _system(self, system: System, methods: Sequence[str]) -> reported.System:
        plan, folds = self.plan, [split for split in self.plan.splits if split.test]
        judged: list[Condition] = [*self.conditions]
        if plan.hears_speechless(system):
            judged += [*noise_alone(self.conditions), SILENCE]
        if plan.hears_talk(system):
            judged.append(Talk("test", plain=True))
        return reported.System(
            scores={c.name: [self._read(plan.scores(fold, system, c)) for fold in folds] for c in self.conditions},
            verdicts={
                method: {
                    c.name: [self._read(plan.rejecting.verdicts(f, system, method, c)) for f in folds] for c in judged
                }
                for method in methods
            },
            streams=[stream.name for stream in system.streams] if isinstance(system, Fused) else [],
            seen=learned_noises(self.experiment.noise, system),
            is_microphone=isinstance(system, Single) and isinstance(system.microphone, int),
            deaf=any(isinstance(s.features, UserScp) and not s.features.hears_noise for s in system.streams),
        )

    def _settings(self, streams: Sequence[Single]) -> dict[str, str]:
        """Those that the results rest on."""
        used = {system.name for system in self.plan.methods} | {stream.model for stream in streams}
        used |= {stream.settings.aligner for stream in streams if isinstance(stream.settings, NetworkSystem)}
        values = self.experiment.model_dump(mode="json", exclude={"jobs", "slurm", "device", "export", "systems"})
        values["system"] = {name: system for name, system in values["system"].items() if name in used}
        return {key: shown(value) for key, value in {**self.plan.request.memory.folders, **flatten(values)}.items()}


def _is_the_papers_lips(stream: Single) -> bool:
    return isinstance(stream.settings, HmmSystem) and stream.features == Computed("lips") and not stream.user_code


if __name__ == "__main__":
    step.main(__file__)
