#!/usr/bin/env python3
"""Stage 6: train networks, and heads on a frozen encoder. MODEL_DIR is what stage 5 made of the same utterances."""

import math
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import cast

from wordfuse.recipe import stages, step
from wordfuse.commandline import Parser
from wordfuse.corpus.settings import Microphone
from wordfuse.corpus.splits import Split
from wordfuse.digests import digest
from wordfuse.features.description import read_description
from wordfuse.features.settings import AugmentSettings
from wordfuse.jobs import Job, Output, Task, Unstamped
from wordfuse.models.settings import HeadSettings, NetworkSettings
from wordfuse.recipe.conditions import CLEAN, Condition, Talk, Varied, learning_conditions, stretch
from wordfuse.recipe.feature_source import Computed
from wordfuse.recipe.needs import learned_noises
from wordfuse.recipe.settings import HeadSystem, NetworkSystem
from wordfuse.recipe.systems import learns_talk
from wordfuse.simulate.settings import Stretch
from wordfuse.textfiles import write_tsv

OOV_TRAINING = 0.5  # of a network's, where it is only there for fusions and thresholds to learn from


class TrainNetwork(Task):
    data: Path
    aligner: Path
    dry: bool  # it aligned the recordings before a room gave each several microphones and a tail
    by_phones: bool  # if the aligner has them
    network: NetworkSettings
    augment: AugmentSettings
    noises: Mapping[str, Stretch]  # added as the examples are drawn
    noise_files: Unstamped[Mapping[str, Path | None]]
    noisy_copies: Sequence[Path]  # or added beforehand
    talk: tuple[Path, Path] | None  # other speech: its audio, and the features of that
    device: Unstamped[str]

    def run(self, out: Output) -> None:
        from wordfuse.models.hmm.hmm import Hmm
        from wordfuse.models.model import Model
        from wordfuse.models.nnet.egs import Egs
        from wordfuse.models.nnet.inputs import choose_augmenter, read_aligned, read_all, read_talk
        from wordfuse.models.nnet.sgd import as_emissions, fit_network
        from wordfuse.models.nnet.units import Units

        units = Units(Model.load(self.aligner).hmm.topology, self.by_phones)
        examples, clean = read_aligned(self.data, self.aligner, self.dry, units)
        description, dim = read_description(self.data), clean[0].shape[1]
        talk, chatter = read_talk(*self.talk) if self.talk else ([], [])
        copies = [copy + chatter for copy in (clean, *(read_all(copy, examples) for copy in self.noisy_copies))]
        noises = {name: (self.noise_files[name], part) for name, part in self.noises.items()}
        wordless = self.augment.wordless if description.kind == "fbank" else 0
        egs = Egs([*examples.values(), *talk], self.network, self.augment, description.frame_ms, wordless)
        augmenter = choose_augmenter(description, copies, noises, self.augment, self.network.seed, egs.stride)
        network, losses = fit_network(description.kind, dim, egs, augmenter, self.network, self.device)
        emissions = as_emissions(network, egs, clean, units.are_phones)
        Model(description, dim, None, Hmm(units.words(egs.topology), emissions)).save(out.folder)
        write_tsv(out.folder / "loss.tsv", ["step", "loss_per_frame"], [(n, f"{x:.4f}") for n, x in losses.items()])


class FitBackground(Task):
    talk: tuple[Path, Path]  # its audio, and the features of that

    def run(self, out: Output) -> None:
        from wordfuse.models.head.training import Background
        from wordfuse.models.takes import read_takes

        Background.fit(*read_takes([self.talk])).save(out.folder)


class TrainHead(Task):
    varied: Sequence[tuple[Path, Path]]  # each microphone's audio, and the features of that
    ids: Unstamped[frozenset[str]]
    background: Path
    head: HeadSettings

    def run(self, out: Output) -> None:
        from wordfuse.models.head.training import Background, train_head
        from wordfuse.models.model import Model
        from wordfuse.models.takes import read_takes

        takes, features = read_takes(self.varied, self.ids)
        hmm = train_head(takes, features, Background.load(self.background), self.head)
        Model(read_description(self.varied[0][1]), len(hmm.emissions.centre), None, hmm).save(out.folder)
        print(f"{len(takes):,} copies of {len(self.ids):,} recordings give {hmm.emissions.describe()}")


