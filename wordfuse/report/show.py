"""Printing and plotting what the stages leave on disk."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from wordfuse.arrays import Array, numbers
from wordfuse.corpus.archive import read_archive, read_entry
from wordfuse.corpus.datadir import read_scp
from wordfuse.decisions.fusion import Fusion, rule_named
from wordfuse.decisions.scores import N_BEST, ScoreTable
from wordfuse.decisions.streams import Streams
from wordfuse.errors import InputError, suggestion
from wordfuse.models.decoder import Language
from wordfuse.models.hmm.gaussian import Gaussians
from wordfuse.models.model import Model
from wordfuse.models.nnet.neural import Neural
from wordfuse.report.lip_figures import SHAPES, film_strip, show_image
from wordfuse.report.plotting import one_panel
from wordfuse.report.word_graphs import draw_graph
from wordfuse.textfiles import read_tsv


def _named(key: str, entries: Iterable[tuple[str, Any]], path: Path) -> Any:
    """The entries are read only as far as that one."""
    seen = []
    for name, entry in entries:
        if name == key:
            return entry
        seen.append(name)
    raise InputError(f"{path} has no {key}. {suggestion(key, seen, cutoff=0)}")


class ArchiveView:
    """An `.ark` or `.scp` file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def lines(self, key: str | None) -> Iterator[str]:
        if key is None:
            yield from (f"{id_}\t{' x '.join(map(str, values.shape))}" for id_, values in self._entries())
        elif (values := self._entry(key)).ndim == 1:
            yield f"{key} {numbers(values)}"
        else:  # Kaldi's text form
            yield f"{key}  [\n" + "\n".join(f"  {numbers(row)}" for row in values) + " ]"

    def figure(self, key: str | None) -> Figure:
        if key is None:
            raise InputError("name the entry to plot, after the archive.")
        values = self._entry(key)
        figure, axes = one_panel(key, 9, 2.6)
        if values.ndim == 1:
            axes.step(np.arange(len(values)), values, where="post")
            axes.set_xlabel("frame")
        elif values.shape[1] in SHAPES:
            show_image(axes, film_strip(values, min(len(values), 10)))
        else:
            figure.colorbar(axes.imshow(values.T, origin="lower", aspect="auto", interpolation="none"))
            axes.set(xlabel="frame", ylabel="feature")
        return figure

    def _entries(self) -> Iterator[tuple[str, Array]]:
        if self.path.suffix == ".scp":
            return ((id_, read_entry(location)) for id_, location in read_scp(self.path).items())
        return read_archive(self.path)

    def _entry(self, key: str) -> Array:
        if self.path.suffix == ".scp":
            return read_entry(_named(key, read_scp(self.path).items(), self.path))
        return _named(key, read_archive(self.path), self.path)


class ModelView:
    def __init__(self, folder: Path) -> None:
        self.folder, self.model = folder, Model.load(folder)
        self.topology, self.emissions = self.model.hmm.topology, self.model.hmm.emissions

    def lines(self, key: str | None) -> Iterator[str]:
        emissions = self.emissions
        if key is None:
            yield f"features: {self.model.features.kind}, {self.model.stored_dim} values a frame"
            if self.model.transform:
                yield f"transformed to {len(self.model.transform.offset)} values: {self.model.transform.settings}"
            silent = len(self.topology.silence)
            yield f"{len(self.topology.stay)} states, {silent} of them for silence; emissions: {emissions.describe()}"
            yield "word\tstates\tmean_frames"
            for word, states in self.topology.words.items():
                yield f"{word}\t{len(states)}\t{np.sum(1 / (1 - self.topology.stay[list(states)])):.1f}"
            return
        for state in _named(key, self.topology.words.items(), self.folder):
            yield f"state {state}, self-loop {self.topology.stay[state]:.3f}"
            yield from (f"  {line}" for line in emissions.describe_state(state))

    def figure(self, key: str | None) -> Figure:
        """Each state's mean, for one word or for all in a row. Of other emissions, how the training went."""
        if not isinstance(self.emissions, Gaussians):
            figure, axes = one_panel(f"Training of {self.folder.name}", 6.5, 3)
            header, rows = read_tsv(self.folder / ("loss.tsv" if isinstance(self.emissions, Neural) else "passes.tsv"))
            axes.plot(*np.array(rows, float).T[[0, -1]], marker="o")
            axes.set(xlabel=header[0], ylabel=header[-1].replace("_", " "))
            return figure
        words = list(self.topology.words) if key is None else [key]
        states = [_named(word, self.topology.words.items(), self.folder) for word in words]
        means = np.einsum("sc,scd->ds", self.emissions.weights, self.emissions.means)[:, np.concatenate(states)]
        figure, axes = one_panel(f"State means of {key or self.folder.name}", min(max(0.3 * len(words), 9), 60), 3.2)
        image = axes.imshow(means, "RdBu_r", vmin=-3, vmax=3, origin="lower", aspect="auto", interpolation="none")
        figure.colorbar(image, label="standard deviations")
        if key is None:
            axes.set_xticks(np.cumsum([0, *map(len, states[:-1])]) - 0.5, words, rotation=90, ha="left")
        axes.set(xlabel="state", ylabel="feature")
        return figure


