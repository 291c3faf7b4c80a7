"""Muon (Jordan et al., 2024): momentum, made orthogonal before it is applied.

Torch's own takes only matrices, and works in bfloat16, which most processors emulate slowly.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
"""An odd polynomial that takes singular values towards 1."""


def _orthogonal(matrices: Tensor) -> Tensor:
    """Of a stack (N, rows, columns)."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    matrices, (a, b, c) = (
        matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12),
        NEWTON_SCHULZ,
    )
    for _ in range(4):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices


class Muon(torch.optim.Optimizer):
    """`precision` is that in which the momentum is made orthogonal."""

    def __init__(
        self,
        kernels: Iterable[Tensor],
        rate: float,
        weight_decay: float,
        precision: torch.dtype = torch.float32,
    ) -> None:
        self.precision = precision
        super().__init__(kernels, {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            alike: dict[torch.Size, list[Tensor]] = {}
            for kernel in group["params"]:
                alike.setdefault(kernel.shape, []).append(kernel)
            for kernels in alike.values():  # together, since a GPU waits on every launch
                ahead = torch.stack([self._look_ahead(own) for own in kernels])
                changes = _orthogonal(ahead.to(self.precision)).float()
                for kernel, change in zip(kernels, changes, strict=True):
                    change = change.reshape(kernel.shape).add(kernel, alpha=group["weight_decay"])
                    kernel.sub_(change, alpha=group["lr"])

    def _look_ahead(self, kernel: Tensor) -> Tensor:
        assert kernel.grad is not None
        gradient, state = kernel.grad.flatten(1).contiguous(), self.state[kernel]
        if "average" not in state:
            state["average"] = torch.zeros_like(gradient)
        return gradient.lerp(state["average"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