class Stage(stages.Training):
    by_hand_folders = "DATA_DIR", "MODEL_DIR", "OUT_DIR"

    def wanted(self) -> Iterator[Job]:
        """The largest split comes first, so that its networks do not run alone at the end."""
        for name in *self.plan.models(NetworkSystem), *self.plan.models(HeadSystem):
            yield from (self.model(split, name) for split in reversed(self.plan.splits))

    @stages.once
    def model(self, split: Split, name: str, /) -> Job:
        if isinstance(system := self.experiment.system[name], HeadSystem):
            return self._head(split, name, system.head)
        aligner, hmms = self.plan.systems.stream(self.experiment.network_system(name).aligner), self.plan.hmms
        # Reverberation blurs where a word's states lie, so the recordings are aligned before they enter a room.
        dry = bool(self.plan.mixing.room) and aligner.hears_microphones
        return self._job(split, name, (hmms.dry_model if dry else hmms.model)(split, aligner.name), dry)

    def _head(self, split: Split, name: str, settings: HeadSettings) -> Job:
        microphones, background = self.plan.microphones or [None], self._background()
        varied = Varied(math.ceil(settings.copies_for(len(self.corpus.utterances)) / len(microphones)))
        folders, jobs = zip(*(self._spanned("whisper", varied, microphone) for microphone in microphones), strict=True)
        task = TrainHead(folders, frozenset(u.id for u in split.train), background.folder, settings)
        items = self.corpus.digest(split.train, "audio", labels=True)
        return Job(6, f"exp/{split.name}/{name}", task, (background, *chain(*jobs)), items=items)

    @stages.once
    def _background(self) -> Job:
        folders, jobs = self._spanned("whisper", Talk("train"), self.plan.listener())
        return Job(6, "exp/background", FitBackground(folders), jobs)

    def _spanned(self, kind: str, heard: Condition, mic: Microphone | None) -> tuple[tuple[Path, Path], Sequence[Job]]:
        sound = self.plan.mixing.sound(heard, mic)
        features = self.plan.audio_features.extracted(self.plan.description(kind), heard, mic)
        return (sound.data, features.folder), (*features.with_parts, sound.job)

    def _job(self, split: Split, name: str, aligner: Job, dry: bool) -> Job:
        """It reads the utterances that its aligner read, so that job's key covers them, but for their video."""
        plan, settings, system = self.plan, self.experiment.noise, self.experiment.network_system(name)
        stream = plan.systems.stream(name)
        names = learned_noises(settings, stream) if self.corpus.has_waveforms else []
        # Noise is added to log mel energies as they are drawn; other features need noisy copies made beforehand.
        drawn = stream.features == Computed("fbank")
        noises = {noise: plan.mixing.noise(noise) for noise in names if drawn}
        conditions = learning_conditions(settings, "train") if names and not drawn else []
        features = plan.training_features(stream, CLEAN)
        copies = [plan.training_features(stream, condition)[0] for condition in conditions]
        # An epoch hears each utterance once, through any of its microphones.
        share = OOV_TRAINING if split.held_out == "oov" else 1
        epochs = math.ceil(share * system.network.epochs / plan.copies(stream))
        least = round(share * system.network.least_examples)
        talk, talk_jobs = None, cast(Sequence[Job], ())
        if learns_talk(stream) and plan.hears_talk(
            stream
        ):  # where noise is added as they are drawn, it must not have any yet
            talk, talk_jobs = self._spanned(str(stream.features), Talk("train", plain=drawn), plan.listener())
        task = TrainNetwork(
            features[0].folder,
            aligner.folder,
            dry,
            self.corpus.has_sentences,
            system.network.model_copy(update={"epochs": epochs, "least_examples": least}),
            system.augment,
            {noise: stretch(settings, noise, for_tests=False) for noise in noises},
            {name: noise.path for name, noise in noises.items()},
            [copy.folder for copy in copies],
            talk,
            self.experiment.device,
        )
        inputs = aligner, *features, *copies, *talk_jobs, *(job for noise in noises.values() for job in noise.download)
        items = self.corpus.digest(split.train, "video") if stream.features.is_visual else None
        contents = digest([noise.digest for noise in noises.values()])
        return Job(6, f"exp/{split.name}/{name}", task, inputs, contents=contents, items=items)

    @staticmethod
    def add_options(parser: Parser) -> None:
        parser.add_argument("--system", default="audio_robust", metavar="NAME", help="default: %(default)s")
        parser.add_argument("--noise-dir", type=Path, metavar="DIR", help="without any, all noise is generated")

    def by_hand(self, given: Namespace) -> Job:
        name = self.plan.trainable(given.system, NetworkSystem)
        return self._job(self.corpus.everything, name, stages.given_folder(given.model_dir), dry=False)


if __name__ == "__main__":
    step.main(__file__)
