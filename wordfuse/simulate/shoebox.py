"""A simulated room like Ji and Kim's: a directional microphone in each corner, facing the centre."""

import numpy as np
import pyroomacoustics as pra
from pyroomacoustics.directivities import Cardioid

from wordfuse.errors import InputError
from wordfuse.simulate.room import Room, from_onset
from wordfuse.simulate.settings import RoomSettings

# As shares of the room's length, width and height. They are a little uneven, as in any real room: exact
# symmetry would give several microphones the same response.
MICROPHONES = (0.06, 0.07, 0.7), (0.95, 0.06, 0.72), (0.94, 0.93, 0.69), (0.05, 0.94, 0.71)
PLACES = {
    "pos1": (0.27, 0.29, 0.55),
    "pos2": (0.72, 0.27, 0.56),
    "pos3": (0.74, 0.71, 0.54),
    "pos4": (0.28, 0.73, 0.57),
    "pos5": (0.51, 0.48, 0.55),
    "noise1": (0.45, 0.08, 0.3),
    "noise2": (0.58, 0.91, 0.35),
}
CENTRE = 0.5, 0.5, 0.55
MOST_REFLECTIONS = 120


def simulate_room(settings: RoomSettings, rate: int) -> Room:
    """By image sources, with the walls' absorption from Sabine's formula."""
    size = np.array(settings.size)
    described = f"{' × '.join(f'{side:g}' for side in size)} m, T60 {settings.t60:g} s"
    try:
        absorption, order = pra.inverse_sabine(settings.t60, size)
    except ValueError as error:
        raise InputError(f"no walls absorb enough for a room of {described}. Raise room.t60.") from error
    if order > MOST_REFLECTIONS:
        raise InputError(f"a room of {described} has too many reflections to simulate. Lower room.t60.")
    pra.constants.set("num_threads", 1)
    pra.random.seed(0)
    microphones, places, centre = size * MICROPHONES, size * list(PLACES.values()), size * CENTRE
    responses = {}
    for name, place in zip(PLACES, places, strict=True):
        # Image sources that are moved a little give no sweeping echoes.
        room = pra.ShoeBox(size, rate, materials=pra.Material(absorption), max_order=order, use_rand_ism=True)
        facing = [Cardioid((centre - at) / np.linalg.norm(centre - at)) for at in microphones]
        room.add_microphone_array(microphones.T, directivity=facing)
        room.add_source(place)
        room.compute_rir()
        responses[name] = from_onset([heard[0][: round(1.2 * settings.t60 * rate)] for heard in room.rir], rate)
    geometry = {"size": size, "places": places, "microphones": microphones, "facing": centre}
    return Room.of(f"simulated room: {described}", rate, responses, geometry)
