"""The baseline: one γ for every utterance, the best on held-out data."""

from collections.abc import Mapping

import numpy as np

from wordfuse.decisions.fusion import Parameters
from wordfuse.decisions.gamma import GAMMAS, right_at, shares
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams

STREAMS = 2


def fit(held_out: Streams, text: Mapping[str, str], settings: FusionSettings) -> Parameters:
    """Of several weights that are equally good, the middle one."""
    right = right_at(held_out, text).sum(axis=0)
    best = GAMMAS[right == right.max()]
    return {"gamma": best[len(best) // 2]}


def fuse(parameters: Parameters, streams: Streams, settings: FusionSettings) -> ScoreTable:
    return streams.weighed(shares(np.full(len(streams.ids), parameters["gamma"])))
