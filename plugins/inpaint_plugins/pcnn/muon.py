"""Muon (Jordan et al. 2024): momentum whose update is orthogonalised, layer by layer.

torch's own takes matrices only, and works in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
                velocity.lerp_(weight.grad, 1 - MOMENTUM)
                update = _orthogonalise(weight.grad.lerp(velocity, MOMENTUM).flatten(1))
                # This factor gives the step the size that Adam's has at the same rate.
                size = 0.2 * max(update.shape) ** 0.5
                weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * size)


def _orthogonalise(x: Tensor) -> Tensor:
    if len(x) > x.shape[1]:
        return _orthogonalise(x.T).T
    a, b, c = NEWTON_SCHULZ
    x = x / (x.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
