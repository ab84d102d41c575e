"""The probability that a recogniser's answer is right: logistic regression on the evidence in its score table."""

from itertools import compress

import numpy as np

from wordfuse.arrays import Array, sigmoid
from wordfuse.decisions.fusion import Parameters
from wordfuse.decisions.scores import ScoreTable, spoken_frames

# More of any of these never makes an answer less likely to be right. `unexplained` is not among them: it sums over
# what lies around the word, and so depends on how a clip was cut.
EVIDENCE = (
    *("fit", "weakest_state", "over_silence"),
    *("likeness", "least_likeness", "over_rivals", "agreement"),
)
OF_SENTENCES = "weakest_word", "unexplained"  # other words around a sentence take it out of the grammar
FLOOR = "least_over_silence"  # a parameter: under it, a sentence is taken for noise
WIDEST_MARGIN = 1e4
# Held-out words are few, so on standardised evidence the weights are held near an equal share of this total.
PRIOR_TOTAL, PRIOR_STRENGTH = 4.0, 1e-3
# A head's `fit` is over other speech, and says the most. It serves corpora so small that the prior must carry it: it
# counts as much as this many recordings.
HEAD_SHARES, HEAD_RECORDINGS = {"margin": 0.2, "fit": 0.6, "weakest_state": 0.1, "over_rivals": 0.1}, 3


def fit(held_out: ScoreTable, right: Array, weights: Array) -> Parameters:
    """`weights` say how much each row counts, and sum to 1."""
    from scipy.optimize import minimize  # slow to import, and applying the weights does without it

    of_sentences = held_out.sentences is not None
    columns = [name for name in EVIDENCE + (OF_SENTENCES if of_sentences else ()) if name in held_out.evidence]
    inputs, limits = _inputs(held_out, columns), {}
    if of_sentences and right.any():  # a narrower grammar leaves fewer rivals, which must not make it any surer
        limits["widest"] = np.median(inputs[right, 0])
        inputs = _inputs(held_out, columns, limits["widest"])
    centre = weights @ inputs
    spread = np.sqrt(weights @ np.square(inputs - centre)) + 1e-3
    standard = np.column_stack([(inputs - centre) / spread, np.ones(len(inputs))])
    shares, strength = [1 / inputs.shape[1]] * inputs.shape[1], PRIOR_STRENGTH
    if "over_rivals" in columns:
        shares = [HEAD_SHARES.get(name, 0) for name in ("margin", *columns)]
        strength += HEAD_RECORDINGS / max(len(set(compress(held_out.ids, right))), 1)
    prior = PRIOR_TOTAL * np.append(shares, 0)

    def cost(slopes: Array) -> tuple[float, Array]:
        odds, away = standard @ slopes, slopes - prior
        surprise = weights @ (np.logaddexp(0, odds) - right * odds)
        gradient = (weights * (sigmoid(odds) - right)) @ standard
        return surprise + strength * (away @ away) / 2, gradient + strength * away

    bounds = [*[(0, None)] * inputs.shape[1], (None, None)]
    slopes = minimize(cost, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
    raw = slopes[:-1] / spread
    return {"columns": np.array(columns, str), "slopes": raw, "bias": slopes[-1] - raw @ centre, **limits}


def confidence(parameters: Parameters, table: ScoreTable) -> Array:
    inputs = _inputs(table, parameters["columns"].tolist(), parameters.get("widest", np.inf))
    sure = sigmoid(inputs @ parameters["slopes"] + parameters["bias"])
    return sure * (table.evidence["over_silence"] >= parameters[FLOOR]) if FLOOR in parameters else sure


def _inputs(table: ScoreTable, columns: list[str], widest: Array | float = np.inf) -> Array:
    """The best word's margin over the next, per frame of speech, and then `columns`."""
    evidence = table.evidence
    second, best = np.sort(np.pad(table.scores, ((0, 0), (1, 0)), constant_values=-np.inf), axis=1)[:, -2:].T
    margin = np.minimum(np.where(table.scored, best, 0) - second, WIDEST_MARGIN)
    if "frames" in evidence:
        margin = margin / np.maximum(spoken_frames(evidence), 1)
    return np.column_stack([np.minimum(np.log1p(margin), widest), *(evidence[name] for name in columns)])
