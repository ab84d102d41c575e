#!/usr/bin/env python3
"""Stage 5: train an HMM of each word or phone. A data dir without features gets them made first."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from wordfuse.recipe import stages, step
from wordfuse.commandline import Parser
from wordfuse.corpus.datadir import read_data_dir
from wordfuse.corpus.lexicon import Pronunciations
from wordfuse.corpus.splits import Split
from wordfuse.corpus.utterance import UNKNOWN, Utterance, word_counts
from wordfuse.digests import digest
from wordfuse.errors import InputError, some
from wordfuse.features.description import read_description
from wordfuse.features.settings import VISUAL, TransformSettings
from wordfuse.jobs import Job, Output, Task, Unstamped
from wordfuse.jobs.sources import module_file
from wordfuse.models.settings import EMISSIONS, HmmSettings
from wordfuse.plugins import load_plugin
from wordfuse.recipe.conditions import CLEAN
from wordfuse.recipe.settings import HmmSystem
from wordfuse.recipe.systems import Single
from wordfuse.textfiles import write_keyed, write_tsv

FEATURE_BYTES = 100 * 13 * 4  # a second, as a rule


class TrainHmms(Task):
    data: Path
    ids: Unstamped[Sequence[str]]
    transform: TransformSettings
    transform_file: Unstamped[Path | None]
    hmm: HmmSettings
    lexicon: Mapping[str, Pronunciations]

    def run(self, out: Output) -> None:
        """Fit the transform, train and align. The folder also gets the transformed frames and their alignments."""
        from wordfuse.arrays import Array
        from wordfuse.corpus.archive import ArchiveWriter, Features
        from wordfuse.features.transform import fit_transform
        from wordfuse.features.user_transform import UserTransform
        from wordfuse.models.hmm.baum_welch import train
        from wordfuse.models.model import Model

        chosen, description, transform = set(self.ids), read_description(self.data), self.transform
        utterances = [u for u in read_data_dir(self.data) if u.id in chosen and u.word != UNKNOWN]
        stored = Features({u.id: u.features for u in utterances if u.features and u.word})
        if not (text := {u.id: u.word for u in utterances if u.id in stored}):
            raise InputError(
                f"{self.data} has nothing to train on: no training utterance has both features and a word in `text`."
            )
        if description.kind != "mfcc" or self.transform_file:  # only our MFCCs are known to begin with the energy
            transform = transform.model_copy(update={"normalise_energy": False})
        user = UserTransform.fit(self.transform_file, stored, text) if self.transform_file else None
        fitted, frames = fit_transform(stored, transform, user)

        by_word = {word: [*ids] for word, ids in groupby(sorted(text, key=text.__getitem__), text.__getitem__)}
        examples = {word: [frames[id_] for id_ in ids] for word, ids in by_word.items()}
        hmm, passes = train(examples, self.lexicon, self.hmm, transform.codewords)
        Model(description, stored[next(iter(text))].shape[1], fitted, hmm).save(out.folder)
        rows = [(p.number, p.states, p.gaussians, f"{p.log_likelihood:.4f}") for p in passes]
        write_tsv(out.folder / "passes.tsv", ["pass", "states", "gaussians", "log_likelihood_per_frame"], rows)
        print(*passes, sep="\n")

        alignments: dict[str, Array] = {}
        for word, ids in by_word.items():
            if fitting := [id_ for id_ in ids if len(frames[id_]) >= hmm.topology.shortest(word)]:
                alignments.update(zip(fitting, hmm.align(word, [frames[id_] for id_ in fitting]), strict=True))
        for name, entries in ("feats", frames), ("ali", alignments):
            with ArchiveWriter(out.folder / f"{name}.ark") as archive:
                scp = {id_: out.published(archive.write(id_, entries[id_])) for id_ in sorted(entries)}
            write_keyed(out.folder / f"{name}.scp", scp)
        self._note_gaps(out, utterances, [id_ for id_ in frames if id_ not in alignments], set(hmm.words))

    def _note_gaps(self, out: Output, utterances: Sequence[Utterance], too_short: list[str], known: set[str]) -> None:
        """The utterances that were not trained on, and the words that the model does not know."""
        left_out = {u.id: "it has no features" for u in utterances if not (u.features and u.word)}
        name, recorded = out.final.name, word_counts(utterances).keys()
        for id_ in too_short:
            left_out[id_] = "it has fewer frames than its word has states"
            out.note(f"{id_} is shorter than its word's chain in {name}: not trained on, and an error when tested")
        write_keyed(out.folder / "left_out", left_out)
        if unheard := sorted(set(self.lexicon) - known - recorded):
            out.note(f"{name} cannot recognise {some(unheard)}: no training word has one of their phones")
        if lost := sorted(recorded - known):
            out.note(f"{out.final} has no usable training data for {some(lost)}: tests of those words count as errors")


class Stage(stages.HmmTraining):
    by_hand_folders = "DATA_DIR", "OUT_DIR"

    def wanted(self) -> Iterator[Job]:
        for name in self.plan.models(HmmSystem):
            yield from (self.model(split, name) for split in reversed(self.plan.splits))

    @stages.once
    def model(self, split: Split, name: str, /) -> Job:
        stream, ids = self.plan.systems.stream(name), [utterance.id for utterance in split.train]
        if self.plan.copies(stream) > 1:
            ids = [f"{id_}-mic{microphone}" for id_ in ids for microphone in self.plan.microphones]
        return self._job(f"exp/{split.name}/{name}", split, stream, self.plan.training_features(stream, CLEAN), ids)

    @stages.once
    def dry_model(self, split: Split, name: str) -> Job:
        stream, ids = self.plan.systems.stream(name), [utterance.id for utterance in split.train]
        features = self.plan.features(stream.features, CLEAN, None)
        return self._job(f"exp/{split.name}/{name}_dry", split, stream, features, ids)

    def _job(self, folder: str, split: Split, stream: Single, features: Sequence[Job], ids: Sequence[str]) -> Job:
        system, code, words = self.experiment.hmm_system(stream.model), stream.user_code, [u.word for u in split.train]
        if code:
            load_plugin(code, "apply(parameters, frames)")  # so that its faults are named before any work
        units, lexicon = self.plan.vocabulary.units_and_lexicon(stream.model, system.hmm.units, split)
        transform = system.transform.model_copy(update={"file": code.name}) if code else system.transform
        task = TrainHmms(
            features[0].folder, ids, transform, code, system.hmm.model_copy(update={"units": units}), lexicon
        )
        items = digest([self.corpus.digest(split.train, "video" if stream.features.is_visual else "audio"), words])
        seconds = sum(utterance.duration or 0 for utterance in split.train) * len(ids) / max(len(words), 1)
        size = round(seconds * FEATURE_BYTES * (1 + system.transform.deltas))
        sources = [code] if code else []
        if emissions := EMISSIONS.get(system.hmm.emissions):  # they are imported by name
            sources.append(module_file(emissions.partition(":")[0]))
        return Job(5, folder, task, features, items=items, sources=sources, size=size)

    @staticmethod
    def add_options(parser: Parser) -> None:
        parser.add_argument("--system", metavar="NAME", help="default: lips for lip images, and otherwise audio")

    def by_hand(self, given: Namespace) -> Job:
        usual = "lips" if self.corpus.features and self.corpus.features.kind in VISUAL else "audio"
        return self.model(self.corpus.everything, self.plan.trainable(given.system or usual, HmmSystem))


if __name__ == "__main__":
    step.main(__file__)
