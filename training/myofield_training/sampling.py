"""Training points round walls, with their signed distances."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from myofield.geometry.ed_space import BASE, ENDO, EPI
from myofield_training.walls import COLUMNS, ROWS

NEAR = 0.02
"""In ED-space units, about 1 mm: the spread of the samples that fix the surface."""
FAR = 0.25
"""The spread of the samples that give the fields the right sign and slope elsewhere."""


class Samples(NamedTuple):
    """Each is (B, P, 3). A weight of zero marks a field whose distance is not known there."""

    points: Tensor
    distances: Tensor
    weights: Tensor


def _harmonics(points: Tensor) -> Tensor:
    x, y = points[..., 0], points[..., 1]
    even, odd = x * x - y * y, 2 * x * y
    terms = [torch.ones_like(x), x, y, even, odd, x * even - y * odd, x * odd + y * even]
    return torch.stack(terms, dim=-1)


def _height_above_base(walls: Tensor, points: Tensor) -> Tensor:
    """(B, P): the base is the soap film through both rims."""
    rims = walls[:, :, -1].flatten(1, 2)
    design = _harmonics(rims)
    film = torch.linalg.solve(design.mT @ design + 1e-4 * torch.eye(7), design.mT @ rims[..., 2:])
    flat = points[..., :2]
    flat = flat / flat.norm(dim=-1, keepdim=True).clamp(min=1)
    return points[..., 2] - (_harmonics(flat) @ film)[..., 0]


def _random_nodes(batch: int, count: int) -> tuple[Tensor, Tensor, Tensor]:
    # The rim is drawn twice as often as another row: it alone places the base.
    row = torch.randint(ROWS + 1, (batch, count)).clamp(max=ROWS - 1)
    return torch.arange(batch)[:, None], row, torch.randint(COLUMNS, (batch, count))


def surface_samples(walls: Tensor, count: int, *, far_share: float) -> Samples:
    """Points at known distances along the normals of walls (B, 2, ROWS, COLUMNS, 3)."""
    item, row, column = _random_nodes(len(walls), count)
    surface = torch.randint(2, row.shape)

    def node(rows: int = 0, columns: int = 0) -> Tensor:
        return walls[item, surface, (row + rows).clamp(0, ROWS - 1), (column + columns) % COLUMNS]

    foot = node()
    normal = torch.linalg.cross(node(0, 1) - node(0, -1), node(1) - node(-1))
    normal = functional.normalize(normal, dim=-1)
    far = torch.rand(row.shape) < far_share
    distance = torch.randn(row.shape) * torch.where(far, FAR, NEAR)
    # Inwards, a normal gives the distance only until it meets the axis.
    reach = (foot - walls.mean(dim=3)[item, surface, row]).norm(dim=-1)
    distance = torch.where(distance < -0.8 * reach, -distance, distance)
    # Both surfaces run on past the rim, so that the base alone ends the wall.
    beyond = (row == ROWS - 1) * far * torch.randn(row.shape).abs() * FAR
    onward = functional.normalize(foot - node(-2), dim=-1) + torch.tensor([0.0, 0, 1])
    onward = onward - normal * (onward * normal).sum(dim=-1, keepdim=True)
    points = foot + distance[..., None] * normal + beyond[..., None] * onward / 2

    height = _height_above_base(walls, points)
    own = 1 / (1 + (distance.abs() + beyond) / (2 * NEAR))
    weights = torch.empty_like(points)
    weights[..., ENDO], weights[..., EPI] = own * (surface == ENDO), own * (surface == EPI)
    weights[..., BASE] = 0.5 / (1 + (height / 0.1) ** 2) + 0.01 * far_share
    return Samples(points, torch.stack([distance, distance, height], dim=-1), weights)


def tissue_samples(walls: Tensor, ed_walls: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Points (B, P, 3) of tracked walls, and where they were at ED.

    Some lie in the cavity or just outside the wall, where motion is continued without folding.
    """
    item, row, column = _random_nodes(len(walls), count)
    depth = torch.rand(*row.shape, 1) * 1.8 - 0.5

    def place(grid: Tensor) -> Tensor:
        endo, epi = grid[item, ENDO, row, column], grid[item, EPI, row, column]
        centre = grid[:, ENDO].mean(dim=2)[item, row]
        return endo + torch.where(depth < 0, 2 * (endo - centre), epi - endo) * depth

    return place(walls), place(ed_walls)
