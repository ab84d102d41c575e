"""Stage 9's results: their tables, figures, and part of `RESULTS.md`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import cast

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtri

from wordfuse.decisions.verdicts import Verdicts
from wordfuse.models.discrete import Discrete
from wordfuse.models.evidence import word_entropy
from wordfuse.models.hmm import Hmm
from wordfuse.models.model import Model
from wordfuse.report.plotting import new_figure, one_panel, with_legend
from wordfuse.report.results import Results
from wordfuse.scoring.detection import FALSE_ALARMS, Detection
from wordfuse.scoring.prose import markdown_table
from wordfuse.textfiles import write_tsv

SHOWN_CONDITIONS = 3
DET_RANGE = 0.1, 95  # in percent; what lies beyond is drawn at the edge
DET_TICKS = np.array([0.2, 1, 5, 20, 50, 80])
KEY = "system", "method", "condition"
Detections = Mapping[tuple[str, str, str], Detection]


class Rejections:
    def __init__(self, results: Results) -> None:
        reported, self.title, self.settings = results.reported, results.title, results.reported.rejection
        text = {utterance.id: utterance.word for fold in results.folds for utterance in fold.test}
        self.detections = {
            (name, method, condition): Detection.of(Verdicts.load(folders), text)
            for name, system in reported.systems.items()
            for method, by_condition in system.verdicts.items()
            for condition, folders in by_condition.items()
        }
        # People are shown the first and last conditions with speech, and those without; the tables have all.
        spoken = list(dict.fromkeys(key[2] for key, found in self.detections.items() if not found.intruder.all()))
        hidden = spoken[1 : 1 - SHOWN_CONDITIONS]
        self.shown = {key: detection for key, detection in self.detections.items() if key[2] not in hidden}
        self.entropies = {}
        if reported.discrete_model and self.detections:
            hmm = cast(Hmm[Discrete], Model.load(reported.discrete_model).hmm)
            self.entropies = {word: word_entropy(hmm, word) for word in hmm.words}

    def write_tables(self, folder: Path) -> None:
        for (system, method, condition), detection in self.detections.items():
            detection.verdicts.save(folder / "rejection" / system / method / f"{condition}.tsv")
        if self.detections:
            columns = *KEY, "right_accepted", "wrong_accepted", "intruders_accepted", "calibration_error"
            write_tsv(folder / "thresholds.tsv", columns, self._at_threshold(self.detections))
        if compared := _comparable(self.detections):
            rows = ((*key, rate, f"{found.at(rate):.2f}") for key, found in compared.items() for rate in FALSE_ALARMS)
            write_tsv(folder / "rejection.tsv", (*KEY, "false_alarm", "detection"), rows)
        if self.entropies:
            write_tsv(folder / "entropy.tsv", ("word", "entropy"), ((w, f"{h:.3f}") for w, h in self.entropies.items()))

    def figures(self) -> Iterator[tuple[str, Figure]]:
        if compared := _comparable(self.shown):
            yield "det", _det(self.title, compared)
        if calibrated := {key: detection for key, detection in compared.items() if key[1] == "confidence"}:
            yield "reliability", _reliability(self.title, calibrated, self.settings.intruders)

    def markdown(self) -> Iterator[str]:
        if not self.detections:
            return
        yield "## Rejection"
        yield (
            f"Accepted (%) at the default threshold, which is chosen for {self.settings.false_alarm:g}% false alarms "
            "on held-out training speakers and words. The calibration error is the confidence's expected one, where "
            f"{self.settings.intruders:g}% of utterances are intruders."
        )
        header = [*KEY, "right answers", "wrong answers", "intruders", "calibration error"]
        yield markdown_table([header, *self._at_threshold(self.shown)], names=3)
        if compared := _comparable(self.shown):
            yield "Detection (% of right answers accepted) at each false-alarm rate (% of intruders accepted):"
            rows = [[*key, *(f"{found.at(rate):.1f}" for rate in FALSE_ALARMS)] for key, found in compared.items()]
            yield markdown_table([[*KEY, *map(str, FALSE_ALARMS)], *rows], names=3)
        if self.entropies:
            yield "Each word's entropy in bits, in the first fold's discrete model:"
            yield markdown_table([["word", "entropy"], *([w, f"{h:.2f}"] for w, h in self.entropies.items())])

    def _at_threshold(self, detections: Detections) -> Iterator[Sequence[str]]:
        for key, detection in detections.items():
            calibrated = key[1] == "confidence" and detection.comparable
            error = f"{detection.calibration_error(self.settings.intruders):.3f}" if calibrated else ""
            yield [*key, *("" if np.isnan(rate) else f"{rate:.2f}" for rate in detection.accepted()), error]


def _comparable(detections: Detections) -> Detections:
    return {key: detection for key, detection in detections.items() if detection.comparable}


def _det(title: str, detections: Detections) -> Figure:
    def deviate(percent: object) -> object:
        return ndtri(np.clip(np.asarray(percent), *DET_RANGE) / 100)

    conditions = list(dict.fromkeys(key[2] for key in detections))
    heading = f"{title}: detection error trade-off; dots are the default thresholds"
    figure, grid = new_figure(heading, 4.4, 3.9, 1, len(conditions))
    rates = np.geomspace(*DET_RANGE, 150)
    for (system, method, condition), detection in detections.items():
        axes, missed = grid[0, conditions.index(condition)], [100 - detection.at(rate) for rate in rates]
        (line,) = axes.plot(deviate(rates), deviate(missed), label=f"{system}, {method}")
        right, _, intruders = detection.accepted()
        axes.scatter(deviate(intruders), deviate(100 - right), color=line.get_color(), s=22)
    for axes, condition in zip(grid[0], conditions, strict=True):
        for axis in axes.xaxis, axes.yaxis:
            axis.set_ticks(deviate(DET_TICKS), [f"{tick:g}" for tick in DET_TICKS])
        axes.set(xlim=(-3.2, 1.75), ylim=(-3.2, 1.75), title=condition)
        axes.set(xlabel="intruders accepted (%)", ylabel="right answers rejected (%)")
        axes.grid()
    return with_legend(figure, columns=2)


def _reliability(title: str, detections: Detections, intruders: float) -> Figure:
    figure, axes = one_panel(f"{title}: reliability and calibration error, at {intruders:g}% intruders", 5.6, 4.4)
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for (system, _, condition), found in detections.items():
        mass, claimed, right = found.reliability(intruders)
        (line,) = axes.plot(claimed, right, label=f"{system}, {condition}: {found.calibration_error(intruders):.3f}")
        axes.scatter(claimed, right, s=6 + 300 * mass, color=line.get_color(), alpha=0.6, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="confidence (a dot's area is its share of utterances)")
    axes.set_ylabel("share of answers that are right")
    return with_legend(figure, columns=2)
