"""An experiment's decisions beside the truth, pooled over folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.datadir import read_data_dir, read_label
from wordfuse.corpus.splits import main_splits
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.decisions.scores import ScoreTable, stack
from wordfuse.errors import some
from wordfuse.evaluation.balance import word_weights
from wordfuse.evaluation.privacy import without_paths
from wordfuse.evaluation.reported import Condition, Reported
from wordfuse.evaluation.statistics import Sample
from wordfuse.simulate.room import Room


@dataclass(frozen=True)
class Outcome:
    """One system in one condition. Everything is in the order of `Results.utterances`."""

    hypotheses: list[str]
    wrong: Array
    margin: Array  # how far the right word scores under the best; 0 where it has no score
    gamma: Array | None


class Results:
    def __init__(self, reported: Reported) -> None:
        self.reported, self.title, self.conditions = reported, reported.title, reported.conditions
        self.systems = list(reported.systems)
        self.fusions = {name: system.streams for name, system in reported.systems.items() if system.streams}
        self.room = Room.load(reported.room) if reported.room else None
        self._all_folds = main_splits(read_data_dir(reported.data))[:-1]
        self.folds = [fold for fold in self._all_folds if fold.name in reported.folds]
        self.noisy = [condition for condition in self.conditions if condition.noise]
        self.noises = list(dict.fromkeys(condition.noise for condition in self.noisy))
        self.snrs = sorted({condition.snr for condition in self.noisy}, reverse=True)
        self.utterances = [utterance for fold in self.folds for utterance in fold.test if utterance.word != UNKNOWN]
        self.positions = np.array([self.room.position(u.id) for u in self.utterances] if self.room else [], str)
        self.words = [utterance.word for utterance in self.utterances]
        self.sample = Sample.of([utterance.speaker for utterance in self.utterances], word_weights(self.words))
        self.measure = "mean accuracy over words (%)" if self.sample.is_weighted else "word accuracy (%)"
        self._outcomes: dict[tuple[Path, ...], Outcome] = {}

    @cached_property
    def caveats(self) -> str:
        """What must be said wherever these results appear."""
        numbers = " ".join(str(fold.test[0].fold) for fold in self.folds)
        said = [*filter(None, [read_label(self.reported.data), self.room.origin if self.room else ""])]
        if any(fold.shares_speakers for fold in self.folds):
            alone = len({utterance.speaker for fold in self.folds for utterance in fold.train + fold.test}) == 1
            said.append(f"speaker-dependent: {'one speaker' if alone else 'the test speakers are also trained on'}")
        if any(noise.startswith("synthetic_") for noise in self.noises):
            said.append("generated noise")
        if len(self.folds) < len(self._all_folds):
            said.append(f"only fold{'s' * (len(self.folds) > 1)} {numbers} of {len(self._all_folds)}")
        if deaf := [*filter(self.is_deaf, self.systems)]:
            said.append(f"noise does not reach the features of {some(deaf)}")
        return "; ".join(map(without_paths, said))

    def table(self, system: str, condition: Condition) -> ScoreTable:
        tables = [ScoreTable.load(folder) for folder in self.reported.systems[system].scores[condition.name]]
        return stack(tables).only([utterance.id for utterance in self.utterances])

    def outcome(self, system: str, condition: Condition) -> Outcome:
        folders = tuple(self.reported.systems[system].scores[condition.name])
        if folders not in self._outcomes:
            table = self.table(system, condition)
            decided = table.hypotheses()
            hypotheses = [decided[utterance.id] for utterance in self.utterances]
            wrong = np.array([word != u.word for word, u in zip(hypotheses, self.utterances, strict=True)])
            gamma = table.evidence.get("weight1") if len(self.fusions.get(system, ())) == 2 else None
            column = {word: index for index, word in enumerate(table.words)}
            truth = np.array([column.get(utterance.word, -1) for utterance in self.utterances])
            right = table.scores[np.arange(len(truth)), truth]
            known = (truth >= 0) & np.isfinite(right)
            margin = np.subtract(table.scores.max(axis=1), right, out=np.zeros(len(truth)), where=known)
            self._outcomes[folders] = Outcome(hypotheses, wrong, margin, gamma)
        return self._outcomes[folders]

    def wrong(self, system: str, conditions: Sequence[Condition] = ()) -> Array:
        """(conditions, utterances); by default, of all conditions."""
        return np.stack([self.outcome(system, condition).wrong for condition in conditions or self.conditions])

    def errors(self, system: str) -> int:
        return int(self.wrong(system).sum())

    @property
    def columns(self) -> dict[str, Sequence[Condition]]:
        """The conditions behind each column of a table of accuracies."""
        by_snr = {f"{snr:g} dB": [c for c in self.noisy if c.snr == snr] for snr in self.snrs}
        return {"clean": self.conditions[:1], **by_snr, **({"in noise": self.noisy} if len(self.noisy) > 1 else {})}

    @cached_property
    def ranked(self) -> list[str]:
        """The systems, from the most accurate to the least; but last those that were spared the noise."""
        return sorted(self.systems, key=lambda system: (self.is_deaf(system), -self.accuracy(system, self.conditions)))

    def is_deaf(self, system: str) -> bool:
        return bool(self.noisy) and self.reported.systems[system].deaf

    @property
    def best(self) -> str:
        return self.ranked[0]

    def by_position(self, system: str, condition: Condition) -> dict[str, Array]:
        """Which utterances are wrong, at each place."""
        wrong = self.outcome(system, condition).wrong
        return {place: wrong[self.positions == place] for place in sorted(set(self.positions.tolist()))}

    @property
    def weighed(self) -> list[str]:
        """The fusions that have a γ."""
        return [system for system in self.fusions if self.outcome(system, self.conditions[0]).gamma is not None]

    def accuracy(self, system: str, conditions: Sequence[Condition]) -> float:
        """In percent, the mean over `conditions`; and over words, where those are unbalanced."""
        return self.sample.accuracy(self.wrong(system, conditions))

    def gamma(self, system: str, condition: Condition) -> Array:
        gamma = self.outcome(system, condition).gamma
        assert gamma is not None, f"{system} is no fusion"
        return gamma

    def familiarity(self, system: str, noise: str) -> str:
        return "seen" if noise in self.reported.systems[system].seen else "unseen"

    def in_noise(self, noise: str) -> list[Condition]:
        """By rising SNR, with clean speech last."""
        own = sorted((condition for condition in self.noisy if condition.noise == noise), key=lambda c: c.snr)
        return [*own, self.conditions[0]]
