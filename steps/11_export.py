#!/usr/bin/env python3
"""Stage 11: export the best system, trained on all the data, with its fusion and threshold."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wordfuse.recipe import stages, step
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.decisions.fusion import Fusion
from wordfuse.decisions.rejection import Rejector
from wordfuse.digests import digest, file_digest
from wordfuse.errors import InputError, some
from wordfuse.features.description import ENCODER
from wordfuse.jobs import Job, Output, Task, Unstamped
from wordfuse.jobs.edits import is_edited
from wordfuse.jobs.ledger import Ledger
from wordfuse.models.settings import GRAPH
from wordfuse.recipe.feature_source import Computed
from wordfuse.recipe.systems import Fused, System, best_of, has_head, is_self_contained
from wordfuse.recognizer.export import FILE, GRAMMAR, Manifest, Stream, shortest_seconds, window_seconds
from wordfuse.recognizer.settings import ExportSettings


class Export(Task):
    system: str
    label: str
    data: Path
    streams: Sequence[Stream]
    microphones: int
    models: Mapping[str, Path]
    graphs: Mapping[str, Path]  # of each model, for sentences
    grammar: Unstamped[Path | None]
    encoder: Path | None
    fusion: Path | None
    rejector: Path
    head_rejector: tuple[str, Path] | None  # for `adapt`, which keeps only that stream of a fusion
    settings: ExportSettings
    background: Unstamped[Path | None]
    editable = FILE

    def run(self, out: Output) -> None:
        from wordfuse.language.grammar import Grammar
        from wordfuse.models.decoder import Language
        from wordfuse.models.model import Model
        from wordfuse.recognizer.site import site_threshold

        models = {name: Model.load(folder) for name, folder in self.models.items()}
        # Models that share the encoder find it with the first. That is the head, which `adapt` takes along.
        sharing = [name for name, model in models.items() if model.features.whisper]
        keeper = self.head_rejector[0] if self.head_rejector else next(iter(sharing), None)
        for name, model in models.items():
            model.export(out.folder / "models" / name, self.encoder if name == keeper else None)
        for name, folder in self.graphs.items():
            Language.load(folder).save(out.folder / "models" / name / GRAPH)
        if self.grammar:
            Grammar.read(self.grammar).save(out.folder / GRAMMAR)
        if self.grammar and not self.graphs:
            out.note("the export listens for the grammar, but the results are of isolated words, without it")
        if self.head_rejector:
            Rejector.load(self.head_rejector[1]).save(out.folder / "models" / self.head_rejector[0])
        if self.fusion:
            Fusion.load(self.fusion).save(out.folder / "fusion")
        (rejector := Rejector.load(self.rejector)).save(out.folder / "rejection")
        if (threshold := self.settings.threshold) != "auto":
            out.note(
                f"the threshold is export.threshold's {threshold:g}, not stage 9's {rejector.threshold:.3f}, at which "
                f"the report measures. Of held-out speakers' right answers it rejects {rejector.misses(threshold):.1%}."
            )
            rejector = replace(rejector, threshold=threshold)
        durations = [u.duration or 0 for u in read_data_dir(self.data) if u.word != UNKNOWN]
        manifest = Manifest(
            system=self.system,
            label=self.label,
            streams=tuple(self.streams),
            microphones=self.microphones,
            threshold=rejector.threshold,
            window_seconds=window_seconds(durations),
            shortest_seconds=shortest_seconds(durations),
        )
        manifest.save(out.folder)
        if self.background:
            raised, note = site_threshold(out.folder, rejector, self.background, self.settings.false_words_per_hour)
            manifest.model_copy(update={"threshold": raised}).save(out.folder)
            out.note(note)


class Stage(stages.Exporting):
    def wanted(self) -> Iterator[Job]:
        if (system := self.exported()) and self.corpus.everything in self.plan.splits:
            yield self._job(system)

    def exported(self) -> System | None:
        """The best system that has a confidence, and needs neither features nor code from elsewhere."""
        possible = list(filter(is_self_contained, self._confident()))
        return best_of(possible) if possible and not self.corpus.features else None

    def status(self, ledger: Ledger, stages: Sequence[int]) -> Iterator[str]:
        if cause := self._why_none(stages):
            yield f"this run makes no export: {cause}"
        if not (folder := ledger.path / "export").joinpath(FILE).is_file():
            return
        try:
            manifest, stamp = Manifest.load(folder), None
        except InputError as error:
            yield str(error)
            return
        # It may be of a system that this run was not asked for, or that can no longer be built.
        with suppress(InputError, KeyError):
            stamp = None if ledger.why_redo(job := self._job(self.plan.systems[manifest.system])) else ledger.stamp(job)
        if not stamp:
            yield f"{folder} is out of date: it was made from other data, settings or code than this run's"
            return
        yield f"{manifest.system} is exported. Try: wordfuse recognize {shlex.quote(str(folder))} FILE"
        if is_edited(folder, stamp, FILE):
            yield (
                f"your edit of its {FILE} stays until the export changes. To keep the threshold for good, give: "
                f"--set export.threshold={manifest.threshold:g}"
            )

    def _confident(self) -> list[System]:
        return [system for system, methods in self.plan.methods.items() if "confidence" in methods]

    def _why_none(self, stages: Sequence[int]) -> str | None:
        if self.corpus.features:
            return "the corpus has only features, so nothing could make them from a new recording"
        if not (confident := [system.name for system in self._confident()]):
            return "rejection.systems names none of this run's systems, so none has a threshold"
        if not self.exported():
            return f"{some(confident)} would need code or features of your own, which an export never holds"
        if self.corpus.everything not in self.plan.splits:
            return "an export is trained on all the data, and --only-folds leaves out `all`"
        return None if 11 in stages else "stage 11 is not among its stages"

    @stages.once
    def _job(self, system: System) -> Job:
        plan, split, settings = self.plan, self.corpus.everything, self.experiment.export
        models = {stream.model: plan.model(split, stream) for stream in system.streams}
        graphs = {name: plan.decoding.graph(split, name) for name in models if self.corpus.has_sentences}
        fusion = plan.fusing.fusion(split, system) if isinstance(system, Fused) else None
        rejector = plan.rejecting.rejector(split, system, "confidence")
        encoder = None
        if any(stream.features == Computed("whisper") for stream in system.streams):
            encoder = plan.audio_features.encoder(plan.description("whisper"))
        head = next(filter(has_head, system.streams), None) if fusion else None
        alone = plan.rejecting.rejector(split, head, "confidence") if head else None
        task = Export(
            system.name,
            self.corpus.label,
            self.corpus.job.folder,
            [Stream(model=stream.model, microphone=plan.listener(stream.microphone) or 0) for stream in system.streams],
            len(plan.microphones) or 1,
            {name: job.folder for name, job in models.items()},
            {name: job.folder for name, job in graphs.items()},
            self.experiment.grammar,
            encoder.folder / ENCODER if encoder else None,
            fusion.folder if fusion else None,
            rejector.folder,
            (head.model, alone.folder) if head and alone else None,
            settings.model_copy(update={"background": None}),
            settings.background,
        )
        inputs = [
            self.corpus.job,
            *models.values(),
            *graphs.values(),
            *filter(None, [encoder, fusion, alone]),
            rejector,
        ]
        files = [file and file_digest(file) for file in (settings.background, self.experiment.grammar)]
        return Job(11, "export", task, inputs, contents=digest(files))


if __name__ == "__main__":
    step.main(__file__)
