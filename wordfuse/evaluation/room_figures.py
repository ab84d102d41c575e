"""A room's plan, and accuracy by the talker's position in it."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from wordfuse.evaluation.figures import style
from wordfuse.evaluation.plotting import new_figure, with_legend
from wordfuse.evaluation.results import Results
from wordfuse.evaluation.statistics import accuracy
from wordfuse.simulate.room import Room, is_noise_place

SHOWN_CONDITIONS = 5


def room_plan(room: Room) -> Figure:
    """From above. It needs the room's geometry."""
    figure, grid = new_figure(1, 1, 6.2, 4.6)
    axes, geometry = grid[0, 0], room.geometry
    microphones, places = geometry["microphones"][:, :2], geometry["places"][:, :2]
    noise = np.array([is_noise_place(place) for place in room.places])
    for points, label, marker in (
        (microphones, "microphone", "s"),
        (places[~noise], "talker", "o"),
        (places[noise], "noise", "X"),
    ):
        if len(points):
            axes.scatter(*points.T, marker=marker, s=60, label=label, zorder=3)
    names = [*(f"mic{k}" for k in range(1, len(microphones) + 1)), *room.places]
    for name, point in zip(names, [*microphones, *places], strict=True):
        axes.annotate(name, point, (0, -13), textcoords="offset points", ha="center")
    if "facing" in geometry:
        towards = geometry["facing"][:2] - microphones
        axes.quiver(*microphones.T, *towards.T, angles="xy", scale_units="xy", scale=5, color="C0", width=0.005)
    if "size" in geometry:
        axes.add_patch(Rectangle((0, 0), *geometry["size"][:2], fill=False, linewidth=2))
    axes.margins(0.08)
    axes.set(aspect="equal", xlabel="m", ylabel="m")
    figure.suptitle(room.origin)
    return with_legend(figure)


def accuracy_by_position(results: Results) -> Figure:
    """A row of panels for each set of microphones with its fusions, and a column for each of the hardest conditions."""
    families: dict[tuple[str, ...], list[str]] = {}
    for fusion, streams in results.fusions.items():
        families.setdefault(tuple(streams), [*streams]).append(fusion)
    alone = [name for name in results.systems if not any(name in family for family in families.values())]
    rows = [*families.values(), *[alone] * bool(alone)]
    lowest = sorted(results.noisy, key=lambda condition: condition.snr)[: SHOWN_CONDITIONS - 1]
    conditions = [condition for condition in results.conditions if not condition.noise or condition in lowest]
    figure, grid = new_figure(len(rows), len(conditions), max(2.4, 7 / len(conditions)), 3, sharey="row")
    for panels, systems in zip(grid, rows, strict=True):
        for axes, condition in zip(panels, conditions, strict=True):
            for system in systems:
                by_place = results.by_position(system, condition)
                axes.plot(list(by_place), [*map(accuracy, by_place.values())], label=system, **style(results, system))
            axes.set_title(condition.name)
            axes.grid(axis="y")
        panels[0].set_ylabel("word accuracy (%)")
    figure.suptitle(f"{results.title}: accuracy by the talker's position")
    return with_legend(figure, columns=6)
