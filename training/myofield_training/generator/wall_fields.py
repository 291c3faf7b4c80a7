"""A generated wall's signed distances on a grid, from which images are painted."""

import numpy as np
import torch
from torch import Tensor

from myofield.arrays import Array
from myofield.geometry.ed_space import ENDO, EPI

SHAPE = (40, 40, 48)
MARGIN_MM = 16
"""More than the thickest fat that is painted on the wall."""
DEEPEST_NOTCH = 0.25
"""Of the rim where the aorta leaves it, in the rim's radii."""


def cube(shape: tuple[int, ...], device: torch.device | None = None) -> Tensor:
    """(X, Y, Z, 3), the centres of voxels that fill the cube from -1 to 1."""
    axes = [(torch.arange(count, device=device) * 2 + 1) / count - 1 for count in shape]
    return torch.stack(torch.meshgrid(*axes, indexing="ij"), dim=-1)


def bounds(wall_mm: Array) -> tuple[Array, Array]:
    """The centre and the half sides of the grid."""
    low, high = wall_mm.min(axis=(0, 1, 2)), wall_mm.max(axis=(0, 1, 2))
    return (low + high) / 2, (high - low) / 2 + MARGIN_MM


def _to_surface(points: Tensor, surface: Array) -> Tensor:
    """From points (N, 3) to the tangent plane at the nearest of a surface's grid."""
    round_it = np.roll(surface, -1, axis=1) - np.roll(surface, 1, axis=1)
    outward = np.cross(round_it, np.gradient(surface, axis=0))
    outward /= np.linalg.norm(outward, axis=-1, keepdims=True)
    nodes, normals = (points.new_tensor(a.reshape(-1, 3)) for a in (surface, outward))
    halves = nodes.square().sum(dim=1) / 2
    # In pieces that stay in a processor's cache.
    pieces = points.split(len(points) if points.is_cuda else 512)
    nearest = torch.cat([halves.addmm(some, nodes.T, alpha=-1).min(dim=1)[1] for some in pieces])
    return torch.linalg.vecdot(points - nodes[nearest], normals[nearest])


def _above_base(points: Tensor, rim: Array, notch_mm: Array, notch: float) -> Tensor:
    """The height over a smooth surface through the rim (N, 3), lowered round `notch_mm`."""
    centre = rim.mean(axis=0)
    radius = np.linalg.norm(rim - centre, axis=1).mean()

    def waves(at: Tensor) -> Tensor:
        position = torch.view_as_complex((at - at.new_tensor(centre))[:, :2] / radius)
        position = position / (position.abs() / 1.2).clamp(min=1)
        powers = torch.view_as_real(torch.stack([position, position**2, position**3], dim=1))
        return torch.cat([powers.flatten(1), torch.ones_like(at[:, :1])], dim=1)

    weights = np.linalg.lstsq(waves(torch.from_numpy(rim)).numpy(), rim[:, 2], rcond=1e-3)[0]
    apart = (points - points.new_tensor(notch_mm))[:, :2].square().sum(dim=1) / radius**2
    return (
        points[:, 2]
        - waves(points) @ points.new_tensor(weights)
        + notch * radius * (-2 * apart).exp()
    )


def wall_fields(wall_mm: Array, notch_mm: Array, notch: float, device: torch.device) -> Tensor:
    """(3, *SHAPE) within `bounds`: ENDO, EPI and BASE, in mm."""
    grid = cube(SHAPE, device).reshape(-1, 3)
    centre, half = (grid.new_tensor(a) for a in bounds(wall_mm))
    points = centre + grid * half
    fields = [_to_surface(points, wall_mm[surface]) for surface in (ENDO, EPI)]
    fields.append(_above_base(points, wall_mm[:, -1].reshape(-1, 3), notch_mm, notch))
    return torch.stack(fields).reshape(3, *SHAPE)
