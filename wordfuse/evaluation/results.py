"""An experiment's decisions beside the truth, pooled over folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from wordfuse.arrays import Array
from wordfuse.corpus.splits import Split
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.decisions.scores import ScoreTable, stack
from wordfuse.evaluation.statistics import Sample


@dataclass(frozen=True)
class Condition:
    name: str
    noise: str  # empty for clean speech
    snr: float


@dataclass(frozen=True)
class Outcome:
    """One system in one condition. Everything is in the order of `Results.utterances`."""

    hypotheses: list[str]
    wrong: Array
    margin: Array  # how far the right word scores under the best; 0 where it has no score
    gamma: Array | None


class Results:
    def __init__(
        self,
        title: str,
        label: str,
        folds: Sequence[Split],
        fold_count: int,
        conditions: Sequence[Condition],
        fusions: Mapping[str, Sequence[str]],
        folders: Mapping[tuple[str, str], Sequence[Path]],
        seen: Mapping[str, Sequence[str]],
        positions: Mapping[str, str],
        deaf: Sequence[str] = (),
    ) -> None:
        """`folders` has, for each system and condition, the score table of each of `folds`.

        `seen` has the noises that each system learned from, and `positions` each utterance's place in a room. The
        `deaf` systems have features of the user's that are the same in every condition.
        """
        self.title, self.label, self.folds, self.fold_count = title, label, folds, fold_count
        self.conditions, self.fusions, self._folders, self.seen = conditions, fusions, folders, seen
        self._deaf = deaf
        self.systems = list(dict.fromkeys(system for system, _ in folders))
        self.noisy = [condition for condition in conditions if condition.noise]
        self.noises = list(dict.fromkeys(condition.noise for condition in self.noisy))
        self.snrs = sorted({condition.snr for condition in self.noisy}, reverse=True)
        self.utterances = [utterance for fold in folds for utterance in fold.test if utterance.word != UNKNOWN]
        self.positions = np.array([positions[u.id] for u in self.utterances] if positions else [], str)
        self.sample = Sample.of([utterance.speaker for utterance in self.utterances])
        self._outcomes: dict[tuple[Path, ...], Outcome] = {}

    @property
    def caveats(self) -> str:
        """What must be said wherever these results appear."""
        numbers = " ".join(str(fold.test[0].fold) for fold in self.folds)
        said = [self.label] if self.label else []
        if any(fold.shares_speakers for fold in self.folds):
            alone = len({utterance.speaker for fold in self.folds for utterance in fold.train + fold.test}) == 1
            said.append(f"speaker-dependent: {'one speaker' if alone else 'the test speakers are also trained on'}")
        if any(noise.startswith("synthetic_") for noise in self.noises):
            said.append("generated noise")
        if len(self.folds) < self.fold_count:
            said.append(f"only fold{'s' * (len(self.folds) > 1)} {numbers} of {self.fold_count}")
        said += [f"noise does not reach the features of {system}" for system in self._deaf if self.noisy]
        return "; ".join(said)

    def table(self, system: str, condition: Condition) -> ScoreTable:
        tables = [ScoreTable.load(folder) for folder in self._folders[system, condition.name]]
        return stack(tables).only([utterance.id for utterance in self.utterances])

    def outcome(self, system: str, condition: Condition) -> Outcome:
        folders = tuple(self._folders[system, condition.name])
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
        """The systems, from the fewest errors to the most."""
        return sorted(self.systems, key=self.errors)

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
        """In percent, the mean over `conditions`."""
        return 100 * (1 - float(self.wrong(system, conditions).mean()))

    def gamma(self, system: str, condition: Condition) -> Array:
        gamma = self.outcome(system, condition).gamma
        assert gamma is not None, f"{system} is no fusion"
        return gamma

    def familiarity(self, system: str, noise: str) -> str:
        return "seen" if noise in self.seen[system] else "unseen"

    def in_noise(self, noise: str) -> list[Condition]:
        """By rising SNR, with clean speech last."""
        own = sorted((condition for condition in self.noisy if condition.noise == noise), key=lambda c: c.snr)
        return [*own, self.conditions[0]]
