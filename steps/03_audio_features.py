#!/usr/bin/env python3
"""Stage 3: features of every utterance of a data dir, in a Kaldi archive."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from wordfuse.recipe import stages, step
from wordfuse.commandline import Parser
from wordfuse.corpus.archive import ArchiveWriter, Features, split_location
from wordfuse.corpus.datadir import read_data_dir, write_data_dir
from wordfuse.corpus.files import find_files
from wordfuse.corpus.layouts import located_features
from wordfuse.corpus.rates import read_rates, write_rates
from wordfuse.corpus.settings import Microphone
from wordfuse.corpus.utterance import UNKNOWN, Utterance
from wordfuse.digests import digest, listing_digest
from wordfuse.errors import InputError, describe, fault_list, some
from wordfuse.features.description import ENCODER, Description, read_description
from wordfuse.features.front_end import FrontEnd
from wordfuse.features.settings import KINDS, VISUAL
from wordfuse.jobs import Job, Output, Sharded, Task, Unstamped
from wordfuse.jobs.sources import module_file
from wordfuse.media.audio import read_speech
from wordfuse.recipe.conditions import CLEAN, Commandless, Condition, Noisy, Spoken
from wordfuse.recipe.feature_source import UserScp
from wordfuse.recipe.shards import per_utterance

BATCH = 16
WHISPER_BYTES = 512  # a frame, for whisper-base


class AudioFeatures(Task):
    data: Sharded[Path]
    description: Description
    encoder: Path | None = None
    unheard: Unstamped[frozenset[str]] = frozenset()  # no job will read their features

    def run(self, out: Output) -> None:
        rate = self.description.rate
        assert rate
        front_end = FrontEnd(self.description.with_encoder(self.encoder and self.encoder.absolute()))
        listed, faults = read_data_dir(self.data), []
        utterances, durations = [u for u in listed if u.id not in self.unheard], {u.id: u.duration for u in listed}
        # Whisper's states are wide, and nothing is lost by keeping 8 bits of each.
        with ArchiveWriter(out.folder / "feats.ark", compress=self.description.kind == "whisper") as archive:
            for first in range(0, len(utterances), BATCH):
                sounds = {}
                for utterance in utterances[first : first + BATCH]:
                    if not utterance.audio:
                        raise InputError(f"{self.data} has no wav.scp to make features from.")
                    try:
                        sounds[utterance.id] = read_speech(utterance.audio, rate)
                        durations[utterance.id] = len(sounds[utterance.id]) / rate
                    except InputError as error:
                        faults.append(f"{utterance.id}  {describe(error)}")
                for id_, frames in zip(sounds, front_end.of_sounds(list(sounds.values())), strict=True):
                    if frames is not None:
                        archive.write(id_, frames)
        if faults:
            headline = f"{len(faults):,} of {len(utterances):,} recordings in {self.data} cannot be used"
            raise fault_list(headline, faults, "Repair them, or take them out of the data dir.")
        places = archive.locations
        if lacking := [u.id for u in utterances if u.id not in places and u.word != UNKNOWN]:
            out.note(f"silent or shorter than one frame, so counted as errors for the audio: {some(lacking)}")
        done = (replace(u, video=None, features=places.get(u.id), fold=0, duration=durations[u.id]) for u in listed)
        write_data_dir(out.folder, done, out.published)
        write_rates(out.folder, read_rates(self.data), rate)
        self.description.save(out.folder)


class PoolMicrophones(Task):
    microphones: Sequence[Path]

    def run(self, out: Output) -> None:
        pooled = (replace(u, id=f"{u.id}-{folder.name}") for folder in self.microphones for u in read_data_dir(folder))
        write_data_dir(out.folder, pooled, out.published)
        read_description(self.microphones[0]).save(out.folder)


class ImportFeatures(Task):
    """They are copied, so that later stages do not depend on the user's archives."""

    data: Path
    scp: Unstamped[Path]
    audio: Path  # the data dir that they are made from

    def run(self, out: Output) -> None:
        if not self.scp.is_file():
            raise InputError(
                f"{self.scp} does not exist. Make it from the audio of {self.audio.absolute()}; "
                "--stop-stage 2 makes every condition's."
            )
        utterances, theirs = read_data_dir(self.data), Features(located_features(self.scp))
        lacking = [utterance.id for utterance in utterances if utterance.id not in theirs]
        if 2 * len(lacking) > len(utterances):
            raise InputError(f"{self.scp} lacks {some(lacking, 3)}. It needs the ids of {self.data.absolute()}/text.")
        if lacking:
            out.note(f"{self.scp.name} lacks {some(lacking)}, which count as errors")
        with ArchiveWriter(out.folder / "feats.ark") as archive:
            places = {u.id: archive.write(u.id, theirs[u.id]) for u in utterances if u.id in theirs}
        copied = (Utterance(u.id, u.speaker, u.word, features=places.get(u.id)) for u in utterances)
        write_data_dir(out.folder, copied, out.published)


