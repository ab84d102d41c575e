#!/usr/bin/env python3
"""Stage 1: import the corpus into data/clean, opening and checking every recording."""

import importlib
from pathlib import Path

from wordfuse.recipe import stages, step
from wordfuse.corpus.datadir import as_people, write_label
from wordfuse.corpus.files import find_files
from wordfuse.corpus.layouts import is_list, listed_files
from wordfuse.corpus.settings import HIGHEST_AUTO_RATE, CorpusSettings, FoldSettings
from wordfuse.corpus.splits import assign_folds
from wordfuse.corpus.utterance import Fault, word_counts
from wordfuse.digests import digest, file_digest, listing_digest
from wordfuse.errors import InputError, suggestion
from wordfuse.jobs import Job, Output, Task, Unstamped
from wordfuse.jobs.edits import EVERY_FILE
from wordfuse.jobs.sources import module_file
from wordfuse.recipe.layout import ROOT
from wordfuse.textfiles import write_text

FACES = "wordfuse.features.face"  # imported by name, so that only a recipe that needs it is redone when it changes


class Prepare(Task):
    importer: Unstamped[Path]
    corpus: Path
    settings: Unstamped[CorpusSettings]
    speaker_pattern: str | None
    folds: Unstamped[FoldSettings]
    corrections: Unstamped[Path | None]
    find_framing: bool
    shard_size: int

    def run(self, out: Output) -> None:
        from wordfuse.corpus.layouts.microphones import split_channels, usual_channels
        from wordfuse.corpus.rates import usual_rate
        from wordfuse.intake import overview
        from wordfuse.intake.clean import write_clean
        from wordfuse.intake.copies import find_copies
        from wordfuse.intake.listing import list_corpus, report_faults
        from wordfuse.intake.take_in import take_in

        settings, corrections, pattern = self.settings, self.corrections, self.speaker_pattern
        listing = list_corpus(self.importer, self.corpus, out.folder, pattern, settings, self.folds, corrections)
        out.note(*listing.notes)
        found = listing.found
        if (channels := usual_channels(found)) == 2 and settings.stereo == "average":
            out.note("the two channels are averaged. If they are microphones, give: --set corpus.stereo=microphones")
        elif channels > 1:
            found = [item if isinstance(item, Fault) else split_channels(item, channels) for item in found]
        if settings.rate == "auto":
            settings = settings.model_copy(update={"rate": usual_rate(found)})
            if settings.hertz < HIGHEST_AUTO_RATE:
                out.note(f"all audio is stored at {settings.hertz:,} Hz, the rate of most recordings (corpus.rate)")

        intake = take_in(found, settings, out.folder)
        copies = find_copies(intake)
        if faults := intake.faults + copies.faults:
            raise report_faults(faults, len(found), corrections)
        if len(word_counts(intake.utterances)) < 2:
            raise InputError(f"{self.corpus} has fewer than two different words, so there is nothing to tell apart.")
        utterances = assign_folds(intake.utterances, self.folds, copies.originals, copies.people)
        intake.discard(copies.originals)

        write_clean(out.folder, out.published, utterances, intake, copies, self.shard_size)
        write_label(out.folder, listing.label)
        out.note(*overview.of_corpus(as_people(utterances, copies.people), listing.label, settings.vocabulary))
        out.note(*overview.of_recordings(utterances, intake, copies))
        if self.find_framing and (videos := [utterance.video for utterance in utterances if utterance.video]):
            write_text(out.folder / "framing", f"{(framing := importlib.import_module(FACES).find_framing(videos))}\n")
            out.note(f"{len(videos):,} have video, taken to show {'faces' if framing == 'face' else 'only mouths'}")


class FetchCorpus(Task):
    url: str
    stamps_code, online, editable = False, True, EVERY_FILE

    def run(self, out: Output) -> None:
        from wordfuse.intake.download import download_archive

        remedy = f"Get {self.url} some other way, and rerun with --corpus naming that file, or the folder it holds."
        download_archive(self.url, out.folder, remedy)


class UnpackCorpus(Task):
    archive: Unstamped[Path]
    stamps_code, editable = False, EVERY_FILE

    def run(self, out: Output) -> None:
        from wordfuse.intake.download import unpack

        unpack(self.archive, out.folder, "--corpus takes the corpus's folder, or its zip or tar file.")


class GenerateCorpus(Task):
    importer: Unstamped[Path]

    def run(self, out: Output) -> None:
        from wordfuse.intake.importer import Importer

        if not (importer := Importer.load(self.importer)).generate:
            raise InputError(f"this recipe needs --corpus DIR. {importer.source}")
        importer.generate(out.folder)


class Stage(stages.Preparing):
    def origin(self) -> Job | None:
        corpus, name, url = self.request.memory.corpus, self.experiment.corpus.importer, self.experiment.corpus.url
        if corpus is None and url:
            return Job(1, f"downloads/{name}", FetchCorpus(url))
        if corpus is None:
            return Job(1, f"corpus/{name}", GenerateCorpus(self._importer()), sources=(self._importer(),))
        if corpus.is_file() and not is_list(corpus):
            return Job(1, f"corpus/{name}", UnpackCorpus(corpus), contents=file_digest(corpus))
        return None

    def prepared(self, origin: Job | None) -> Job:
        experiment, folder = self.experiment, origin.folder if origin else self.request.memory.corpus
        assert folder is not None
        corpus = self.work / folder
        files: list[Path | str] = [*(find_files(corpus) if corpus.is_dir() else [corpus]), *listed_files(corpus)]
        # The files that settings name count by what they hold, so that they can be moved.
        named = [
            p and file_digest(p) for p in (experiment.corrections, experiment.folds.file, experiment.corpus.lexicon)
        ]
        others = experiment.corpus.model_dump(exclude={"lexicon", "url"}), experiment.folds.model_dump(exclude={"file"})
        task = Prepare(
            self._importer(),
            folder,
            experiment.corpus,
            experiment.speaker_pattern,
            experiment.folds,
            experiment.corrections,
            find_framing=experiment.lips.framing == "auto",
            shard_size=experiment.jobs.shard,
        )
        sources = (task.importer, module_file(FACES)) if task.find_framing else (task.importer,)
        contents, inputs = digest([named, others, listing_digest(corpus, files)]), [origin] if origin else []
        return Job(1, "data/clean", task, inputs, contents=contents, sources=sources, passes_on="nothing")

    def _importer(self) -> Path:
        """The recipe's own `local/` comes before the shared one."""
        files = {path.stem: path for top in (ROOT, self.request.recipe) for path in (top / "local").glob("*.py")}
        if (name := self.experiment.corpus.importer) not in files:
            raise InputError(f"corpus.importer: there is no local/{name}.py. {suggestion(name, files)}")
        return files[name]


if __name__ == "__main__":
    step.main(__file__)
