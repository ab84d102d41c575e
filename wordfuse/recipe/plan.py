"""The plan of stages 2 to 11. Each stage asks here for what it needs, and so the plan grows back from the report."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from wordfuse.recipe import stages
from wordfuse.corpus.settings import BEAMFORMED, Microphone
from wordfuse.corpus.splits import Split
from wordfuse.errors import InputError, suggestion
from wordfuse.features.description import Description
from wordfuse.features.settings import VISUAL
from wordfuse.jobs.job import Job, with_inputs
from wordfuse.jobs.sources import load_script
from wordfuse.plugins import blaming
from wordfuse.recipe.conditions import CLEAN, Commandless, Condition, Noisy, Spoken
from wordfuse.recipe.config import filter_faults
from wordfuse.recipe.feature_source import FeatureSource, UserScp
from wordfuse.recipe.prepared import PreparedCorpus
from wordfuse.recipe.request import Request
from wordfuse.recipe.settings import AUTO, HmmSystem
from wordfuse.recipe.stages import once
from wordfuse.recipe.systems import Fused, Single, System, Systems, has_head, is_neural, learns_talk
from wordfuse.recipe.vocabulary import Vocabulary

RESULTS = "results"
ENOUGH_FOR_A_NETWORK = 50  # recordings of each word; one that starts from nothing then helps a head in noise
S = TypeVar("S")


def stage_class(file: Path, promise: Callable[..., S]) -> Callable[..., S]:
    with blaming(file):
        found = getattr(load_script(file), "Stage", None)
    if not (isinstance(found, type) and promise in found.__mro__):
        raise InputError(f"{file} has no class Stage(stages.{promise.__name__}). Copy the one in steps/.")
    return found


class Plan:
    def __init__(self, request: Request, corpus: PreparedCorpus, steps: Mapping[int, Path]) -> None:
        """The request's settings have the rate and the framing that were found."""
        if corpus.has_sentences:
            has_sound = corpus.has_waveforms or bool(corpus.features and corpus.features.kind not in VISUAL)
            request = replace(request, experiment=request.experiment.for_sentences(has_sound))
        self.request, self.experiment, self.corpus = request, request.experiment, corpus
        self.vocabulary = Vocabulary(self.experiment, corpus)
        if faults := [f"{key}: {fault}" for key, fault in filter_faults(self.experiment)]:
            raise InputError("\n".join(faults))
        self.stages: dict[int, Any] = {}

        def stage(number: int, promise: Callable[..., S]) -> S:
            return self.stages.setdefault(number, stage_class(steps[number], promise)(self))

        self.mixing = stage(2, stages.Mixing)
        self.audio_features = stage(3, stages.AudioFeatures)
        self.lip_images = stage(4, stages.LipImages)
        self.hmms = stage(5, stages.HmmTraining)
        self.networks = stage(6, stages.Training)
        self.decoding = stage(7, stages.Decoding)
        self.fusing = stage(8, stages.Fusing)
        self.rejecting = stage(9, stages.Rejecting)
        stage(10, stages.Stage)
        self.exporting = stage(11, stages.Exporting)
        self.microphones = self.mixing.microphones
        self.systems = Systems(self.experiment, len(self.microphones))

    def jobs(self) -> list[Job]:
        """Each after its inputs."""
        self.vocabulary.check_grammar()
        for system in self.methods:
            if isinstance(system, Single):
                self.check_stream(system)
        return [job for job in with_inputs(self.wanted(max(self.stages))) if job.stage > 1]

    @once
    def wanted(self, stage: int) -> list[Job]:
        """What the stages up to that one ask for themselves."""
        return [*self.wanted(stage - 1), *self.stages[stage].wanted()] if stage in self.stages else []

    @cached_property
    def methods(self) -> dict[System, list[str]]:
        """The run's systems, each after the streams that it fuses, with its methods of rejection."""
        asked = self._automatic() if AUTO in self.request.systems else self.request.systems
        return self.systems.rejection_methods(asked)

    @cached_property
    def splits(self) -> list[Split]:
        """Those that the run builds."""
        by_fold = {str(split.fold): split for split in self.corpus.folds} | {"all": self.corpus.everything}
        for fold in self.request.folds:
            if fold not in by_fold:
                raise InputError(f"--only-folds: this corpus has no fold {fold}. {suggestion(fold, by_fold, cutoff=1)}")
        return [split for fold, split in by_fold.items() if not self.request.folds or fold in self.request.folds]

    def models(self, kind: type) -> list[str]:
        """The names of the run's models whose settings are of that kind."""
        streams = (stream for system in self.methods for stream in system.streams)
        return list(dict.fromkeys(stream.model for stream in streams if isinstance(stream.settings, kind)))

    def trainable(self, name: str, kind: type) -> str:
        """The name that a step was given by hand, once it is checked."""
        if name not in (names := [name for name, system in self.experiment.system.items() if isinstance(system, kind)]):
            raise InputError(f"--system: this step does not train {name}. {suggestion(name, names)}")
        self.check_stream(self.systems.stream(name))
        return name

    def with_clean(self, conditions: Sequence[Noisy]) -> list[Spoken]:
        """Noise can only be added to waveforms."""
        return [CLEAN, *conditions] if self.corpus.has_waveforms else [CLEAN]

    def hears_speechless(self, system: System) -> bool:
        """Whether it can be tried on noise alone. A user's features were made of speech only."""
        if any(isinstance(stream.features, UserScp) for stream in system.streams):
            return False
        return self.corpus.has_waveforms and any(stream.features.hears_noise for stream in system.streams)

    def wants_talk(self, system: System) -> bool:
        return (is_neural(system) if self.corpus.has_sentences else learns_talk(system)) and self.hears_speechless(
            system
        )

    def hears_talk(self, system: System) -> bool:
        """Whether it has its threshold chosen and measured on real talk."""
        return self.wants_talk(system) and self.mixing.talk_folder() is not None

    def listener(self, microphone: Microphone | None = None) -> Microphone | None:
        """What a system listens to that names that microphone, or none."""
        return (microphone or 1) if self.microphones else None

    def features(self, source: FeatureSource, condition: Condition, microphone: Microphone | None) -> Sequence[Job]:
        if isinstance(source, UserScp):
            assert isinstance(condition, Spoken)
            return [self.audio_features.imported(source, condition)]
        return self.described_features(self.description(source.kind), condition, microphone)

    def described_features(self, wanted: Description, condition: Condition, mic: Microphone | None) -> Sequence[Job]:
        stored = self.corpus.features
        if wanted.kind in VISUAL:
            if isinstance(condition, Commandless):  # a data dir without features
                return [self.mixing.sound(condition, self.listener()).job]
            return [self.corpus.job] if stored and stored.kind == wanted.kind else self.lip_images.images(wanted)
        if stored and (
            not self.corpus.has_waveforms or (condition == CLEAN and stored.kind in (wanted.kind, "supplied"))
        ):
            return [self.corpus.job]
        return self.audio_features.extracted(wanted, condition, mic).with_parts

    def copies(self, stream: Single) -> int:
        """Of each utterance in its training features: one for each microphone."""
        return max(len(self.microphones), 1) if stream.hears_microphones else 1

    def training_features(self, stream: Single, condition: Spoken) -> Sequence[Job]:
        if self.copies(stream) > 1:
            return self.audio_features.pooled(self.description(str(stream.features)), condition)
        return self.features(stream.features, condition, self.listener())

    @once
    def description(self, kind: str) -> Description:
        return self.experiment.description(kind)

    def model(self, split: Split, stream: Single) -> Job:
        return (self.hmms if isinstance(stream.settings, HmmSystem) else self.networks).model(split, stream.model)

    def scores(self, split: Split, system: System, condition: Condition) -> Job:
        if isinstance(system, Fused):
            return self.fusing.scores(split, system, condition)
        return self.decoding.scores(split, system, condition)

    def check_stream(self, stream: Single) -> None:
        if stream.microphone and not (self.microphones and stream.microphone in (*self.microphones, BEAMFORMED)):
            count = len(self.microphones)
            remedy = "" if count else " Place the recordings in a room with: --set room.simulate=true"
            raise InputError(f"{stream.name} needs several microphones, and this corpus has {count or 1}.{remedy}")
        if isinstance(source := stream.features, UserScp):
            return
        corpus, stored = self.corpus, self.corpus.features
        if source.is_visual and not (corpus.filmed or (stored and stored.kind == source.kind)):
            raise InputError(f"the system {stream.model} needs video, and this corpus has none. Choose another system.")
        if not source.is_visual and not (corpus.has_waveforms or (stored and stored.kind not in VISUAL)):
            raise InputError(f"the system {stream.model} needs audio, and this corpus has none. Choose another system.")
        is_stored = stored and stored.kind == source.kind and not has_head(stream)
        if source.kind == "whisper" and not (corpus.has_waveforms or is_stored):
            raise InputError(f"the system {stream.model} needs waveforms, and this corpus has only features.")

    def _automatic(self) -> list[str]:
        """What `systems: auto` stands for."""
        corpus = self.corpus
        if self.microphones:
            papers = ["ml", "li", "bn"] if self.vocabulary.file else []
            return [*papers, *(["lips_robust"] if corpus.filmed else []), "mics_robust"]
        if not (corpus.has_waveforms or corpus.features):
            return ["lips", "lips_robust"]
        if corpus.filmed or not corpus.has_waveforms:
            return ["av", "av_robust"] if corpus.filmed else ["audio", "audio_robust"]
        if corpus.has_sentences:
            return ["audio", "audio_pretrained"]
        counts = Counter(utterance.word for utterance in corpus.everything.train)
        return ["audio", "audio_pretrained" if min(counts.values()) >= ENOUGH_FOR_A_NETWORK else "pretrained"]
