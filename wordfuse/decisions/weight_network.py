"""Lee and Park's rule: a small network maps the two streams' reliabilities to γ."""

from collections.abc import Mapping

import numpy as np

from wordfuse.arrays import Array, sigmoid
from wordfuse.decisions.fusion import Parameters
from wordfuse.decisions.gamma import gamma_intervals, reliability, right_at, shares
from wordfuse.decisions.scores import ScoreTable
from wordfuse.decisions.settings import FusionSettings
from wordfuse.decisions.streams import Streams
from wordfuse.errors import InputError

STREAMS = 2
MAX_EVALUATIONS = 200


def fit(held_out: Streams, text: Mapping[str, str], settings: FusionSettings) -> Parameters:
    right = right_at(held_out, text)
    usable = right.any(axis=1)
    if not usable.any():
        raise InputError("no weight gets any held-out utterance right, so there is nothing to learn the fusion from.")
    inputs = _inputs(held_out)[usable]
    centre, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 1e-3)
    weights = train((inputs - centre) / spread, *targets(*gamma_intervals(right[usable]), settings.margin), settings)
    return {"centre": centre, "spread": spread, "weights": weights}


def fuse(parameters: Parameters, streams: Streams, settings: FusionSettings) -> ScoreTable:
    inputs = (_inputs(streams) - parameters["centre"]) / parameters["spread"]
    return streams.weighed(shares(network(parameters["weights"], inputs)[0]))


def network(weights: Array, inputs: Array) -> tuple[Array, Array]:
    """γ for (n, 2) inputs, and its (n, weights) derivatives.

    `weights` holds two weights and a bias for each hidden unit, then the output's weights and its bias.
    """
    units = len(weights) // 4
    into_hidden, into_output = weights[: 3 * units].reshape(units, 3), weights[3 * units :]
    ones = np.ones((len(inputs), 1))
    inputs = np.hstack([inputs, ones])
    hidden = sigmoid(inputs @ into_hidden.T)
    gamma = sigmoid(hidden @ into_output[:-1] + into_output[-1])
    through_hidden = (into_output[:-1] * hidden * (1 - hidden))[:, :, None] * inputs[:, None]
    slopes = np.hstack([through_hidden.reshape(len(inputs), -1), hidden, ones])
    return gamma, slopes * (gamma * (1 - gamma))[:, None]


def targets(low: Array, high: Array, margin: float) -> tuple[Array, Array]:
    """The intervals, with each end beyond which the word is wrong drawn in by `margin` of their width.

    With the paper's margin of 0, a weight just past such an end loses the word and costs almost nothing.
    """
    inset = margin * (high - low)
    return low + inset * (low > 0), high - inset * (high < 1)


def interval_error(gamma: Array, low: Array, high: Array) -> Array:
    """Zero inside the interval; outside, its nearer end minus γ (eq. 6, with one sign on both sides)."""
    return np.clip(gamma, low, high) - gamma


def train(inputs: Array, low: Array, high: Array, settings: FusionSettings) -> Array:
    """Levenberg-Marquardt from several starts; the weights with the least error.

    Errors level off at `settings.saturation`: a far miss loses one word, as a near one does, and with
    weak lips the few utterances that only they get right would otherwise drag γ down for all.
    A little weight decay keeps the problem determined where every target is already met.
    """
    from scipy.optimize import least_squares  # slow to import, and applying the network does without it

    size = 4 * settings.hidden_units + 1
    decay = np.sqrt(settings.weight_decay * len(inputs))

    def damping(error: Array) -> Array:
        return 1 / np.hypot(1, error / settings.saturation) if settings.saturation else np.ones_like(error)

    def residuals(weights: Array) -> Array:
        error = interval_error(network(weights, inputs)[0], low, high)
        return np.append(error * damping(error), decay * weights)

    def jacobian(weights: Array) -> Array:
        gamma, slopes = network(weights, inputs)
        error = interval_error(gamma, low, high)
        return np.vstack([-slopes * ((error != 0) * damping(error) ** 3)[:, None], decay * np.eye(size)])

    starts = np.random.default_rng(0).normal(0, 0.5, (settings.restarts, size))
    fits = [least_squares(residuals, w, jacobian, method="lm", x_scale=1.0, max_nfev=MAX_EVALUATIONS) for w in starts]
    return min(fits, key=lambda result: result.cost).x


def _inputs(streams: Streams) -> Array:
    """On a log scale: reliabilities span orders of magnitude, which would saturate the units."""
    return np.log1p(reliability(streams.scores).T)
