"""Where the errors are: by speaker, by word, and which words are taken for which."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from wordfuse.arrays import Array
from wordfuse.evaluation.plotting import new_figure
from wordfuse.evaluation.prose import markdown_table, shortened
from wordfuse.evaluation.results import Results
from wordfuse.textfiles import write_tsv

SHOWN_ROWS, SHOWN_CONFUSIONS, DRAWN_WORDS = 40, 12, 40
NO_WORD = "(none)"


def write_breakdown(folder: Path, results: Results) -> None:
    for column in "speaker", "word":
        names, groups = _groups(results, column)
        words, rows = np.bincount(groups).tolist(), []
        for system in results.systems:
            for condition in results.conditions:
                errors = np.bincount(groups, results.outcome(system, condition).wrong).astype(int).tolist()
                counts = zip(names, words, errors, strict=True)
                rows += [(system, condition.name, name, n, e, f"{100 - 100 * e / n:.2f}") for name, n, e in counts]
        header = "system", "condition", column, "words", "errors", "accuracy"
        write_tsv(folder / f"accuracy_by_{column}.tsv", header, rows)
    pairs = ((system, *pair, n) for system in results.systems for pair, n in confusions(results, system).most_common())
    write_tsv(folder / "confusions.tsv", ("system", "word", "recognised", "count"), pairs)


def confusions(results: Results, system: str) -> Counter[tuple[str, str]]:
    """The word that was said and the one that was recognised, pooled over conditions."""
    outcomes = (results.outcome(system, condition) for condition in results.conditions)
    return Counter(
        (results.utterances[row].word, own.hypotheses[row] or NO_WORD)
        for own in outcomes
        for row in np.flatnonzero(own.wrong)
    )


def breakdown_markdown(results: Results) -> Iterator[str]:
    for column in "speaker", "word":
        names, groups = _groups(results, column)
        errors = {s: np.bincount(groups, results.wrong(s).mean(axis=0)) / np.bincount(groups) for s in results.ranked}
        shown = np.argsort(-errors[results.best], kind="stable")[:SHOWN_ROWS]
        rest = f" These are {len(shown)} of {len(names):,}; `accuracy_by_{column}.tsv` has all." * (
            len(shown) < len(names)
        )
        yield f"## By {column}"
        yield f"Accuracy (%) over all conditions, with the hardest first.{rest}"
        rows = ([names[row], *(f"{100 - 100 * own[row]:.1f}" for own in errors.values())] for row in shown)
        yield markdown_table([[column, *errors], *rows])
    if commonest := confusions(results, results.best).most_common(SHOWN_CONFUSIONS):
        yield "## Confusions"
        yield f"The commonest of `{results.best}`, over all conditions."
        yield markdown_table([["said", "recognised", "times"], *([*pair, f"{n:,}"] for pair, n in commonest)], names=2)


def confusion_figure(results: Results) -> Figure | None:
    """Of the best system, for the words that take part in the most errors."""
    if not (counts := confusions(results, results.best)):
        return None
    involved: Counter[str] = Counter()
    for pair, count in counts.items():
        involved.update(dict.fromkeys(pair, count))
    words = sorted(word for word, _ in involved.most_common(DRAWN_WORDS))
    matrix = np.array([[counts[said, heard] for heard in words] for said in words])
    side, labels = 3.6 + 0.11 * len(words), [*map(shortened, words)]
    figure, grid = new_figure(1, 1, side + 0.8, side)
    axes = grid[0, 0]
    image = axes.imshow(np.ma.masked_equal(matrix, 0), cmap="viridis_r", vmin=0)
    axes.set_xticks(range(len(words)), labels, rotation=90 * (max(map(len, labels)) > 2), fontsize=8)
    axes.set_yticks(range(len(words)), labels, fontsize=8)
    axes.set(xlabel="recognised", ylabel="said")
    axes.grid(linewidth=0.4)
    axes.set_axisbelow(True)
    figure.colorbar(image, label="errors", shrink=0.6, ticks=MaxNLocator(integer=True))
    figure.suptitle(f"{results.title}: confusions of {results.best}")
    return figure


def _groups(results: Results, column: str) -> tuple[list[str], Array]:
    names, groups = np.unique([getattr(utterance, column) for utterance in results.utterances], return_inverse=True)
    return names.tolist(), groups
