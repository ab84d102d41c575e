"""Fusion of networks' scores, trained on the fused decision.

Each stream's scores get a weight that grows with how well its best word fits the frames. The
weights minimise the cross-entropy of the fused word posteriors on held-out speakers, so those are calibrated.
"""

from collections.abc import Mapping

import numpy as np

from wordfuse.arrays import Array
from wordfuse.decisions.fusion import Parameters
from wordfuse.decisions.scores import ScoreTable, spoken_frames
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams

# Per stream: the log of its weight, and how fast that grows with the fit. Held-out speakers are few and
# may make no errors at all, so the parameters start from these and are held near them.
PRIOR = np.array([0.8, 0.4])
PRIOR_DEVIATION = np.array([0.5, 0.3])
USUAL_FIT = -1.5  # the best word's log posterior per frame of speech
FIT_RANGE = -6.0, 1.5  # about `USUAL_FIT`


def fit(held_out: Streams, text: Mapping[str, str], settings: FusionSettings) -> Parameters:
    from scipy.optimize import minimize  # slow to import, and applying the weights does without it
    from scipy.special import log_softmax

    truth = held_out.columns(text)
    rows = np.flatnonzero((held_out.present.sum(axis=0) > 1) & (truth >= 0))
    # An utterance in several conditions is still one utterance's worth of evidence.
    share = len({held_out.ids[row] for row in rows}) / max(len(rows), 1)
    sets = min(settings.tied_from or len(held_out.scores), len(held_out.scores))
    # Tied streams hear much the same, so together they start with one stream's weight.
    prior = PRIOR - np.outer(np.log(np.bincount(_set_of_each(held_out, sets))), [1, 0])

    def cost(flat: Array) -> float:
        parameters = flat.reshape(prior.shape)
        fused = held_out.summed(_weights(parameters, held_out))[rows]
        surprise = -log_softmax(fused, axis=1)[np.arange(len(rows)), truth[rows]].sum()
        return float(share * surprise + 0.5 * np.square((parameters - prior) / PRIOR_DEVIATION).sum())

    # A stream never counts for less because it fits better.
    bounds = [(-10, 10), (0, 3)] * sets
    return {"weights": minimize(cost, prior.ravel(), method="L-BFGS-B", bounds=bounds).x.reshape(prior.shape)}


def fuse(parameters: Parameters, streams: Streams, settings: FusionSettings) -> ScoreTable:
    return streams.weighed(_weights(parameters["weights"], streams))


def _set_of_each(streams: Streams, sets: int) -> Array:
    """The last set of parameters serves all the remaining streams."""
    return np.minimum(np.arange(len(streams.scores)), sets - 1)


def _weights(parameters: Array, streams: Streams) -> Array:
    level, slope = parameters[_set_of_each(streams, len(parameters))].T[:, :, None]
    goodness = np.clip(streams.evidence["fit"] - USUAL_FIT, *FIT_RANGE)
    # One duration for all streams, or one that caught only a part of the word would count for the most.
    spoken = (spoken_frames({**streams.evidence, "frames": streams.frames}) * streams.present).max(axis=0)
    return np.exp(level + slope * goodness) / np.maximum(spoken, 1)
