"""Fusion: the product of the streams' word posteriors, each from its log likelihoods per frame."""

from scipy.special import log_softmax

from wordfuse.decisions.fusion import Parameters
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams


def fuse(parameters: Parameters, streams: Streams, settings: FusionSettings) -> ScoreTable:
    log_posteriors = log_softmax(streams.scores / streams.frames[..., None], axis=2)
    return streams.table(log_posteriors.sum(axis=0))
