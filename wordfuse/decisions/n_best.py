"""Each microphone's N-best list, as Ji and Kim's three rules see it."""

from typing import NamedTuple

import numpy as np

from wordfuse.arrays import Array
from wordfuse.decisions.streams import Streams


class Lists(NamedTuple):
    """Both are (streams, utterances, words)."""

    scores: Array  # log likelihoods per frame; -inf for a word that is not on the list
    ranks: Array  # from 0; N for a word that is not on the list


def n_best(streams: Streams, count: int) -> Lists:
    scores = np.where(streams.scored, streams.scores / streams.frames[..., None], -np.inf)
    ranks = np.argsort(np.argsort(-scores, axis=2, kind="stable"), axis=2)
    listed = streams.scored & (ranks < count)
    return Lists(np.where(listed, scores, -np.inf), np.where(listed, ranks, count))
