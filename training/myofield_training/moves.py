"""The steps of which the motion network is made.

A stage predicts a step's amounts from what `reads` takes of a point. In all but the free step that
is something the step leaves alone, and the step is monotonic in the rest. So no code can fold the
wall, and the step is undone exactly, at the cost of one pass. Points are (B, P, 3) in ED-space.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

RADIAL_KNEE, RADIAL_SOFTNESS = 0.3, 0.5
"""Where the cavity gives way to the wall before any training; and, as a share, how gradually."""
AXIAL_KNEE, AXIAL_SOFTNESS = -0.75, 0.15
"""The same for the height of the cavity's apex."""
MOST_RADIAL_LOG_STRETCH, MOST_AXIAL_LOG_STRETCH = 2.8, 1.5


class Move(NamedTuple):
    inputs: int
    outputs: int
    reads: Callable[[Tensor], Tensor]
    """Points to (B, P, inputs)."""
    apply: Callable[[Tensor, Tensor], Tensor]
    """Points and amounts (B, P, outputs) to points nearer their ED position."""
    undo: Callable[[Tensor, Tensor], Tensor] | None


def _split(points: Tensor) -> tuple[Tensor, Tensor]:
    across, z = points.split([2, 1], dim=-1)
    return across, z


def _radius(across: Tensor) -> Tensor:
    x, y = across.split(1, dim=-1)
    return (x * x + y * y + 1e-12).sqrt()


def _factors(amounts: Tensor, most_log: float) -> tuple[Tensor, ...]:
    return (most_log * (amounts / most_log).tanh()).exp().split(1, dim=-1)


def _secant(
    u: Tensor, v: Tensor | float, below: Tensor, above: Tensor, softness_squared: Tensor | float
) -> Tensor:
    """The mean slope from u to v of a hyperbola whose slope goes from `below` to `above` at 0.

    Its inverse is another: the slopes are inverted, and `softness_squared` is multiplied by both.
    """
    side = (u + v) / ((u * u + softness_squared) ** 0.5 + (v * v + softness_squared) ** 0.5)
    return 0.5 * (above + below + side * (above - below))


def _hyperbola(u: float, below: Tensor, above: Tensor, softness: float) -> Tensor:
    return 0.5 * ((above + below) * u + (above - below) * (u * u + softness**2) ** 0.5)


def _turned(across: Tensor, angle: Tensor) -> Tensor:
    (x, y), cos, sin = across.split(1, dim=-1), angle.cos(), angle.sin()
    return torch.cat([cos * x - sin * y, sin * x + cos * y], dim=-1)


def _slide(points: Tensor, amounts: Tensor) -> Tensor:
    """Shift each level's cavity onto the axis, and untwist it."""
    (across, z), (shift, angle) = _split(points), _split(amounts)
    return torch.cat([_turned(across + shift, angle), z], dim=-1)


def _undo_slide(points: Tensor, amounts: Tensor) -> Tensor:
    (across, z), (shift, angle) = _split(points), _split(amounts)
    return torch.cat([_turned(across, -angle) - shift, z], dim=-1)


def _ray(points: Tensor) -> Tensor:
    across, z = _split(points)
    return torch.cat([across / _radius(across), z], dim=-1)


def _widen(points: Tensor, amounts: Tensor) -> Tensor:
    """Along each ray from the axis, stretch the cavity by one factor and the wall by another."""
    across, z = _split(points)
    cavity, wall, knee = _factors(amounts, MOST_RADIAL_LOG_STRETCH)
    beyond = _radius(across) / (RADIAL_KNEE * knee) - 1
    return torch.cat([across * _secant(beyond, -1, cavity, wall, RADIAL_SOFTNESS**2), z], dim=-1)


def _undo_widen(points: Tensor, amounts: Tensor) -> Tensor:
    across, z = _split(points)
    cavity, wall, knee = _factors(amounts, MOST_RADIAL_LOG_STRETCH)
    axis = _hyperbola(-1, cavity, wall, RADIAL_SOFTNESS)
    beyond = _radius(across) / (RADIAL_KNEE * knee) + axis
    scale = _secant(beyond, axis, 1 / cavity, 1 / wall, RADIAL_SOFTNESS**2 * cavity * wall)
    return torch.cat([across * scale, z], dim=-1)


def _lift_amounts(amounts: Tensor) -> tuple[Tensor, ...]:
    stretches, knee, rise = amounts.split([2, 1, 1], dim=-1)
    return *_factors(stretches, MOST_AXIAL_LOG_STRETCH), AXIAL_KNEE + 0.3 * knee, rise


def _lift(points: Tensor, amounts: Tensor) -> Tensor:
    """Along each line parallel to the axis, stretch the apex by one factor, the rest by another."""
    (across, z), (apex, rest, knee, rise) = _split(points), _lift_amounts(amounts)
    beyond = z - knee
    z = knee + rise + beyond * _secant(beyond, 0, apex, rest, AXIAL_SOFTNESS**2)
    return torch.cat([across, z], dim=-1)


def _undo_lift(points: Tensor, amounts: Tensor) -> Tensor:
    (across, z), (apex, rest, knee, rise) = _split(points), _lift_amounts(amounts)
    beyond, start = z - knee - rise, _hyperbola(0, apex, rest, AXIAL_SOFTNESS)
    scale = _secant(beyond + start, start, 1 / apex, 1 / rest, AXIAL_SOFTNESS**2 * apex * rest)
    return torch.cat([across, knee + beyond * scale], dim=-1)


MOVES = {
    "slide": Move(1, 3, lambda points: _split(points)[1], _slide, _undo_slide),
    "widen": Move(3, 3, _ray, _widen, _undo_widen),
    "lift": Move(2, 4, lambda points: _split(points)[0], _lift, _undo_lift),
    # The paper's x + v.
    "free": Move(3, 3, lambda points: points, torch.add, None),
}
