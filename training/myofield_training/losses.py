"""The training losses of section 3.3 of Yuan et al., as means and not sums."""

import torch
from torch import Tensor
from torch.nn import functional

from myofield_training.sampling import Samples

HUBER_KNEE = 0.25
"""In ED-space units, about 10 mm: displacements beyond it are rare."""
LEAST_STRETCH = 0.25
"""Of the map back to ED: no tissue is ever drawn out to over four times its length."""
PROBE_LENGTH = 0.04
PROBES = PROBE_LENGTH * (torch.eye(4)[:, 1:] - 0.25)


def sdf_loss(fields: Tensor, samples: Samples) -> Tensor:
    """Eq. 4, over the fields (B, P, 3) whose distance is known."""
    return ((fields - samples.distances).abs() * samples.weights).sum() / samples.weights.sum()


def pointwise_loss(displacements: Tensor) -> Tensor:
    """Eq. 5: the Huber kernel of each displacement's (B, P, 3) length."""
    length = displacements.norm(dim=-1)
    return functional.huber_loss(length, torch.zeros_like(length), delta=HUBER_KNEE)


def pairwise_loss(points: Tensor, displacements: Tensor, tolerance: float) -> Tensor:
    """Eq. 6: distortion beyond `tolerance`. Points come in random order, so neighbours are pairs."""
    apart = (points - points.roll(1, dims=1)).norm(dim=-1).clamp(min=1e-3)
    differ = (displacements - displacements.roll(1, dims=1)).norm(dim=-1)
    return (differ / apart - tolerance).relu().mean()


def folding_loss(moved: Tensor) -> Tensor:
    """How far the motion's least stretch falls below `LEAST_STRETCH`.

    `moved` (B, P, 4, 3) are the ED positions of points offset by each row of `PROBES`.
    """
    columns = (moved[:, :, 1:] - moved[:, :, :1]) / PROBE_LENGTH
    cofactors = torch.linalg.cross(columns.roll(-1, dims=2), columns.roll(-2, dims=2))
    determinant = (columns[:, :, 0] * cofactors[:, :, 0]).sum(dim=-1)
    # The cofactors' norm is about the product of the two greater stretches.
    least = determinant / (cofactors.flatten(2).norm(dim=-1) + 1e-3)
    return (LEAST_STRETCH - least).relu().mean()


def code_loss(*codes: Tensor) -> Tensor:
    """The last term of Eq. 7."""
    return torch.stack([code.norm(dim=-1).mean() for code in codes]).sum()


def displacement_loss(moved: Tensor, truth: Tensor) -> Tensor:
    """The distance from predicted ED positions (B, P, 3) to known ones."""
    return (moved - truth).norm(dim=-1).mean()
