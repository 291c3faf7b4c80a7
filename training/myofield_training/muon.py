"""Muon (Jordan et al., 2024): momentum, made orthogonal before it is applied.

Torch's own takes only matrices, and works in bfloat16, which most processors emulate slowly.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
"""An odd polynomial that takes singular values towards 1."""


def _orthogonal(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix, (a, b, c) = matrix / (matrix.norm() + 1e-12), NEWTON_SCHULZ
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, b * gram + c * gram @ gram, matrix, beta=a)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[Tensor], rate: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                gradient = kernel.grad.flatten(1).contiguous()
                average = self.state[kernel].setdefault("average", torch.zeros_like(gradient))
                average.lerp_(gradient, 1 - MOMENTUM)
                change = _orthogonal(gradient.lerp(average, MOMENTUM)).reshape(kernel.shape)
                kernel.sub_(change + group["weight_decay"] * kernel, alpha=group["lr"])
