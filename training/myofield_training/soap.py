"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of the gradients' covariance.

Coordinate networks are badly conditioned, and plain Adam learns their fine detail very slowly.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

MOMENTUM, MEMORY = 0.95, 0.99
REFRESH_EVERY = 25
LARGEST_SIDE = 200
"""A longer side of a weight matrix is left unrotated: it would cost more than the step itself."""


def _rotate(matrix: Tensor, state: dict[str, Any], *, back: bool = False) -> Tensor:
    if "basis0" in state:
        matrix = (state["basis0"] if back else state["basis0"].T) @ matrix
    if "basis1" in state:
        matrix = matrix @ (state["basis1"].T if back else state["basis1"])
    return matrix


def _track_basis(gradient: Tensor, state: dict[str, Any], side: int) -> None:
    rows = gradient.T if side else gradient
    covariance = state.setdefault(f"covariance{side}", rows.new_zeros(len(rows), len(rows)))
    covariance.addmm_(rows, rows.T, beta=MEMORY, alpha=1 - MEMORY)
    if state["step"] % REFRESH_EVERY != 1:
        return
    basis = torch.linalg.eigh(covariance.double())[1].float().contiguous()
    # The second moments follow their directions into the new basis.
    overlap = (basis.T @ state.get(f"basis{side}", basis)).square()
    state["second"] = state["second"] @ overlap.T if side else overlap @ state["second"]
    state[f"basis{side}"] = basis


class Soap(torch.optim.Optimizer):
    """Vectors get plain Adam."""

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is not None and parameter.numel():
                    parameter.sub_(self._direction(parameter, parameter.grad), alpha=group["lr"])

    def _direction(self, parameter: Tensor, gradient: Tensor) -> Tensor:
        state = self.state[parameter]
        if not state:
            state.update(
                step=0, first=torch.zeros_like(gradient), second=torch.zeros_like(gradient)
            )
        state["step"] += 1
        for side, length in enumerate(gradient.shape):
            if gradient.ndim == 2 and length <= LARGEST_SIDE:
                _track_basis(gradient, state, side)
        state["first"].lerp_(gradient, 1 - MOMENTUM)
        state["second"].lerp_(_rotate(gradient, state).square(), 1 - MEMORY)
        first = _rotate(state["first"], state) / (1 - MOMENTUM ** state["step"])
        spread = (state["second"] / (1 - MEMORY ** state["step"])).sqrt()
        return _rotate(first / (spread + 1e-10), state, back=True)