class ScoresView:
    """A decoding folder's N-best lists."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.table = folder, ScoreTable.load(folder)

    def lines(self, key: str | None) -> Iterator[str]:
        for id_, rank, word, score in self._n_best(key):
            yield f"{id_}\t{rank}\t{word}\t{score:.3f}"

    def figure(self, key: str | None) -> Figure:
        if key is None:
            raise InputError("name the utterance to plot, after the folder.")
        best = self._n_best(key)
        figure, axes = one_panel(f"N-best list of {key}", 6.5, 0.6 + 0.25 * N_BEST)
        bars = axes.barh([word for _, _, word, _ in best], [best[0][3] - score for *_, score in best])
        axes.bar_label(bars, fmt="%.1f", padding=3)
        axes.invert_yaxis()
        axes.set_xlabel("log likelihood below the best word's")
        return figure

    def _n_best(self, key: str | None) -> list[tuple[str, int, str, float]]:
        wanted = None if key is None else _named(key, ((id_, id_) for id_ in self.table.ids), self.folder)
        return [entry for entry in self.table.n_best() if wanted in (None, entry[0])]


class FusionView:
    def __init__(self, folder: Path) -> None:
        self.fusion = Fusion.load(folder)

    def lines(self, key: str | None) -> Iterator[str]:
        yield f"rule: {self.fusion.rule}"
        yield from (f"{name}: {numbers(values.ravel())}" for name, values in self.fusion.parameters.items())

    def figure(self, key: str | None) -> Figure:
        """γ over the two reliabilities, for made-up tables of two words."""
        if not hasattr(rule_named(self.fusion.rule), "STREAMS"):
            raise InputError(f"the rule {self.fusion.rule} has no γ to plot. Print it instead.")
        reliabilities = np.geomspace(1, 1e5, 60)
        audio, lips = (axis.ravel() for axis in np.meshgrid(reliabilities, reliabilities))
        ids = tuple(map(str, range(len(audio))))
        tables = (ScoreTable(ids, ("a", "b"), np.column_stack([s, np.zeros_like(s)]), {}) for s in (audio, lips))
        gamma = self.fusion(Streams.of(*tables)).evidence["weight1"].reshape(len(reliabilities), -1)
        figure, axes = one_panel(f"The first stream's weight under {self.fusion.rule}", 5.5, 3.8)
        axis = np.log10(reliabilities)
        figure.colorbar(axes.pcolormesh(axis, axis, gamma, vmin=0, vmax=1), label="γ")
        axes.set(xlabel="log10 of the first stream's reliability", ylabel="log10 of the second stream's reliability")
        return figure


class GraphView:
    def __init__(self, folder: Path) -> None:
        self.language = Language.load(folder)

    def lines(self, key: str | None) -> Iterator[str]:
        """`key` is a sentence to look up."""
        graph = self.language.graph
        if key is not None:
            yield f"log probability {graph.log_probability(key):.3f}" if key in graph else "it cannot be said"
            return
        yield f"{len(graph.words):,} words, {len(graph.arcs):,} points and {graph.size:,} arcs"
        yield str(self.language.settings)
        yield from graph.lines()

    def figure(self, key: str | None) -> Figure:
        return draw_graph(self.language.graph)


def view_of(path: Path) -> ArchiveView | ModelView | ScoresView | FusionView | GraphView:
    """A folder is shown by the first of its model, scores and features that it has."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.suffix in (".ark", ".scp") and path.is_file():
        return ArchiveView(path)
    folder = path if path.is_dir() else path.parent
    for name, view in (
        ("model.json", ModelView),
        ("fusion.json", FusionView),
        ("scores.tsv", ScoresView),
        ("graph.json", GraphView),
    ):
        if (folder / name).is_file():
            return view(folder)
    if (path / "feats.scp").is_file():
        return ArchiveView(path / "feats.scp")
    raise InputError(f"{path} is not an .ark or .scp file, nor a folder with a model, a graph, scores or features.")
