"""The measures of Ye et al., section 3, for one crop."""

import torch
from torch import Tensor

from myofield_training.ct.losses import chamfer, nearest_distances, true_clouds

SURFACE_POINTS = 32768
"""About every vertex of a wall's Marching Cubes mesh."""
PIECE = 4096


def _distances(points_mm: Tensor, others_mm: Tensor) -> Tensor:
    return torch.cat([nearest_distances(some, others_mm) for some in points_mm.split(PIECE, 1)], 1)


def scores(
    true_wall: Tensor, half_sides_mm: Tensor, *, wall: Tensor | None, cloud: Tensor | None
) -> dict[str, float]:
    """Of a found `wall` (X, Y, Z), in shares, and a found `cloud` (N, 3), in crop space.

    Distances are to the true surface's vertices, so they overstate those to the surface itself.
    """

    def surface_mm(shares: Tensor, count: int) -> Tensor:
        return true_clouds(shares[None], count) * half_sides_mm

    dense = min(SURFACE_POINTS, true_wall.numel() // 4)
    true_mm, found = surface_mm(true_wall, dense), {}
    if wall is not None:
        a, b, found_mm = wall > 0.5, true_wall > 0.5, surface_mm(wall, dense)
        found["Dice"] = 2 * (a & b).sum() / (a.sum() + b.sum())
        found["Hausdorff, mm"] = (
            _distances(found_mm, true_mm).max().maximum(_distances(true_mm, found_mm).max())
        )
    if cloud is not None:
        cloud_mm, sample_mm = cloud[None] * half_sides_mm, surface_mm(true_wall, len(cloud))
        found["cloud to surface, mm"] = _distances(cloud_mm, true_mm).mean()
        found["Chamfer, mm"] = chamfer(cloud_mm, sample_mm)
        found["Chamfer's floor, mm"] = chamfer(surface_mm(true_wall, len(cloud)), sample_mm)
    return {name: float(value) for name, value in found.items()}
