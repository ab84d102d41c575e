"""What all figures share."""

import sys
import warnings
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from wordfuse.errors import InputError

# Matplotlib's own font has no Hangul, Chinese or Japanese; whichever of these is installed fills in.
FALLBACK_FONTS = ("Noto Sans CJK KR", "Noto Sans CJK JP", "NanumGothic", "Apple SD Gothic Neo", "Arial Unicode MS")
NO_FONT = (
    "some letters are drawn as boxes, since no font here has them. For Hangul, Chinese or Japanese, install "
    f"Noto Sans CJK and delete {matplotlib.get_cachedir()}."
)

matplotlib.rcParams.update(
    {
        "font.family": ["DejaVu Sans", *sorted(set(FALLBACK_FONTS) & set(get_font_names()))],
        "font.size": 9,
        "text.parse_math": False,  # a `$` in a name is a `$`
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 10,
        "grid.alpha": 0.3,
    }
)


def new_figure(rows: int, columns: int, width: float, height: float, **options: Any) -> tuple[Figure, Any]:
    """A figure, and its (rows, columns) axes. The sizes are of one panel, in inches."""
    figure = Figure(figsize=(columns * width, rows * height + 0.7), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def with_legend(figure: Figure, columns: int = 4) -> Figure:
    """Below all panels, with each label once."""
    handles = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def save_figure(figure: Figure, path: Path, caveats: str = "") -> None:
    """`caveats` go under the title, so that they travel with the picture."""
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise InputError(f"{path} names no kind of picture. End it in .png, .pdf or .svg.")
    if caveats:
        figure.suptitle(f"{figure.get_suptitle()}\n({caveats})".strip(), wrap=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(record=True) as raised:
        warnings.filterwarnings("always", "Glyph")
        figure.savefig(path, dpi=110)
    for message in {NO_FONT if str(w.message).startswith("Glyph") else str(w.message) for w in raised}:
        print(f"{path}: {message}", file=sys.stderr)
