"""Ji and Kim's ML: the list of the microphone whose top word has the highest likelihood per frame."""

import numpy as np

from wordfuse.decisions.fusion import Parameters
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams


def fuse(parameters: Parameters, streams: Streams, settings: FusionSettings) -> ScoreTable:
    lists, _ = streams.n_best(settings.n_best)
    chosen = lists.max(axis=2).argmax(axis=0)
    return streams.table(lists[chosen, np.arange(len(chosen))], np.eye(len(lists))[:, chosen] * streams.present)
