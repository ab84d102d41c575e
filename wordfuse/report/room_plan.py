"""A room's plan."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from wordfuse.report.plotting import one_panel, with_legend
from wordfuse.simulate.room import Room, is_noise_place


def room_plan(room: Room) -> Figure:
    """From above. It needs the room's geometry."""
    figure, axes = one_panel(room.origin, 6.2, 4.6)
    geometry = room.geometry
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
    return with_legend(figure)
