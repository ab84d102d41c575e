"""What the best path says about whether its words were really said. These become columns of a score table."""

import numpy as np

from wordfuse.arrays import Array
from wordfuse.models.hmm.hmm import BestPath
from wordfuse.vecmath import summing

COLUMNS = "frames", "start", "end", "over_silence", "fit", "weakest_state", "unexplained"
SENTENCE_COLUMNS = "words", "weakest_word"


def evidence_of(best: BestPath, scores: Array, values: Array, is_sentence: bool) -> dict[str, float]:
    """All but `frames`. `scores` are the candidates', and `values` are from `Emissions.outputs`."""
    emissions, silence = best.hmm.emissions, np.array(best.hmm.topology.silence, int)
    fits = best.emitted - emissions.filler(best.loglikes)
    along = _along_path(best.loglikes, best.emitted, fits, best.bounds, silence)
    evidence = dict(zip(COLUMNS[1:], along, strict=True))
    if is_sentence:
        means = [fits[word.bounds[0] : word.bounds[-1]].mean() for word in best.words()]
        evidence |= {"words": len(means), "weakest_word": min(means)}
    return evidence | emissions.evidence(best, scores, values)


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
