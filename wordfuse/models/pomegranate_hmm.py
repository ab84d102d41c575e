"""The bridge to pomegranate: its M-step updates our models, and each word loads as its `DenseHMM`.

The E-step is the compiled search's, because pomegranate's forward pass underflows on speech features.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from pomegranate.distributions import Categorical, Normal

from wordfuse.arrays import Array
from wordfuse.models.gaussian import Gaussians
from wordfuse.models.hmm import Hmm

# Every count gets this much of the old model, so what no frame reached keeps its value and stays possible.
PRIOR_FRAMES = 1e-6
# Keeps a self-loop or a component usable after a training set that happened not to need it.
PROBABILITY_FLOOR = 1e-3


def maximise(hmm: Hmm[Gaussians], sums: Array, visits: Array, variance_floor: float) -> Hmm[Gaussians]:
    """One M-step.

    `sums` is (states, components, 2 dim + 1), the weighted `gaussian.moments`; `visits` is (states,),
    how often each state was entered. Diagonal Gaussians are independent in every dimension, so all of
    them go through pomegranate as one long `Normal`: a call per state would cost more than the E-step.
    """
    old = hmm.emissions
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

    stays = np.maximum(counts.sum(axis=1) - visits, 0)
    stay = _probabilities(np.column_stack([stays, visits]) + PRIOR_FRAMES)[:, 0]
    return Hmm(replace(hmm.chains, stay=stay), Gaussians(_probabilities(counts), means, variances))


def dense_hmm(hmm: Hmm[Gaussians], word: str) -> Any:
    """A word's chain, with its silences, as a `pomegranate.hmm.DenseHMM` in double precision."""
    from pomegranate.gmm import GeneralMixtureModel  # these take seconds to import, and training needs neither
    from pomegranate.hmm import DenseHMM

    _, chain, emissions = hmm.isolate(word)
    states = []
    for weights, means, variances in zip(emissions.weights, emissions.means, emissions.variances, strict=True):
        normals = [Normal(_flat(m), _flat(v), covariance_type="diag") for m, v in zip(means, variances, strict=True)]
        states.append(GeneralMixtureModel(normals, priors=_flat(weights)) if len(normals) > 1 else normals[0])
    edges = np.diag(np.exp(chain.stay)) + np.diag(np.exp(chain.enter[1:]), k=1)
    starts, ends = _flat(np.exp(chain.start)), _flat(np.exp(chain.end))
    return DenseHMM(states, edges=torch.tensor(edges), starts=starts, ends=ends).double()


def _probabilities(counts: Array) -> Array:
    """Each row of counts as a distribution."""
    counts = np.maximum(counts, PROBABILITY_FLOOR * counts.sum(axis=1, keepdims=True))
    categorical = Categorical(torch.full(counts.shape, 1 / counts.shape[1], dtype=torch.float64))
    categorical._xw_sum = torch.tensor(counts)
    categorical._w_sum = categorical._xw_sum.sum(dim=1)
    categorical.from_summaries()
    return categorical.probs.numpy(force=True)


def _flat(values: Array) -> torch.Tensor:
    return torch.tensor(values.reshape(-1), dtype=torch.float64)
