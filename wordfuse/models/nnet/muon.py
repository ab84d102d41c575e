"""The Muon optimiser, which reaches in a few minutes what Adam reaches in many.

torch's own takes no convolutions, and works in bfloat16, which most processors only emulate.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315), 5  # the polynomial's coefficients, and how often it is applied


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                velocity = self.state[weights].setdefault("velocity", torch.zeros_like(weights))
                velocity.lerp_(weights.grad, 1 - MOMENTUM)
                direction = orthogonalised(weights.grad.lerp(velocity, MOMENTUM).flatten(1))
                # Scaled to the size of Adam's steps, so that one learning rate serves both.
                size = 0.2 * max(direction.shape) ** 0.5
                weights.data.mul_(1 - group["lr"] * group["weight_decay"])
                weights.data.sub_(direction.reshape(weights.shape), alpha=group["lr"] * size)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with every singular value brought near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    (a, b, c), steps = NEWTON_SCHULZ
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(steps):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
