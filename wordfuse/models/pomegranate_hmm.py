"""The bridge to pomegranate: its M-step updates our models, and each word loads as its `DenseHMM`.

The E-step is the compiled search's, because pomegranate's forward pass underflows on speech features.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from pomegranate.distributions import Categorical, Normal

from wordfuse.arrays import Array
from wordfuse.models.discrete import Discrete
from wordfuse.models.gaussian import Gaussians
from wordfuse.models.hmm import Hmm, Trainable

# Every count gets this much of the old model, so what no frame reached keeps its value and stays possible.
PRIOR_FRAMES = 1e-6
# Keeps a self-loop or a component usable after a training set that happened not to need it.
PROBABILITY_FLOOR = 1e-3
PSEUDOCOUNT = 0.3  # frames of every codeword in every state, so that none is impossible


def maximise(hmm: Hmm[Trainable], sums: Array, moves: Array, variance_floor: float) -> Hmm[Trainable]:
    """One M-step. `sums` is from the emissions' `expect`; `moves` is (states, 2): how often each stayed and left."""
    old, stay = hmm.emissions, hmm.chains.stay
    stay = _probabilities(moves + PRIOR_FRAMES * np.column_stack([stay, 1 - stay]))[:, 0]
    new = _gaussians(old, sums, variance_floor) if isinstance(old, Gaussians) else _discrete(old, sums)
    return Hmm(replace(hmm.chains, stay=stay), new)


def _discrete(old: Discrete, sums: Array) -> Discrete:
    counts = np.where(sums.any(axis=2, keepdims=True), sums + PSEUDOCOUNT, old.probabilities)
    return Discrete(_probabilities(counts.reshape(-1, counts.shape[2]), floor=0).reshape(counts.shape))


def _gaussians(old: Gaussians, sums: Array, variance_floor: float) -> Gaussians:
    """Diagonal Gaussians are independent in every dimension, so all of them go through pomegranate as one long
    `Normal`: a call per state would cost more than the E-step.
    """
    dim = old.means.shape[2]
    counts = sums[..., -1] + PRIOR_FRAMES
    normal = Normal(_flat(old.means), _flat(old.variances), covariance_type="diag")
    normal._w_sum = _flat(np.repeat(counts, dim))
    normal._xw_sum = _flat(sums[..., :dim] + PRIOR_FRAMES * old.means)
    normal._xxw_sum = _flat(sums[..., dim:-1] + PRIOR_FRAMES * (old.variances + old.means**2))
    # pomegranate ignores its own `min_cov`, and refuses a variance that rounding made negative.
    floor = normal._xw_sum**2 / normal._w_sum + variance_floor * normal._w_sum
    normal._xxw_sum = torch.maximum(normal._xxw_sum, floor)
    normal.from_summaries()
    means, variances = (values.numpy(force=True).reshape(old.means.shape) for values in (normal.means, normal.covs))
    return Gaussians(_probabilities(sums[..., -1] + PRIOR_FRAMES * old.weights), means, variances)


def dense_hmm(hmm: Hmm[Trainable], word: str) -> Any:
    """A word's chain, with its silences, as a `pomegranate.hmm.DenseHMM` in double precision."""
    from pomegranate.gmm import GeneralMixtureModel  # these take seconds to import, and training needs neither
    from pomegranate.hmm import DenseHMM

    _, chain, emissions = hmm.isolate(word)
    if isinstance(emissions, Discrete):
        states = [Categorical(torch.tensor(table)) for table in emissions.probabilities]
    else:
        states = []
        for weights, means, variances in zip(emissions.weights, emissions.means, emissions.variances, strict=True):
            parts = [Normal(_flat(m), _flat(v), covariance_type="diag") for m, v in zip(means, variances, strict=True)]
            states.append(GeneralMixtureModel(parts, priors=_flat(weights)) if len(parts) > 1 else parts[0])
    edges = np.diag(np.exp(chain.stay)) + np.diag(np.exp(chain.enter[1:]), k=1)
    starts, ends = _flat(np.exp(chain.start)), _flat(np.exp(chain.end))
    return DenseHMM(states, edges=torch.tensor(edges), starts=starts, ends=ends).double()


def _probabilities(counts: Array, floor: float = PROBABILITY_FLOOR) -> Array:
    """Each row of counts as a distribution."""
    counts = np.maximum(counts, floor * counts.sum(axis=1, keepdims=True))
    categorical = Categorical(torch.full(counts.shape, 1 / counts.shape[1], dtype=torch.float64))
    categorical._xw_sum = torch.tensor(counts)
    categorical._w_sum = categorical._xw_sum.sum(dim=1)
    categorical.from_summaries()
    return categorical.probs.numpy(force=True)


def _flat(values: Array) -> torch.Tensor:
    return torch.tensor(values.reshape(-1), dtype=torch.float64)
