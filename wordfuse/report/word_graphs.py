"""Drawing what may be said."""

from collections import defaultdict

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.path import Path as MatplotlibPath

from wordfuse.errors import some
from wordfuse.language.word_graph import WordGraph
from wordfuse.report.plotting import one_panel
from wordfuse.scoring.prose import shortened

DRAWN_WORDS, DRAWN_POINTS, NAMED_ON_AN_ARC = 60, 60, 4


def draw_graph(graph: WordGraph) -> Figure:
    return _bigram(graph) if graph.backoffs else _grammar(graph)


def _bigram(graph: WordGraph) -> Figure:
    """Any word can follow any other, so it is a table."""
    unigram = graph.arcs[-1]
    words = sorted(sorted(unigram, key=lambda word: -unigram[word][1])[:DRAWN_WORDS])
    rows = [0, *(unigram[word][0] for word in words)]

    def after(point: int) -> list[float]:
        (_, backoff), arcs = graph.backoffs[point], graph.arcs[point]
        end = max(more + graph.finals.get(to, -np.inf) for to, more in graph.backed_off(point))
        return [*(arcs[word][1] if word in arcs else backoff + unigram[word][1] for word in words), end]

    side, labels = 3.6 + 0.11 * len(words), [*map(shortened, words)]
    figure, axes = one_panel(f"The bigram: {len(words)} of its {len(unigram):,} words", side + 0.8, side)
    image = axes.imshow(np.array([*map(after, rows)]) / np.log(10), cmap="viridis_r")
    axes.set_xticks(range(len(rows)), [*labels, "(end)"], rotation=90, fontsize=7)
    axes.set_yticks(range(len(rows)), ["(start)", *labels], fontsize=7)
    axes.set(xlabel="next word", ylabel="after")
    figure.colorbar(image, label="log10 of its probability", shrink=0.6)
    return figure


def _grammar(graph: WordGraph) -> Figure:
    """Each point lies to the right of all that lead to it. Words between the same two points share an arrow."""
    count, arrows = min(len(graph.arcs), DRAWN_POINTS), defaultdict[tuple[int, int], list[str]](list)
    for source, arcs in enumerate(graph.arcs[:count]):
        for word, (target, _) in arcs.items():
            if target < count:
                arrows[source, target].append(shortened(word))
    depths = [0] * count
    for _ in range(count):
        for source, target in arrows:
            depths[target] = max(depths[target], depths[source] + 1)
    heights = [depths[:point].count(depth) - (depths.count(depth) - 1) / 2 for point, depth in enumerate(depths)]
    places, tallest = np.column_stack([depths, heights]).astype(float), max(heights) + 1
    part = f", its first {count} of {len(graph.arcs):,} points" if count < len(graph.arcs) else ""
    figure, axes = one_panel(
        f"The grammar{part}; a sentence ends at a dark point", 2 + 1.5 * max(depths), 2.4 * tallest
    )
    for (source, target), words in arrows.items():
        (across, _), middle = places[target] - places[source], (places[source] + places[target]) / 2
        bend = 0.0 if across == 1 else (0.5 if source % 2 else -0.5) / across  # around the points between
        control = middle + bend * np.array([0, 2 * across])
        path = MatplotlibPath([places[source], control, places[target]], [1, 3, 3])
        axes.add_patch(FancyArrowPatch(path=path, arrowstyle="-|>", mutation_scale=22, color="0.65", linewidth=0.8))
        label, box = (
            some(words, NAMED_ON_AN_ARC).replace(", ", "\n").replace(" and ", "\nand "),
            {"fc": "w", "lw": 0, "pad": 1},
        )
        axes.text(*(middle + control) / 2, label, ha="center", va="center", fontsize=8, bbox=box)
    colours = ["0.25" if point in graph.finals else "w" for point in range(count)]
    axes.scatter(*places.T, s=90, c=colours, edgecolors="0.25", zorder=3)
    axes.set(xlim=(-0.3, max(depths) + 0.3), ylim=(-tallest, tallest))
    axes.axis("off")
    return figure
