"""The baseline: one γ for every utterance, the best on held-out data."""

from collections.abc import Mapping

import numpy as np

from wordfuse.arrays import Array
from wordfuse.decisions.fusion import GAMMAS, Streams, shares
from wordfuse.decisions.settings import FusionSettings


def fit(held_out: Streams, text: Mapping[str, str], settings: FusionSettings) -> dict[str, Array]:
    """Of several weights that are equally good, the middle one."""
    right = held_out.right_at(text).sum(axis=0)
    best = GAMMAS[right == right.max()]
    return {"gamma": best[len(best) // 2]}


def weigh(parameters: Mapping[str, Array], streams: Streams) -> Array:
    return shares(np.full(len(streams.ids), parameters["gamma"]))
