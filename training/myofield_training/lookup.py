"""Map points between frames, and read volumes at them."""

from torch import Tensor
from torch.nn import functional


def mapped(points: Tensor, matrices: Tensor) -> Tensor:
    """Points (B, ..., 3) through matrices (B, 4, 3)."""
    flat = points.flatten(1, -2)
    return matrices[:, 3:].baddbmm(flat, matrices[:, :3]).reshape(points.shape)


def looked_up(volumes: Tensor, points: Tensor, padding: str = "border") -> Tensor:
    """Volumes (B, C, I, J, K) at points (B, X, Y, Z, 3), which run from -1 to 1 across them."""
    return functional.grid_sample(
        volumes, points.flip(-1), padding_mode=padding, align_corners=False
    )