class FetchWhisper(Task):
    model: str
    layers: int
    stand_ins: int
    online = True

    def run(self, out: Output) -> None:
        from wordfuse.features.whisper_files import whisper_folder

        whisper_folder(self.model)  # before the slow imports
        from wordfuse.features.whisper_graph import quantised_encoder

        (out.folder / ENCODER).write_bytes(quantised_encoder(self.model, self.layers, self.stand_ins))


class Stage(stages.AudioFeatures):
    by_hand_folders = "DATA_DIR", "OUT_DIR"

    @stages.once
    def extracted(self, description: Description, condition: Condition, microphone: Microphone | None) -> Job:
        sound = self.plan.mixing.sound(condition, microphone)
        if microphone:
            name = f"{condition.name}/{sound.data.name}"
        else:
            name = "dry" if self.plan.mixing.room else condition.name
        encoder, sources = self.encoder(description), (module_file(description.module),)
        # An encoder is costly, and a test's noise is not heard by what only trains.
        is_test = encoder and isinstance(condition, Noisy) and not condition.learned_from
        unheard = self._never_tested if is_test else frozenset()
        task = AudioFeatures(
            sound.data, description, encoder.folder / ENCODER if encoder else description.encoder, unheard
        )
        inputs, contents = [*filter(None, [encoder]), sound.job], digest(sorted(unheard)) if unheard else None
        job = Job(3, f"feats/{description.kind}/{name}", task, inputs, contents=contents, sources=sources)
        if isinstance(condition, Commandless):
            return job
        values = description.mfcc.cepstra if description.mfcc else description.fbank and description.fbank.mel_bins
        frames = 1000 * self.corpus.seconds * (1 + getattr(condition, "copies", 0)) / (description.frame_ms or 1)
        return per_utterance(self.corpus, replace(job, size=round(frames * (4 * values if values else WHISPER_BYTES))))

    @cached_property
    def _never_tested(self) -> frozenset[str]:
        return frozenset(utterance.id for utterance in self.corpus.utterances if not utterance.fold)

    @stages.once
    def pooled(self, description: Description, condition: Spoken) -> Sequence[Job]:
        each = [self.extracted(description, condition, microphone) for microphone in self.plan.microphones]
        task, items = (
            PoolMicrophones([job.folder for job in each]),
            digest([self.corpus.audio_digest, *self.corpus.shards]),
        )
        pooled = Job(3, f"feats/{description.kind}/{condition.name}", task, each, items=items, passes_on="method")
        return pooled, *(part for job in each for part in job.with_parts)

    @stages.once
    def imported(self, source: UserScp, condition: Spoken) -> Job:
        """The folder has the name of the first system that uses them."""
        name = next(name for name, system in self.experiment.system.items() if getattr(system, "features", 0) == source)
        scp, sound = source.path(condition.name), self.plan.mixing.sound(condition, self.plan.listener())
        archives = {split_location(place)[0] for place in located_features(scp).values()} if scp.is_file() else ()
        return Job(
            3,
            f"feats/own_{name}/{condition.name}",
            ImportFeatures(self.corpus.job.folder, scp, sound.data),
            (self.corpus.job, sound.job),
            contents=listing_digest(scp.parent, [scp, *sorted(archives)]),
            items=self.corpus.digest(self.corpus.utterances, labels=True),
        )

    @stages.once
    def encoder(self, description: Description) -> Job | None:
        """In stage 2, so that a run which cannot get it stops before any work."""
        if description.encoder or not (whisper := description.whisper):
            return None
        model, task = Path(whisper.model), FetchWhisper(whisper.model, whisper.layers, whisper.stand_ins)
        contents = listing_digest(model, find_files(model)) if model.is_absolute() and model.is_dir() else None
        return Job(2, "downloads/whisper", task, contents=contents)

    @staticmethod
    def add_options(parser: Parser) -> None:
        kinds = [kind for kind in KINDS if kind not in VISUAL]
        parser.add_argument("--kind", choices=kinds, default="mfcc", help="default: %(default)s")

    def by_hand(self, given: Namespace) -> Job:
        return self.extracted(self.plan.description(given.kind), CLEAN, self.plan.listener())


if __name__ == "__main__":
    step.main(__file__)
