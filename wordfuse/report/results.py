"""An experiment's outcomes, pooled over folds, with what the report must know of its systems and conditions."""

from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from wordfuse.corpus.datadir import read_label, read_people
from wordfuse.corpus.splits import main_splits
from wordfuse.corpus.utterance import UNKNOWN
from wordfuse.decisions.scores import ScoreTable, stack
from wordfuse.errors import some
from wordfuse.report.privacy import without_paths
from wordfuse.report.reported import Reported
from wordfuse.scoring.outcomes import Outcomes
from wordfuse.simulate.room import Room


class Results(Outcomes):
    """The table also has the talker's `position` in a room; `gamma`, for a fusion that weighs two streams; and
    `margin`, how far the reference scores under the hypothesis, which is 0 where it has no score.
    """

    def __init__(self, reported: Reported) -> None:
        self.reported, self.title = reported, reported.title
        self.fusions = {name: system.streams for name, system in reported.systems.items() if system.streams}
        self.room = Room.load(reported.room) if reported.room else None
        self._all_folds = main_splits(read_people(reported.data))[:-1]
        self.folds = [fold for fold in self._all_folds if fold.name in reported.folds]
        self.noisy = {condition.name: condition for condition in reported.conditions if condition.noise}
        self.noises = list(dict.fromkeys(condition.noise for condition in reported.conditions if condition.noise))
        self.snrs = sorted({condition.snr for condition in self.noisy.values()}, reverse=True)
        decisions = cache(self._decisions)  # the lips' scores serve every condition
        super().__init__(
            [utterance for fold in self.folds for utterance in fold.test if utterance.word != UNKNOWN],
            list(reported.systems),
            [condition.name for condition in reported.conditions],
            lambda name, c: decisions(*reported.systems[name].scores[c], streams=len(reported.systems[name].streams)),
        )
        if self.room:
            positions = pd.Categorical([self.room.position(utterance.id) for utterance in self.utterances])
            self.table["position"] = positions.take(np.arange(len(self.table)) % len(positions))
        self.weighed = [system for system in self.fusions if self.rows(system)["gamma"].notna().any()]
        self.deaf = [name for name, system in reported.systems.items() if system.deaf and self.noisy]
        # Those that were spared the noise come last.
        self.ranked = sorted(self.systems, key=lambda system: (system in self.deaf, -self.accuracy(system)))
        self.best = self.ranked[0]

    @cached_property
    def caveats(self) -> str | None:
        """What must be said wherever these results appear."""
        said = [*filter(None, [read_label(self.reported.data), self.room.origin if self.room else None])]
        if any(fold.shares_speakers for fold in self.folds):
            alone = len({utterance.speaker for fold in self.folds for utterance in fold.train + fold.test}) == 1
            said.append(f"speaker-dependent: {'one speaker' if alone else 'the test speakers are also trained on'}")
        if any(noise.startswith("synthetic_") for noise in self.noises):
            said.append("generated noise")
        if len(self.folds) < len(self._all_folds):
            numbers = " ".join(str(fold.test[0].fold) for fold in self.folds)
            said.append(f"only {'folds' if len(self.folds) > 1 else 'fold'} {numbers} of {len(self._all_folds)}")
        if self.deaf:
            said.append(f"noise does not reach the features of {some(self.deaf)}")
        return "; ".join(map(without_paths, said)) if said else None

    @property
    def columns(self) -> dict[str, list[str]]:
        """The conditions behind each column of a table of accuracies."""
        by_snr = {f"{snr:g} dB": [name for name, c in self.noisy.items() if c.snr == snr] for snr in self.snrs}
        return {"clean": ["clean"], **by_snr, **({"in noise": [*self.noisy]} if len(self.noisy) > 1 else {})}

    def in_noise(self, noise: str) -> list[str]:
        """By rising SNR, with clean speech last."""
        names = (name for name, condition in self.noisy.items() if condition.noise == noise)
        return [*sorted(names, key=lambda name: self.noisy[name].snr), "clean"]

    def familiarity(self, system: str, noise: str) -> str:
        return "seen" if noise in self.reported.systems[system].seen else "unseen"

    def scores(self, system: str, condition: str) -> ScoreTable:
        return self._stacked(*self.reported.systems[system].scores[condition])

    def _stacked(self, *folders: Path) -> ScoreTable:
        return stack([*map(ScoreTable.load, folders)]).only([utterance.id for utterance in self.utterances])

    def _decisions(self, *folders: Path, streams: int) -> pd.DataFrame:
        table = self._stacked(*folders)
        truth = table.columns(self.truth["reference"].tolist())
        right = table.scores[np.arange(len(truth)), truth]
        known = (truth >= 0) & np.isfinite(right)
        margin = np.subtract(table.scores.max(axis=1), right, out=np.zeros(len(truth)), where=known)
        gamma = table.evidence.get("weight1", np.nan) if streams == 2 else np.nan
        hypotheses = pd.Categorical([word or "" for word in table.hypotheses().values()])
        return pd.DataFrame({"hypothesis": hypotheses, "margin": margin, "gamma": gamma})
