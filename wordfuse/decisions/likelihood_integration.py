"""Ji and Kim's LI: the sum over microphones of the log of a word's share of its list's likelihood."""

import numpy as np

from wordfuse.decisions.fusion import Parameters
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams


def fuse(parameters: Parameters, streams: Streams, settings: FusionSettings) -> ScoreTable:
    """A word that is missing from a list gets the share of its last entry, the most that it could have had."""
    lists, _ = streams.n_best(settings.n_best)
    listed, present = np.isfinite(lists), streams.present[..., None]
    floored = np.where(listed, lists, lists.min(axis=2, where=listed, initial=np.inf, keepdims=True))
    log_shares = np.where(present, floored - np.logaddexp.reduce(lists, axis=2, keepdims=True), 0)
    return streams.table(np.where(listed.any(axis=0), log_shares.sum(axis=0), -np.inf))
