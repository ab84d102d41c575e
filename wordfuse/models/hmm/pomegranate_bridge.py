"""The bridge to pomegranate: its M-step updates our models, and each word loads as its `DenseHMM`.

The E-step is the compiled search's, because pomegranate's forward pass underflows on speech features.
"""

from typing import Any

import numpy as np
import torch
from pomegranate.distributions import Categorical, Normal

from wordfuse.arrays import Array
from wordfuse.models.emissions import Emissions
from wordfuse.models.hmm.hmm import Hmm

# Every count gets this much of the old model, so what no frame reached keeps its value and stays possible.
PRIOR_FRAMES = 1e-6
# Keeps a self-loop or a component usable after a training set that happened not to need it.
PROBABILITY_FLOOR = 1e-3


def fit_normals(means: Array, variances: Array, sums: Array, variance_floor: float) -> tuple[Array, Array]:
    """New means and variances, from the old ones and the sums of x, x² and 1.

    Diagonal Gaussians are independent in every dimension, so all of them go through pomegranate as one long
    `Normal`: a call per state would cost more than the E-step.
    """
    dim, counts = means.shape[2], sums[..., -1] + PRIOR_FRAMES
    normal = Normal(_flat(means), _flat(variances), covariance_type="diag")
    normal._w_sum = _flat(np.repeat(counts, dim))
    normal._xw_sum = _flat(sums[..., :dim] + PRIOR_FRAMES * means)
    normal._xxw_sum = _flat(sums[..., dim:-1] + PRIOR_FRAMES * (variances + means**2))
    # pomegranate ignores its own `min_cov`, and refuses a variance that rounding made negative.
    floor = normal._xw_sum**2 / normal._w_sum + variance_floor * normal._w_sum
    normal._xxw_sum = torch.maximum(normal._xxw_sum, floor)
    normal.from_summaries()
    return normal.means.numpy(force=True).reshape(means.shape), normal.covs.numpy(force=True).reshape(means.shape)


def mixture(weights: Array, means: Array, variances: Array) -> Any:
    from pomegranate.gmm import GeneralMixtureModel  # it takes seconds to import, and training does without it

    parts = [Normal(_flat(m), _flat(v), covariance_type="diag") for m, v in zip(means, variances, strict=True)]
    return GeneralMixtureModel(parts, priors=_flat(weights)) if len(parts) > 1 else parts[0]


def dense_hmm(hmm: Hmm[Emissions], word: str) -> Any:
    """A word's chain, with its silences, as a `pomegranate.hmm.DenseHMM` in double precision."""
    from pomegranate.hmm import DenseHMM  # as slow to import

    chain = hmm.chain(word)
    states = [hmm.emissions.pomegranate_state(state) for state in chain.state]
    edges = np.diag(np.exp(chain.stay)) + np.diag(np.exp(chain.enter[1:]), k=1)
    starts, ends = _flat(np.exp(chain.start)), _flat(np.exp(chain.end))
    return DenseHMM(states, edges=torch.tensor(edges), starts=starts, ends=ends).double()


def probabilities(counts: Array, floor: float = PROBABILITY_FLOOR) -> Array:
    """Each row of counts as a distribution."""
    counts = np.maximum(counts, floor * counts.sum(axis=1, keepdims=True))
    rows = Categorical(torch.full(counts.shape, 1 / counts.shape[1], dtype=torch.float64))
    rows._xw_sum = torch.tensor(counts)
    rows._w_sum = rows._xw_sum.sum(dim=1)
    rows.from_summaries()
    return rows.probs.numpy(force=True)


def _flat(values: Array) -> torch.Tensor:
    return torch.tensor(values.reshape(-1), dtype=torch.float64)
