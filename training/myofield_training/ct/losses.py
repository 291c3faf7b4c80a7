"""Ground-truth clouds, and the losses of Ye et al., section 2.2."""

import torch
from torch import Tensor
from torch.nn import functional

from myofield_training.ct.cloud_heads import POINTS


def true_clouds(walls: Tensor, count: int = POINTS) -> Tensor:
    """Fig. 3: a random choice (B, count, 3) of the vertices that Marching Cubes would give masks
    (B, X, Y, Z), in crop space. Those lie where an edge of the grid crosses one half."""
    batch, *shape = walls.shape
    here = functional.pad(walls - 0.5, (0, 1) * 3, value=-0.5)
    there = torch.stack([here[:, 1:, :-1, :-1], here[:, :-1, 1:, :-1], here[:, :-1, :-1, 1:]], 1)
    here, there = here[:, None, :-1, :-1, :-1].expand_as(there).flatten(1), there.flatten(1)
    # Counted through the whole batch: a GPU is slow to sum a few long rows.
    crossed = ((here < 0) != (there < 0)).flatten().cumsum(dim=0, dtype=torch.int32).view_as(here)
    crossed = crossed - crossed[:, :1]
    # One from each equal run of the crossings, which covers the wall more evenly than free draws.
    shares = (
        torch.arange(count, device=walls.device) + walls.new_empty(batch, count).uniform_()
    ) / count
    ranks = (shares * crossed[:, -1:]).int().minimum(crossed[:, -1:] - 1)
    edges = torch.searchsorted(crossed, ranks, right=True)
    here, there = here.gather(1, edges), there.gather(1, edges)
    part, coordinates = (here / (here - there + 1e-12)).clamp(0, 1), []
    axis, stride = edges // walls[0].numel(), walls[0].numel()
    for i, side in enumerate(shape):
        stride //= side
        coordinates.append((2 * (edges // stride % side + part * (axis == i)) + 1) / side - 1)
    return torch.stack(coordinates, dim=-1)


def nearest_distances(points: Tensor, others: Tensor) -> Tensor:
    """(B, N), from points (B, N, 3) to the nearest of others (B, M, 3)."""
    with torch.no_grad():
        halves = others.square().sum(dim=2)[:, None] / 2
        nearest = halves.baddbmm(points, others.mT, alpha=-1).min(dim=2)[1]
    offsets = points - others.gather(1, nearest[..., None].expand(-1, -1, 3))
    return (offsets.square().sum(dim=2) + 1e-8).sqrt()


def chamfer(found_mm: Tensor, true_mm: Tensor) -> Tensor:
    """Eq. 2, (B,): the sum of the two mean distances."""
    return nearest_distances(found_mm, true_mm).mean(1) + nearest_distances(true_mm, found_mm).mean(
        1
    )


def soft_dice(found: Tensor, true: Tensor) -> Tensor:
    """Eq. 3, over all axes of (B, masks, ...) but the first two."""
    found, true = found.flatten(2), true.flatten(2)
    return 1 - 2 * (found * true).sum(dim=2) / (found.square() + true.square()).sum(dim=2)
