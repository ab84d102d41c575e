"""The paper's figures of accuracy and of the fusion weight."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from wordfuse.decisions.gamma import gamma_intervals, right_at
from wordfuse.decisions.streams import Streams
from wordfuse.evaluation.plotting import new_figure, with_legend
from wordfuse.evaluation.reported import Condition
from wordfuse.evaluation.results import Results


def accuracy_figures(results: Results) -> dict[str, Figure]:
    drawn = {"accuracy": accuracy_by_snr(results) if results.noisy else accuracy_bars(results)}
    if results.weighed and results.noisy:
        drawn |= {"gamma": gamma_by_snr(results), "gamma_interval": gamma_interval(results)}
    return drawn


def accuracy_by_snr(results: Results) -> Figure:
    figure, panels = _noise_panels(results, f"{results.title}: accuracy against SNR", results.measure)
    for axes, conditions in panels:
        for system in results.systems:
            accuracy = [results.accuracy(system, [condition]) for condition in conditions]
            axes.plot(accuracy, label=system, clip_on=False, **style(results, system))
        axes.set_ylim(0, 100)
    return with_legend(figure)


def accuracy_bars(results: Results) -> Figure:
    figure, axes = new_figure(1, 1, 6.5, 0.6 + 0.4 * len(results.systems))
    accuracy = [results.accuracy(system, results.conditions) for system in results.systems]
    bars = axes[0, 0].barh(results.systems, accuracy, color=[style(results, s)["color"] for s in results.systems])
    axes[0, 0].bar_label(bars, fmt="%.1f", padding=3)
    axes[0, 0].set(xlim=(0, 100), xlabel=results.measure)
    axes[0, 0].invert_yaxis()
    figure.suptitle(f"{results.title}: accuracy on clean speech")
    return figure


def gamma_by_snr(results: Results) -> Figure:
    title = f"{results.title}: the first stream's weight against SNR, mean and standard deviation"
    figure, panels = _noise_panels(results, title, "γ")
    for axes, conditions in panels:
        for index, system in enumerate(results.weighed):
            gammas = np.stack([results.gamma(system, condition) for condition in conditions])
            x = np.arange(len(conditions)) + 0.1 * (index - (len(results.weighed) - 1) / 2)
            axes.errorbar(x, gammas.mean(axis=1), gammas.std(axis=1), capsize=2, label=system, **style(results, system))
        axes.set_ylim(0, 1)
    return with_legend(figure)


def gamma_interval(results: Results) -> Figure:
    """In the first noise, for an utterance that some weight always gets right, and many weights do not."""
    system = results.weighed[0]
    conditions = results.in_noise(results.noises[0])
    text = {utterance.id: utterance.word for utterance in results.utterances}
    tables = ([results.table(stream, condition) for stream in results.fusions[system]] for condition in conditions)
    right = np.stack([right_at(Streams.of(*own), text) for own in tables], axis=1)
    share = right.mean(axis=(1, 2))
    telling = np.flatnonzero((right.sum(axis=2).min(axis=1) > 0) & (share < 1))
    row = telling[np.argsort(share[telling], kind="stable")[len(telling) // 8]] if len(telling) else share.argmax()

    figure, panel = new_figure(1, 1, 6.5, 3.2)
    axes, (low, high) = panel[0, 0], gamma_intervals(right[row])
    exists = right[row].any(axis=1)
    shade = {"color": "0.85", "edgecolor": "0.6", "label": "weights that give the right word"}
    axes.bar(np.flatnonzero(exists), (high - low)[exists], 0.6, low[exists], **shade)
    chosen = [results.gamma(system, condition)[row] for condition in conditions]
    axes.plot(chosen, label=f"chosen by {system}", clip_on=False, **style(results, system))
    _snr_axis(axes, conditions)
    axes.set(ylim=(0, 1), ylabel="γ")
    figure.suptitle(f"{results.title}: {results.utterances[row].id} in {results.noises[0]} noise")
    return with_legend(figure)


def _noise_panels(results: Results, title: str, label: str) -> tuple[Figure, Iterator[tuple[Any, list[Condition]]]]:
    columns = min(len(results.noises), 2)
    figure, grid = new_figure(-(-len(results.noises) // columns), columns, 4.2 if columns > 1 else 6.5, 2.9)
    figure.suptitle(title)
    for axes in grid.flat[len(results.noises) :]:
        axes.remove()
    for axes, noise in zip(grid.flat, results.noises, strict=False):
        _snr_axis(axes, results.in_noise(noise))
        axes.set(title=noise, ylabel=label)
    return figure, zip(grid.flat, map(results.in_noise, results.noises), strict=False)


def _snr_axis(axes: Any, conditions: Sequence[Condition]) -> None:
    axes.set_xticks(range(len(conditions)), [f"{c.snr:g}" if c.noise else "clean" for c in conditions])
    axes.set_xlabel("SNR (dB)")
    axes.grid(axis="y")


def style(results: Results, system: str) -> dict[str, Any]:
    """The same in every figure."""
    index = results.systems.index(system)
    marker = dict(zip(results.systems, cycle("os^vDPX*"), strict=False))[system]
    one_of_many = any(system in streams and len(streams) > 2 for streams in results.fusions.values())
    line = (
        {"linewidth": 0.8, "linestyle": "--", "markersize": 3} if one_of_many else {"linewidth": 1.5, "markersize": 4}
    )
    return {"color": f"C{index % 10}", "marker": marker, **line}
