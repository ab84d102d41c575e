"""What all figures share."""

import sys
import warnings
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

from wordfuse.errors import InputError
from wordfuse.report.fonts import families_for

NO_FONT = f"some letters are drawn as boxes. Install a font that has them, and delete {matplotlib.get_cachedir()}."

matplotlib.rcParams.update(
    {
        "font.size": 9,
        "text.parse_math": False,  # a `$` in a name is a `$`
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "grid.alpha": 0.3,
    }
)


def new_figure(title: str, width: float, height: float, rows: int, columns: int, **options: Any) -> tuple[Figure, Any]:
    """A figure, and its (rows, columns) axes. The sizes are of one panel, in inches."""
    figure = Figure(figsize=(columns * width, rows * height + 0.7), layout="constrained")
    figure.suptitle(title)
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def one_panel(title: str, width: float, height: float) -> tuple[Figure, Any]:
    figure, grid = new_figure(title, width, height, 1, 1)
    return figure, grid[0, 0]


def with_legend(figure: Figure, columns: int = 4) -> Figure:
    """Below all panels, with each label once."""
    handles = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def save_figure(figure: Figure, path: Path, caveats: str | None = None) -> None:
    """`caveats` go under the title, so that they travel with the picture."""
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise InputError(f"{path} names no kind of picture. End it in .png, .pdf or .svg.")
    if caveats:
        figure.suptitle(f"{figure.get_suptitle()}\n({caveats})".strip(), wrap=True)
    # Ticks that are labelled from the data have no text until it is asked for.
    ticks = [label for axes in figure.axes for label in (*axes.get_xticklabels(), *axes.get_yticklabels())]
    texts = [*ticks, *figure.findobj(Text)]
    if len(families := families_for("".join(text.get_text() for text in texts))) > 1:
        for text in texts:
            text.set_fontfamily(families)
    path.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(record=True) as raised:
        warnings.filterwarnings("always", "Glyph")
        figure.savefig(path, dpi=110)
    for message in {NO_FONT if str(w.message).startswith("Glyph") else str(w.message) for w in raised}:
        print(f"{path}: {message}", file=sys.stderr)
