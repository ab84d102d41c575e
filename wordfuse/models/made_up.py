"""Words that do not exist, for a threshold to be chosen on."""

from collections.abc import Sequence

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models.decoder import Decoded


def made_up_frames(sources: Sequence[tuple[Array | None, Decoded]]) -> Array | None:
    """One utterance backwards, or the halves of two, each cut in the middle of its word."""
    halves = []
    for frames, (_, evidence) in sources:
        if frames is None or not evidence["end"]:
            return None
        halves.append(np.split(frames, [round(len(frames) * (evidence["start"] + evidence["end"]) / 2)]))
    joined = np.concatenate([halves[0][0], halves[-1][1]])
    return None if not len(joined) else joined if len(sources) > 1 else joined[::-1].copy()
