"""The training losses of section 3.3 of Yuan et al., as means and not sums."""

import torch
from torch import Tensor
from torch.nn import functional

from myofield_training.sampling import Samples

HUBER_KNEE = 0.25
"""In ED-space units, about 10 mm: displacements beyond it are rare."""


def sdf_loss(fields: Tensor, samples: Samples) -> Tensor:
    """Eq. 4, over the fields (B, P, 3) whose distance is known."""
    return ((fields - samples.distances).abs() * samples.weights).sum() / samples.weights.sum()


def pointwise_loss(displacements: Tensor) -> Tensor:
    """Eq. 5: the Huber kernel of each displacement's (B, P, 3) length."""
    length = displacements.norm(dim=-1)
    return functional.huber_loss(length, torch.zeros_like(length), delta=HUBER_KNEE)


def pairwise_loss(points: Tensor, displacements: Tensor, tolerance: float) -> Tensor:
    """Eq. 6: distortion beyond `tolerance`. Points are in random order; neighbours pair up."""
    apart = (points - points.roll(1, dims=1)).norm(dim=-1).clamp(min=1e-3)
    differ = (displacements - displacements.roll(1, dims=1)).norm(dim=-1)
    return (differ / apart - tolerance).relu().mean()


def code_loss(*codes: Tensor) -> Tensor:
    """The last term of Eq. 7."""
    return torch.stack([code.norm(dim=-1).mean() for code in codes]).sum()


def displacement_loss(moved: Tensor, truth: Tensor) -> Tensor:
    """The distance from predicted ED positions (B, P, 3) to known ones."""
    return (moved - truth).norm(dim=-1).mean()
