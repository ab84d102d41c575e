"""What stage 1 found, on which the plan of every other stage rests."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from wordfuse.corpus.datadir import read_label, read_people
from wordfuse.corpus.shards import shards
from wordfuse.corpus.splits import Split, dev_splits, main_splits, oov_splits
from wordfuse.corpus.utterance import Utterance, has_sentences, word_counts
from wordfuse.digests import digest
from wordfuse.errors import InputError
from wordfuse.features.description import read_description
from wordfuse.jobs import Job
from wordfuse.jobs.stamp import Stamp
from wordfuse.textfiles import read_keyed


class PreparedCorpus:
    """`data/clean`, or the data dir that a step is run on by hand."""

    def __init__(self, job: Job, folder: Path, shard_size: int) -> None:
        def table(name: str) -> dict[str, str]:
            return read_keyed(folder / name) if (folder / name).is_file() else {}

        self.job, self.utterances, self.label = job, read_people(folder), read_label(folder)
        self.has_sentences, self.words = has_sentences(self.utterances), word_counts(self.utterances)
        self.lexicon = next(filter(Path.is_file, [folder / "lexicon.txt"]), None)  # that its importer brought
        self.notes = stamp.notes if (stamp := Stamp.read(folder)) else []
        self._hashes = {id_: line.split() for id_, line in table("utt2hash").items()}
        self.microphones = len(next(iter(table("utt2mics").values()), "").split())  # 0 for ordinary recordings
        self.has_waveforms = any(utterance.audio for utterance in self.utterances)
        self.filmed = [utterance for utterance in self.utterances if utterance.video]
        self.features = read_description(folder) if any(utterance.features for utterance in self.utterances) else None
        self.seconds = sum(utterance.duration or 0 for utterance in self.utterances)
        *self.folds, self.everything = main_splits(self.utterances)
        dealt = shards(self.utterances, shard_size)
        self.shards = dealt if len(dealt) > 1 else {}  # a small corpus is not divided
        self.audio_digest = self.digest(self.utterances, "audio", labels=True)
        self.shard_digests = {name: self.digest(shard, "audio", labels=True) for name, shard in self.shards.items()}

    def digest(
        self, utterances: Sequence[Utterance], stream: Literal["audio", "video"] | None = None, labels: bool = False
    ) -> str:
        """Of these utterances' ids, of one of their streams, and of their words and speakers."""
        columns: list[object] = [[utterance.id for utterance in utterances]]
        if stream:
            column = int(stream == "video")
            columns.append([hashes[column] for u in utterances if (hashes := self._hashes.get(u.id))])
        if labels:
            columns.append([(utterance.word, utterance.speaker) for utterance in utterances])
        return digest(columns)

    def main_split(self, split: Split) -> Split:
        """The one that it was held out of."""
        return next(main for main in (*self.folds, self.everything) if main.fold == split.fold)

    def dev_turns(self, split: Split, count: int) -> list[Split]:
        return _trainable(split, dev_splits(split, count))

    def oov_turns(self, split: Split, count: int) -> list[Split]:
        """`all` learns from those of the folds, since it has no test speakers to keep out."""
        return [
            turn
            for number, fold in enumerate(self.folds)
            if split in (fold, self.everything)
            for turn in _trainable(fold, oov_splits(fold, count, first=number))
        ]


def _trainable(split: Split, turns: list[Split]) -> list[Split]:
    if not (turns := [turn for turn in turns if turn.train]):
        raise InputError(f"{split.name} trains on too few recordings to hold any out. Record more.")
    return turns
