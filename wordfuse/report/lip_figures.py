"""Pictures of the lip features."""

from collections.abc import Mapping, Sequence
from itertools import groupby, zip_longest
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from wordfuse.arrays import Array
from wordfuse.corpus.utterance import Utterance
from wordfuse.features.settings import IMAGE_SHAPE, STEADY_SHAPE
from wordfuse.features.transform import Pca
from wordfuse.report.plotting import new_figure

if TYPE_CHECKING:
    from wordfuse.features.lips import LipSteps

SHEET_UTTERANCES, SHEET_COLUMNS = 40, 4
MODES = 4
SHAPES = {shape[0] * shape[1]: shape for shape in (IMAGE_SHAPE, STEADY_SHAPE)}  # by the width of an archive entry


def film_strip(images: Array, count: int) -> Array:
    """Evenly spaced rows of an archive entry, as mouth images side by side."""
    picked = np.linspace(0, len(images) - 1, count).round().astype(int)
    return np.hstack(list(images[picked].reshape(count, *SHAPES[images.shape[1]])))


def sample_of(utterances: Sequence[Utterance]) -> list[Utterance]:
    """For a contact sheet: every speaker before any speaker's second, and each one's from all over the list."""
    speaker = attrgetter("speaker")
    by_speaker = [list(group) for _, group in groupby(sorted(utterances, key=speaker), key=speaker)]
    each = -(-SHEET_UTTERANCES // len(by_speaker))
    rounds = zip_longest(*(group[:: max(len(group) // each, 1)] for group in by_speaker))
    return sorted([u for turn in rounds for u in turn if u][:SHEET_UTTERANCES], key=attrgetter("id"))


def contact_sheet(images: Mapping[str, Array]) -> Figure:
    title = "Mouth images: each should be level, centred and fill most of the width"
    figure, grid = new_figure(title, 3.2, 0.8, -(-len(images) // SHEET_COLUMNS), SHEET_COLUMNS)
    for axes in grid.flat:
        axes.set_axis_off()
    for axes, (id_, frames) in zip(grid.flat, images.items(), strict=False):
        show_image(axes, film_strip(frames, 5))
        axes.set_title(id_, fontsize=7, pad=2)
    return figure


def lip_pipeline(steps: "LipSteps", id_: str) -> Figure:
    """On the frame that differs most from the utterance's mean."""
    moving = steps.aligned - steps.aligned.mean(axis=0)
    frame = int(np.square(moving).sum(axis=(1, 2)).argmax())
    panels = {
        "mouth region": steps.region[frame],
        "1. sides levelled": steps.levelled[frame],
        "2. histogram specified": steps.specified[frame],
        "3. threshold and corners": 255.0 * ~steps.dark[frame],
        "4. rotated and scaled": steps.aligned[frame],
        "5. mean subtracted": 128 + 2 * moving[frame],
    }
    figure, grid = new_figure(f"Lip features of {id_}", 2.4, 2.0, 2, 3)
    for axes, (title, image) in zip(grid.flat, panels.items(), strict=True):
        show_image(axes, image)
        axes.set_title(title)
    grid[1, 0].plot(*steps.corners[frame].reshape(2, 2).T, "o", color="C3")
    return figure


def pca_modes(pca: Pca) -> Figure:
    """Each utterance's mean image was subtracted, so the modes show change: lighter and darker than usual."""
    modes, steps = min(MODES, pca.modes.shape[1]), (-2, -1, 0, 1, 2)
    title = "Principal modes of the mouth images, less each utterance's mean"
    figure, grid = new_figure(title, 1.3, 1.15, modes, len(steps))
    for mode, row in enumerate(grid):
        change = pca.deviations[mode] * pca.modes[:, mode]
        for step, axes in zip(steps, row, strict=True):
            image = (pca.mean + step * change).reshape(IMAGE_SHAPE)
            show_image(axes, 128 + 64 * image / np.abs(change).max())
            if not mode:
                axes.set_title(f"{step:+} s.d." if step else "mean")
        row[0].set_ylabel(f"mode {mode + 1}")
    return figure


def show_image(axes: Any, image: Array) -> None:
    axes.imshow(image, cmap="gray", vmin=0, vmax=255)
    axes.set(xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="0.7")
