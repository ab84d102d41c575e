"""The streams' scores per frame, added. Nothing is fitted, so no models are trained on held-out splits for it."""

from wordfuse.decisions.fusion import Parameters
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams


def fuse(parameters: Parameters, streams: Streams, settings: FusionSettings) -> ScoreTable:
    return streams.weighed(1 / streams.frames)
