"""What stages 5 to 9 ask for: models, score tables, fusions and thresholds, with the data that they need."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, cast

from wordfuse.corpus.lexicon import read_lexicon
from wordfuse.corpus.settings import Microphone
from wordfuse.corpus.splits import Split, dev_splits, made_up_words, main_splits, oov_splits
from wordfuse.corpus.utterance import Utterance
from wordfuse.decisions.fusion import learns
from wordfuse.digests import digest
from wordfuse.errors import InputError
from wordfuse.experiment.conditions import CLEAN, Condition, Speechless, learning_conditions, noise_alone, stretch
from wordfuse.experiment.job import Job
from wordfuse.experiment.needs import learned_noises, rejection_noises
from wordfuse.experiment.plan_data import DataPlan
from wordfuse.experiment.settings import Experiment, FusedSystem, HmmSystem, NetworkSystem
from wordfuse.experiment.sharding import MADE_UP, joined, part_of
from wordfuse.experiment.sources import module_file
from wordfuse.experiment.systems import Channel, features_of, find_system, own_files, rule_of, streams_of
from wordfuse.features.settings import VISUAL, hears_noise, is_own
from wordfuse.textfiles import token

OOV_TRAINING = 0.5  # of a network's, where it is only there for fusions and thresholds to learn from
FEATURE_BYTES = 100 * 13 * 4  # a second, as a rule


class ModelPlan:
    """Each method returns the job that makes a thing, and the same job when asked again. Splits go by name."""

    def __init__(self, experiment: Experiment, data: DataPlan) -> None:
        self.experiment, self.data = experiment, data
        self.main_splits = main_splits(data.utterances)
        self._splits = {split.name: split for split in self.main_splits}
        self.model, self.scores, self.rejector = cache(self._model), cache(self._scores), cache(self._rejector)
        self._lexicon, self._tests = cache(self._read_lexicon), cache(self._find_tests)
        self._row_bytes = 500 + 10 * len({utterance.word for utterance in data.utterances})  # in a decoding folder
        self._dry_aligner = cache(self._find_dry_aligner)

    def streams(self, system: FusedSystem) -> list[str]:
        return streams_of(system, len(self.data.microphones))

    def audible(self, conditions: list[Condition]) -> list[Condition]:
        return conditions if self.data.has_waveforms else [CLEAN]

    def hears_speechless(self, name: str) -> bool:
        """Whether a system can be tried on noise alone. A user's own features were made of speech only."""
        kinds = features_of(self.experiment, name)
        return self.data.has_waveforms and not any(map(is_own, kinds)) and any(map(hears_noise, kinds))

    def verdicts(self, split: str, name: str, method: str, condition: Condition | Speechless) -> Job:
        rejector, scores = self.rejector(split, name, method), self.scores(split, name, condition)
        arguments = {"rejector": rejector.folder, "scores": scores.folder}
        return Job(9, f"{rejector.name}/{condition.name}", "reject", arguments, (rejector, scores))

    def _read_lexicon(self, everything: bool) -> Mapping[str, Sequence[str]]:
        corpus, recorded = self.experiment.corpus, {utterance.word for utterance in self.data.utterances}
        if not corpus.lexicon:
            return {}
        named = set(map(token, corpus.vocabulary)) if everything else set()
        lexicon = read_lexicon(Path(corpus.lexicon), recorded | named, everything and not named)
        unwanted = set(map(token, corpus.leave_out))
        return {word: phones for word, phones in lexicon.items() if word not in unwanted}

    def _held_out(self, split: str, turns: list[Split]) -> list[Split]:
        if not (turns := [turn for turn in turns if turn.train]):
            raise InputError(f"{split} trains on too few recordings to hold any out. Record more.")
        self._splits |= {turn.name: turn for turn in turns}
        return turns

    def _oov_turns(self, split: str, count: int) -> list[Split]:
        """`all` learns from those of the folds, since it has no test speakers to keep out."""
        return [
            turn
            for number, fold in enumerate(self.main_splits[:-1])
            if split in (fold.name, "all")
            for turn in self._held_out(fold.name, oov_splits(fold, count, first=number))
        ]

    def _model(self, split: str, name: str) -> Job:
        system = self.experiment.system[name]
        if isinstance(system, HmmSystem):
            return self._hmms(split, name, system)
        if isinstance(system, NetworkSystem):
            return self._network(split, name, system)
        # A fusion is not fitted again for choosing its threshold.
        return self.model(split.partition(".")[0], name) if "." in split else self._fusion(split, name, system)

    def _hmms(self, split: str, name: str, system: HmmSystem, dry: bool = False) -> Job:
        train, kind, by_phones = self._splits[split].train, system.features, system.hmm.units != "words"
        features = self.data.dry_features(kind) if dry else self.data.training_features(kind, CLEAN)
        lexicon = self._lexicon(by_phones)
        words = lexicon.keys() - self._splits[split].left_out if by_phones else {u.word for u in train}
        lexicon = {word: phones for word, phones in lexicon.items() if word in words}
        arguments = {"data": features[0].folder, "hmm": system.hmm, "lexicon": lexicon}
        arguments["transform"] = system.transform.model_copy(update={"file": Path(system.transform.file).name})
        read = digest([self.data.digest(train, kind), [utterance.word for utterance in train]])
        own, seconds = own_files(system), sum(u.duration or 0 for u in train) * (1 if dry else self.data.copies(kind))
        ids = [utterance.id for utterance in train] if dry else self.data.training_ids(kind, train)
        unstamped = {"ids": ids, "transform_file": own[0] if own else None}
        return Job(
            5,
            f"exp/{split}/{name}{'_dry' * dry}",
            "train_hmms",
            arguments,
            features,
            unstamped,
            utterances=read,
            sources=own,
            size=round(seconds * FEATURE_BYTES * (1 + system.transform.deltas)),
        )

    def _find_dry_aligner(self, split: str, name: str) -> Job:
        return self._hmms(split, name, cast(HmmSystem, self.experiment.system[name]), dry=True)

    def _network(self, split: str, name: str, system: NetworkSystem) -> Job:
        """It reads the utterances that its aligner read, so that job's key covers them."""
        settings, kind = self.experiment.noise, system.features
        # Reverberation blurs where a word's states lie, so the recordings are aligned before they enter a room.
        aligns = cast(HmmSystem, self.experiment.system[system.aligner]).features
        dry = bool(self.data.room) and aligns not in VISUAL and not is_own(aligns)
        aligner = self._dry_aligner(split, system.aligner) if dry else self.model(split, system.aligner)
        features = self.data.training_features(kind, CLEAN)
        names = learned_noises(self.experiment, name) if self.data.has_waveforms else []
        # Noise is added to log mel energies as they are drawn; other features need noisy copies made beforehand.
        noises = {noise: self.data.noise(noise) for noise in names if kind == "fbank"}
        noisy = learning_conditions(settings, "train")[1:] if names and kind != "fbank" else []
        copies = [self.data.training_features(kind, condition)[0] for condition in noisy]
        # An epoch hears each utterance once, through any of its microphones.
        share, network = OOV_TRAINING if ".oov" in split else 1, system.network
        epochs, least = (
            math.ceil(share * network.epochs / self.data.copies(kind)),
            round(share * network.least_examples),
        )
        arguments = {
            "data": features[0].folder,
            "aligner": aligner.folder,
            "network": network.model_copy(update={"epochs": epochs, "least_examples": least}),
            "augment": system.augment,
            "noises": {noise: stretch(settings, noise, for_tests=False) for noise in noises},
            "dry": dry,
            "copies": [copy.folder for copy in copies],
        }
        return Job(
            6,
            f"exp/{split}/{name}",
            "train_network",
            arguments,
            (aligner, *features, *copies, *(job for noise in noises.values() for job in noise.download)),
            unstamped={
                "noise_files": {noise: source.path for noise, source in noises.items()},
                "device": self.experiment.device,
            },
            contents=digest([source.digest for source in noises.values()]),
        )

    def _fusion(self, split: str, name: str, system: FusedSystem) -> Job:
        if not learns(rule := rule_of(system)):
            turns = []
        elif system.learns_in == "train":  # networks are costly, so those that stage 9 needs serve here too
            turns = self._oov_turns(split, system.turns)
        else:
            turns = self._held_out(split, dev_splits(self._splits[split], system.turns))
        conditions = self.audible(learning_conditions(self.experiment.noise, system.learns_in))
        tables = [
            [self.scores(turn.name, stream, condition) for condition in conditions for turn in turns]
            for stream in self.streams(system)
        ]
        text = {utterance.id: utterance.word for turn in turns for utterance in turn.test}
        return Job(
            8,
            f"exp/{split}/{name}",
            "fit_fusion",
            {
                "tables": [[job.folder for job in own] for own in tables],
                "settings": system.fusion,
            },
            tuple(job for own in tables for job in own),
            unstamped={"text": text, "rule": rule},
            utterances=digest(text),
            sources=own_files(system) or (module_file(f"wordfuse.decisions.{rule}"),),
        )

    def _scores(self, split: str, name: str, condition: Condition | Speechless) -> Job:
        system = find_system(self.experiment, name)
        microphone: Microphone = 1
        folder = f"exp/{split}/{name}/decode_{condition.name}"
        model = self.model(split, system.model if isinstance(system, Channel) else name)
        if isinstance(system, Channel):
            microphone, system = system.microphone, self.experiment.system[system.model]
        assert system
        if isinstance(system, FusedSystem):
            streams = [self.scores(split, stream, condition) for stream in self.streams(system)]
            arguments = {"model": model.folder, "streams": [job.folder for job in streams]}
            return Job(8, folder, "fuse", arguments, (model, *streams), {"rule": rule_of(system)}, size=streams[0].size)
        if not hears_noise(system.features) and isinstance(condition, Condition) and condition != CLEAN:
            return self.scores(split, name, CLEAN)
        features, own = self.data.features(system.features, condition, microphone), own_files(system)
        arguments, transform = {"data": features[0].folder, "model": model.folder}, own[0] if own else None
        job = Job(7, folder, "decode", arguments, (model, features[0]), {"transform": transform}, sources=own)
        if isinstance(condition, Speechless):
            return job

        def testing(rows: Mapping[str, object], read: str, count: int) -> dict[str, Any]:
            return {"unstamped": {**job.unstamped, **rows}, "utterances": read, "size": count * self._row_bytes}

        tests = {part: testing(*own) for part, own in self._tests(split, system.features).items()}
        whole = replace(job, **tests.pop(""))
        if not features[0].parts:
            return replace(whole, inputs=(model, *features))
        parts = {part: part_of(whole, part, **own) for part, own in tests.items() if part != MADE_UP}
        if MADE_UP in tests:
            parts[MADE_UP] = replace(
                job, name=f"{folder}/{MADE_UP}", inputs=(model, *features), whole=whole, **tests[MADE_UP]
            )
        return joined(whole, parts, whole.size)

    def _find_tests(self, split: str, kind: str) -> dict[str, tuple[Mapping[str, object], str, int]]:
        """For each shard, and for all under no name: the rows to decode, a digest of what they rest on, their count."""
        own = self._splits[split]
        made_up, tested = made_up_words(own) if ".oov" in split else {}, {utterance.id for utterance in own.test}

        def rows(
            read: Sequence[Utterance], ids: Sequence[str], made: Mapping[str, object]
        ) -> tuple[Mapping[str, object], str, int]:
            what = {"ids": ids, "made_up": made}
            return what, digest([self.data.digest(read, kind), what]), len(ids) + len(made)

        parts = {name: [u for u in shard if u.id in tested] for name, shard in self.data.shards.items()}
        found = {name: rows(part, [utterance.id for utterance in part], {}) for name, part in parts.items() if part}
        return (
            found
            | {"": rows(own.test, sorted(tested), made_up)}
            | ({MADE_UP: rows(own.test, [], made_up)} if made_up else {})
        )

    def _rejector(self, split: str, name: str, method: str) -> Job:
        settings = self.experiment.rejection
        turns = self._oov_turns(split, settings.turns)
        noises = rejection_noises(self.experiment, name)
        spoken = self.audible(learning_conditions(self.experiment.noise, noises))
        tables = [(self.scores(t.name, name, c), c != CLEAN, t.left_out) for t in turns for c in spoken]
        if self.hears_speechless(name):  # nobody speaks there, so the split's own models can be asked
            tables += [(self.scores(split, name, alone), True, ()) for alone in noise_alone(spoken, noises)]
        text = {utterance.id: utterance.word for turn in turns for utterance in turn.test}
        arguments = {
            "tables": [(job.folder, noisy, left_out) for job, noisy, left_out in tables],
            "method": method,
            "settings": settings.model_copy(update={"systems": ()}),
        }
        folder, inputs = f"exp/{split}/{name}/reject_{method}", tuple(job for job, *_ in tables)
        return Job(9, folder, "fit_rejection", arguments, inputs, {"text": text}, utterances=digest(text))
