"""Stage 9's results: their tables, figures, and part of `RESULTS.md`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import ndtri

from wordfuse.decisions.rejection import VERDICT_COLUMNS, VERDICTS
from wordfuse.models.hmm.discrete import Discrete, word_entropy
from wordfuse.models.hmm.hmm import Hmm
from wordfuse.models.model import Model
from wordfuse.report.plotting import new_figure, one_panel, save_figure, with_legend
from wordfuse.report.results import Results
from wordfuse.scoring.detection import ANSWERS, calibration_error, detection, judged, reliability
from wordfuse.scoring.prose import markdown_table
from wordfuse.textfiles import read_tsv, write_tsv

FALSE_ALARMS = 1, 5, 10, 20, 30, 40, 50, 60, 70, 80
SHOWN_CONDITIONS = 3
DET_RANGE = 0.1, 95  # in percent; what lies beyond is drawn at the edge
DET_TICKS = np.array([0.2, 1, 5, 20, 50, 80])
KEY = ["system", "method", "condition"]
Groups = Mapping[Any, pd.DataFrame]  # by the values of `KEY`


def write_rejection(folder: Path, results: Results, table: pd.DataFrame) -> Iterator[str]:
    """Write the tables and figures, and yield the parts of `RESULTS.md`. `table` is from `read_verdicts`."""
    if table.empty:
        return
    settings, groups = results.reported.rejection, cast(Groups, dict(iter(table.groupby(KEY, sort=False))))
    for (system, method, condition), rows in groups.items():
        cells = rows[VERDICT_COLUMNS].assign(score=rows["score"].map("{:.8g}".format)).to_numpy().tolist()
        write_tsv(folder / "rejection" / system / method / f"{condition}.tsv", VERDICT_COLUMNS, cells)
    # People are shown the first and last conditions with speech, and those without; the tables have all.
    hidden = list(table.loc[table["answer"] != "intruder", "condition"].unique())[1 : 1 - SHOWN_CONDITIONS]

    accepted = 100 * table.pivot_table("accepted", KEY, "answer", "mean").reindex([*groups], columns=ANSWERS)
    compared = {key: groups[key] for key in accepted.dropna(subset=["right", "intruder"]).index}
    bins = {key: reliability(rows, settings.intruders) for key, rows in compared.items() if key[1] == "confidence"}
    rates = accepted.map("{:.2f}".format, na_action="ignore")
    rates["error"] = [f"{calibration_error(bins[key]):.3f}" if key in bins else None for key in groups]
    lines = rates.astype(object).fillna("").reset_index().to_numpy().tolist()
    header = [*KEY, "right_accepted", "wrong_accepted", "intruders_accepted", "calibration_error"]
    write_tsv(folder / "thresholds.tsv", header, lines)
    yield "## Rejection"
    aim = "" if results.has_sentences else f"for {settings.false_alarm:g}% false alarms "
    yield (
        f"Accepted (%) at the default threshold, which is chosen {aim}"
        "on held-out training speakers and words. The calibration error is the confidence's expected one, where "
        f"{settings.intruders:g}% of utterances are intruders."
    )
    header = [*KEY, "right answers", "wrong answers", "intruders", "calibration error"]
    yield markdown_table([header, *(line for line in lines if line[2] not in hidden)], names=3)

    if detected := {key: detection(rows, FALSE_ALARMS) for key, rows in compared.items()}:
        lines = [(*key, at, f"{x:.2f}") for key in detected for at, x in zip(FALSE_ALARMS, detected[key], strict=True)]
        write_tsv(folder / "rejection.tsv", (*KEY, "false_alarm", "detection"), lines)
    if shown := {key: rows for key, rows in compared.items() if key[2] not in hidden}:
        yield "Detection (% of right answers accepted) at each false-alarm rate (% of intruders accepted):"
        lines = [[*key, *(f"{rate:.1f}" for rate in detected[key])] for key in shown]
        yield markdown_table([[*KEY, *map(str, FALSE_ALARMS)], *lines], names=3)
        save_figure(_det(results.title, shown, accepted), folder / "figures" / "det.png", results.caveats)
    if drawn := {key: bins[key] for key in bins if key in shown}:
        figure = _reliability(results.title, drawn, settings.intruders)
        save_figure(figure, folder / "figures" / "reliability.png", results.caveats)
    if results.reported.discrete_model:
        yield from _entropies(folder, results.reported.discrete_model)


def _entropies(folder: Path, model: Path) -> Iterator[str]:
    hmm = cast(Hmm[Discrete], Model.load(model).hmm)
    entropies = [(word, word_entropy(hmm, word)) for word in hmm.words]
    write_tsv(folder / "entropy.tsv", ("word", "entropy"), ((word, f"{bits:.3f}") for word, bits in entropies))
    yield "Each word's entropy in bits, in the first fold's discrete model:"
    yield markdown_table([["word", "entropy"], *([word, f"{bits:.2f}"] for word, bits in entropies)])


def read_verdicts(results: Results) -> pd.DataFrame:
    """A row for each system, method, condition and utterance."""
    rows = (
        (name, method, condition, id_, word, float(score), int(accepted))
        for name, system in results.reported.systems.items()
        for method, by_condition in system.verdicts.items()
        for condition, folders in by_condition.items()
        for folder in folders
        for id_, word, score, accepted in read_tsv(folder / VERDICTS)[1]
    )
    text = {utterance.id: utterance.word for fold in results.folds for utterance in fold.test}
    return judged(pd.DataFrame(rows, columns=[*KEY, *VERDICT_COLUMNS]), text)


def _det(title: str, groups: Groups, accepted: pd.DataFrame) -> Figure:
    def deviate(percent: object) -> object:
        return ndtri(np.clip(np.asarray(percent), *DET_RANGE) / 100)

    conditions = list(dict.fromkeys(key[2] for key in groups))
    heading = f"{title}: detection error trade-off; dots are the default thresholds"
    figure, grid = new_figure(heading, 4.4, 3.9, 1, len(conditions))
    rates = np.geomspace(*DET_RANGE, 150)
    for (system, method, condition), rows in groups.items():
        axes, missed = grid[0, conditions.index(condition)], 100 - np.array(detection(rows, rates))
        (line,) = axes.plot(deviate(rates), deviate(missed), label=f"{system}, {method}")
        right, _, intruders = accepted.xs((system, method, condition)).to_numpy()
        axes.scatter(deviate(intruders), deviate(100 - right), color=line.get_color(), s=22)
    for axes, condition in zip(grid[0], conditions, strict=True):
        for axis in axes.xaxis, axes.yaxis:
            axis.set_ticks(deviate(DET_TICKS), [f"{tick:g}" for tick in DET_TICKS])
        axes.set(xlim=(-3.2, 1.75), ylim=(-3.2, 1.75), title=condition)
        axes.set(xlabel="intruders accepted (%)", ylabel="right answers rejected (%)")
        axes.grid()
    return with_legend(figure, columns=2)


def _reliability(title: str, reliabilities: Groups, intruders: float) -> Figure:
    figure, axes = one_panel(f"{title}: reliability and calibration error, at {intruders:g}% intruders", 5.6, 4.4)
    axes.plot([0, 1], [0, 1], color="0.7", linewidth=1)
    for (system, _, condition), bins in reliabilities.items():
        points = bins["confidence"], bins["right"]
        (line,) = axes.plot(*points, label=f"{system}, {condition}: {calibration_error(bins):.3f}")
        axes.scatter(*points, s=6 + 300 * bins["weight"], color=line.get_color(), alpha=0.6, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="confidence (a dot's area is its share of utterances)")
    axes.set_ylabel("share of answers that are right")
    return with_legend(figure, columns=2)
