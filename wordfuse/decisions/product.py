"""Two networks' scores per frame, added. Nothing is fitted, so no networks are trained on held-out splits for it."""

from collections.abc import Mapping

from wordfuse.arrays import Array
from wordfuse.decisions.fusion import Streams
from wordfuse.decisions.settings import FusionSettings


def fit(held_out: Streams, text: Mapping[str, str], settings: FusionSettings) -> dict[str, Array]:
    return {}


def weigh(parameters: Mapping[str, Array], streams: Streams) -> Array:
    return 1 / streams.frames
