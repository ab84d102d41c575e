"""Stage 9's results: their tables, figures, and part of `RESULTS.md`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from wordfuse.decisions.settings import RejectionSettings
from wordfuse.decisions.verdicts import Verdicts
from wordfuse.evaluation.detection import FALSE_ALARMS, Detection
from wordfuse.evaluation.plotting import new_figure, with_legend
from wordfuse.evaluation.prose import markdown_table
from wordfuse.evaluation.results import Results
from wordfuse.models.discrete import Discrete
from wordfuse.models.evidence import word_entropy
from wordfuse.models.hmm import Hmm
from wordfuse.models.model import Model
from wordfuse.textfiles import write_tsv

SHOWN_CONDITIONS = 3
DET_RANGE = 0.1, 95  # in percent; what lies beyond is drawn at the edge
DET_TICKS = np.array([0.2, 1, 5, 20, 50, 80])


@dataclass(frozen=True)
class Rejections:
    detections: Mapping[tuple[str, str, str], Detection]  # by system, method and condition
    settings: RejectionSettings
    entropies: Mapping[str, float]  # of each word, in a discrete model

    @classmethod
    def of(cls, results: Results) -> "Rejections":
        reported, entropies = results.reported, {}
        text = {utterance.id: utterance.word for fold in results.folds for utterance in fold.test}
        detections = {
            (name, method, condition): Detection.of(Verdicts.load(folders), text)
            for name, system in reported.systems.items()
            for method, by_condition in system.verdicts.items()
            for condition, folders in by_condition.items()
        }
        if reported.discrete_model:
            hmm = cast(Hmm[Discrete], Model.load(reported.discrete_model).hmm)
            entropies = {word: word_entropy(hmm, word) for word in hmm.words}
        return cls(detections, reported.rejection, entropies)

    def write_tables(self, folder: Path) -> None:
        for (system, method, condition), detection in self.detections.items():
            detection.verdicts.save(folder / "rejection" / system / method / f"{condition}.tsv")
        names = "system", "method", "condition"
        columns = *names, "right_accepted", "wrong_accepted", "intruders_accepted", "calibration_error"
        write_tsv(folder / "thresholds.tsv", columns, self._at_threshold(self.detections))
        if self._compared():
            rows = (
                (*key, rate, f"{own.at(rate):.2f}") for key, own in self._compared().items() for rate in FALSE_ALARMS
            )
            write_tsv(folder / "rejection.tsv", (*names, "false_alarm", "detection"), rows)
        if self.entropies:
            write_tsv(folder / "entropy.tsv", ("word", "entropy"), ((w, f"{h:.3f}") for w, h in self.entropies.items()))

    def figures(self, title: str) -> dict[str, Figure]:
        compared = self._compared(shown=True)
        calibrated = {key: own for key, own in compared.items() if key[1] == "confidence"}
        drawn = {"det": self._det(title, compared)} if compared else {}
        return drawn | ({"reliability": self._reliability(title, calibrated)} if calibrated else {})

    def markdown(self) -> Iterator[str]:
        yield "## Rejection"
        yield (
            f"Accepted (%) at the default threshold, which is chosen for {self.settings.false_alarm:g}% false alarms "
            "on held-out training speakers and words. The calibration error is the confidence's expected one, where "
            f"{self.settings.intruders:g}% of utterances are intruders."
        )
        header = ["system", "method", "condition", "right answers", "wrong answers", "intruders", "calibration error"]
        yield markdown_table([header, *self._at_threshold(self._shown())], names=3)
        if compared := self._compared(shown=True):
            yield "Detection (% of right answers accepted) at each false-alarm rate (% of intruders accepted):"
            rows = [[*key, *(f"{own.at(rate):.1f}" for rate in FALSE_ALARMS)] for key, own in compared.items()]
            yield markdown_table([[*header[:3], *map(str, FALSE_ALARMS)], *rows], names=3)
        if self.entropies:
            yield "Each word's entropy in bits, in the first fold's discrete model:"
            yield markdown_table([["word", "entropy"], *([w, f"{h:.2f}"] for w, h in self.entropies.items())])

    def _shown(self) -> dict[tuple[str, str, str], Detection]:
        """The first and last conditions with speech, and those without; the tables on disk have all."""
        spoken = list(dict.fromkeys(key[2] for key, own in self.detections.items() if not own.intruder.all()))
        hidden = spoken[1 : 1 - SHOWN_CONDITIONS]
        return {key: own for key, own in self.detections.items() if key[2] not in hidden}

    def _compared(self, shown: bool = False) -> dict[tuple[str, str, str], Detection]:
        return {key: own for key, own in (self._shown() if shown else self.detections).items() if own.comparable}

    def _at_threshold(self, detections: Mapping[tuple[str, str, str], Detection]) -> Iterator[Sequence[str]]:
        for key, own in detections.items():
            calibrated = key[1] == "confidence" and own.comparable
            error = f"{own.calibration_error(self.settings.intruders):.3f}" if calibrated else ""
            yield [*key, *("" if np.isnan(rate) else f"{rate:.2f}" for rate in own.accepted()), error]

    def _det(self, title: str, detections: Mapping[tuple[str, str, str], Detection]) -> Figure:
        def deviate(percent: object) -> object:
            return ndtri(np.clip(np.asarray(percent), *DET_RANGE) / 100)

        conditions = list(dict.fromkeys(key[2] for key in detections))
        figure, grid = new_figure(1, len(conditions), 4.4, 3.9)
        rates = np.geomspace(*DET_RANGE, 150)
        for (system, method, condition), own in detections.items():
            axes = grid[0, conditions.index(condition)]
            (line,) = axes.plot(deviate(rates), deviate([100 - own.at(r) for r in rates]), label=f"{system}, {method}")
            right, _, intruders = own.accepted()
            axes.scatter(deviate(intruders), deviate(100 - right), color=line.get_color(), s=22)
        for axes, condition in zip(grid[0], conditions, strict=True):
            for axis in axes.xaxis, axes.yaxis:
                axis.set_ticks(deviate(DET_TICKS), [f"{tick:g}" for tick in DET_TICKS])
            axes.set(xlim=(-3.2, 1.75), ylim=(-3.2, 1.75), title=condition)
            axes.set(xlabel="intruders accepted (%)", ylabel="right answers rejected (%)")
            axes.grid()
        figure.suptitle(f"{title}: detection error trade-off; dots are the default thresholds")
        return with_legend(figure, columns=2)

    def _reliability(self, title: str, detections: Mapping[tuple[str, str, str], Detection]) -> Figure:
        figure, grid = new_figure(1, 1, 5.6, 4.4)
        axes, intruders = grid[0, 0], self.settings.intruders
        axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
        for (system, _, condition), own in detections.items():
            mass, claimed, right = own.reliability(intruders)
            (line,) = axes.plot(claimed, right, label=f"{system}, {condition}: {own.calibration_error(intruders):.3f}")
            axes.scatter(claimed, right, s=6 + 300 * mass, color=line.get_color(), alpha=0.6, clip_on=False)
        axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="confidence (a dot's area is its share of utterances)")
        axes.set_ylabel("share of answers that are right")
        figure.suptitle(f"{title}: reliability and calibration error, at {intruders:g}% intruders")
        return with_legend(figure, columns=2)
