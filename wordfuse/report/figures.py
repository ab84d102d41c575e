"""Figures of accuracy, of confusions and of the fusion weight."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wordfuse.decisions.gamma import gamma_intervals, right_at
from wordfuse.decisions.streams import Streams
from wordfuse.report.mistakes import confusions
from wordfuse.report.plotting import new_figure, one_panel, with_legend
from wordfuse.report.results import Results
from wordfuse.scoring.prose import shortened

DRAWN_WORDS, HARDEST_CONDITIONS = 40, 4
MARKERS = "os^vDPX*"


def accuracy_figures(results: Results) -> Iterator[tuple[str, Figure]]:
    yield "accuracy", accuracy_by_snr(results) if results.noisy else accuracy_bars(results)
    if results.weighed and results.noisy:
        yield "gamma", gamma_by_snr(results)
    if results.weighed and results.noisy and not results.has_sentences:  # whose candidates change with the noise
        yield "gamma_interval", gamma_interval(results)
    if results.errors(results.best).any():
        yield "confusions", confusion_matrix(results)
    if results.room:
        yield "accuracy_by_position", accuracy_by_position(results)


def accuracy_by_snr(results: Results) -> Figure:
    figure, panels = _noise_panels(results, "accuracy against SNR", results.measure)
    for axes, conditions in panels:
        for system in results.systems:
            accuracy = [results.accuracy(system, [condition]) for condition in conditions]
            axes.plot(accuracy, label=system, clip_on=False, **_style(results, system))
        axes.set_ylim(0, 100)
    return with_legend(figure)


def accuracy_bars(results: Results) -> Figure:
    figure, axes = one_panel(f"{results.title}: accuracy on clean speech", 6.5, 0.6 + 0.4 * len(results.systems))
    colours = [_style(results, system)["color"] for system in results.systems]
    bars = axes.barh(results.systems, [*map(results.accuracy, results.systems)], color=colours)
    axes.bar_label(bars, fmt="%.1f", padding=3)
    axes.set(xlim=(0, 100), xlabel=results.measure)
    axes.invert_yaxis()
    return figure


def accuracy_by_position(results: Results) -> Figure:
    """A row of panels for each set of microphones with its fusions, and a column for each of the hardest conditions."""
    families: dict[tuple[str, ...], list[str]] = {}
    for fusion, streams in results.fusions.items():
        families.setdefault(tuple(streams), [*streams]).append(fusion)
    alone = [name for name in results.systems if not any(name in family for family in families.values())]
    rows = [systems for systems in (*families.values(), alone) if systems]
    hardest = sorted(results.noisy, key=lambda name: results.noisy[name].snr)[:HARDEST_CONDITIONS]
    conditions = [name for name in results.conditions if name in ("clean", *hardest)]
    title, width = f"{results.title}: accuracy by the talker's position", max(2.4, 7 / len(conditions))
    figure, grid = new_figure(title, width, 3, len(rows), len(conditions), sharey="row")
    tallies = results.tally("condition", "position").groupby(["system", "condition"])
    for panels, systems in zip(grid, rows, strict=True):
        for axes, condition in zip(panels, conditions, strict=True):
            for system in systems:
                places = tallies.get_group((system, condition))
                axes.plot(places["position"].tolist(), places["accuracy"], label=system, **_style(results, system))
            axes.set_title(condition)
            axes.grid(axis="y")
        panels[0].set_ylabel("word accuracy (%)")
    return with_legend(figure, columns=6)


def confusion_matrix(results: Results) -> Figure:
    """Of the best system, for the words that take part in the most errors."""
    counts = confusions(results, results.best).astype({"reference": str})
    involved = counts.melt("count", ["reference", "hypothesis"], value_name="word", ignore_index=False)
    totals = involved.sort_index(kind="stable").groupby("word", sort=False)["count"].sum()
    words = sorted(totals.nlargest(DRAWN_WORDS).index)
    matrix = counts.pivot(index="reference", columns="hypothesis", values="count").reindex(index=words, columns=words)
    side, labels = 3.6 + 0.11 * len(words), [*map(shortened, words)]
    figure, axes = one_panel(f"{results.title}: confusions of {results.best}", side + 0.8, side)
    image = axes.imshow(matrix, cmap="viridis_r", vmin=0)
    axes.set_xticks(range(len(words)), labels, rotation=90 if max(map(len, labels)) > 2 else 0, fontsize=8)
    axes.set_yticks(range(len(words)), labels, fontsize=8)
    axes.set(xlabel="recognised", ylabel="said", axisbelow=True)
    axes.grid(linewidth=0.4)
    figure.colorbar(image, label="errors", shrink=0.6, ticks=MaxNLocator(integer=True))
    return figure


def gamma_by_snr(results: Results) -> Figure:
    figure, panels = _noise_panels(results, "the first stream's weight against SNR, mean and standard deviation", "γ")
    for axes, conditions in panels:
        for index, system in enumerate(results.weighed):
            gammas, style = results.matrix("gamma", system, conditions), _style(results, system)
            x = np.arange(len(conditions)) + 0.1 * (index - (len(results.weighed) - 1) / 2)
            axes.errorbar(x, gammas.mean(axis=1), gammas.std(axis=1), capsize=2, label=system, **style)
        axes.set_ylim(0, 1)
    return with_legend(figure)


def gamma_interval(results: Results) -> Figure:
    """In the first noise, for an utterance that some weight always gets right, and many weights do not."""
    system, conditions = results.weighed[0], results.in_noise(results.noises[0])
    text = {utterance.id: utterance.word for utterance in results.utterances}
    tables = ([results.scores(stream, condition) for stream in results.fusions[system]] for condition in conditions)
    right = np.stack([right_at(Streams.of(*streams), text) for streams in tables], axis=1)
    share = right.mean(axis=(1, 2))
    telling = np.flatnonzero((right.sum(axis=2).min(axis=1) > 0) & (share < 1))
    row = telling[np.argsort(share[telling], kind="stable")[len(telling) // 8]] if len(telling) else share.argmax()

    figure, axes = one_panel(f"{results.title}: {results.utterances[row].id} in {results.noises[0]} noise", 6.5, 3.2)
    (low, high), exists = gamma_intervals(right[row]), right[row].any(axis=1)
    shade = {"color": "0.85", "edgecolor": "0.6", "label": "weights that give the right word"}
    axes.bar(np.flatnonzero(exists), (high - low)[exists], 0.6, low[exists], **shade)
    chosen = results.matrix("gamma", system, conditions)[:, row]
    axes.plot(chosen, label=f"chosen by {system}", clip_on=False, **_style(results, system))
    _snr_axis(axes, results, conditions)
    axes.set(ylim=(0, 1), ylabel="γ")
    return with_legend(figure)


def _noise_panels(results: Results, title: str, label: str) -> tuple[Figure, Iterator[tuple[Any, list[str]]]]:
    width, columns = (4.2, 2) if len(results.noises) > 1 else (6.5, 1)
    figure, grid = new_figure(f"{results.title}: {title}", width, 2.9, -(-len(results.noises) // columns), columns)
    for axes in grid.flat[len(results.noises) :]:
        axes.remove()
    for axes, noise in zip(grid.flat, results.noises, strict=False):
        _snr_axis(axes, results, results.in_noise(noise))
        axes.set(title=noise, ylabel=label)
    return figure, zip(grid.flat, map(results.in_noise, results.noises), strict=False)


def _snr_axis(axes: Any, results: Results, conditions: Sequence[str]) -> None:
    axes.set_xticks(range(len(conditions)), [*(f"{results.noisy[name].snr:g}" for name in conditions[:-1]), "clean"])
    axes.set_xlabel("SNR (dB)")
    axes.grid(axis="y")


def _style(results: Results, system: str) -> dict[str, Any]:
    """The same in every figure."""
    index = results.systems.index(system)
    style = {"color": f"C{index % 10}", "marker": MARKERS[index % len(MARKERS)], "linewidth": 1.5, "markersize": 4}
    one_of_many = any(system in streams and len(streams) > 2 for streams in results.fusions.values())
    return style | {"linewidth": 0.8, "linestyle": "--", "markersize": 3} if one_of_many else style
