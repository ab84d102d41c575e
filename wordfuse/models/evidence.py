"""What the best word's path says about whether it was really said. These become columns of a score table."""

from typing import NamedTuple

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models.hmm.hmm import BestPath
from wordfuse.models.model import Model
from wordfuse.vecmath import summing

COLUMNS = "frames", "start", "end", "over_silence", "fit", "weakest_state", "unexplained"


class Decoded(NamedTuple):
    scores: Array  # (words,)
    evidence: dict[str, float]


def decode(model: Model, stored: Array | None) -> Decoded:
    """Every word's score, and the evidence for the best word, which is all 0 where no word can be scored."""
    hmm, emissions = model.hmm, model.hmm.emissions
    evidence = dict.fromkeys(COLUMNS + emissions.columns, 0.0)
    if stored is None:
        return Decoded(np.full(len(hmm.words), -np.inf), evidence)
    loglikes, values = emissions.outputs(model.frames(stored))
    scores, evidence["frames"] = hmm.search(loglikes), len(loglikes)
    if scores[first := scores.argmax()] == -np.inf:
        return Decoded(scores, evidence)
    best, silence = BestPath(hmm, hmm.words[first], loglikes), np.array(hmm.topology.silence, int)
    fits = best.emitted - emissions.filler(loglikes)
    evidence.update(zip(COLUMNS[1:], _along_path(loglikes, best.emitted, fits, best.bounds, silence), strict=True))
    evidence.update(emissions.evidence(best, scores, values))
    return Decoded(scores, evidence)


@summing
def _along_path(loglikes: Array, emitted: Array, fits: Array, bounds: Array, silence: Array) -> tuple[float, ...]:
    """The values of `COLUMNS`, from `start` on."""
    frames, count, over_silence = len(loglikes), bounds[-1] - bounds[0], 0.0
    for t in range(frames if len(silence) else 0):
        silent = loglikes[t, silence[0]]
        for state in silence:
            silent = max(silent, loglikes[t, state])
        over_silence += emitted[t] - silent
    spoken = fits[bounds[0] : bounds[-1]].sum()
    weakest = min([fits[bounds[k] : bounds[k + 1]].mean() for k in range(len(bounds) - 1)])
    edges = bounds[0] / frames, bounds[-1] / frames
    return (*edges, over_silence / count, spoken / count, weakest, (fits.sum() - spoken) / count)
