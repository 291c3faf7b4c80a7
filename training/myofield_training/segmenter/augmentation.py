"""Random crops of labelled slices, as other scanners, protocols and patients might give them."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from myofield.bundle.crop_space import CAVITY, CLASSES, PIXEL_MM, SIDE, standardised
from myofield_training.segmenter.slices import Slices

OFF_CENTRE_SHARE = 0.14
"""Of crops that lie anywhere in the chest, as those do with which the heart is searched for."""


def _uniform(count: int, low: float, high: float) -> Tensor:
    return torch.empty(count, 1, 1, 1).uniform_(low, high)


def _sometimes(count: int, share: float) -> Tensor:
    return torch.rand(count, 1, 1, 1) < share


def _smooth(count: int, channels: int, knots: int) -> Tensor:
    """A random field (count, channels, SIDE, SIDE) of about unit size."""
    return functional.interpolate(torch.randn(count, channels, knots, knots), SIDE, mode="bilinear")


def _positions_mm(count: int) -> Tensor:
    """(count, SIDE, SIDE, 2): where each pixel is read, from the ventricle's axis."""
    steps = (torch.arange(SIDE) - (SIDE - 1) / 2) * PIXEL_MM
    across = steps * torch.where(_sometimes(count, 0.5), -1, 1) * _uniform(count, -0.1, 0.1).exp()
    grid = torch.complex(*torch.broadcast_tensors(across, steps[:, None]))
    grid = grid + 1.3 * torch.complex(*_smooth(count, 2, 7).split(1, dim=1))
    grid = grid * torch.polar(_uniform(count, -0.2, 0.27).exp(), _uniform(count, 0, 2 * math.pi))
    spread_mm = torch.where(_sometimes(count, OFF_CENTRE_SHARE), 85.0, 9.0)
    return torch.view_as_real(grid + spread_mm * torch.randn(count, 1, 1, 1, dtype=grid.dtype))[
        :, 0
    ]


def _restyled(images: Tensor, cavity: Tensor) -> Tensor:
    """Images (N, 1, SIDE, SIDE) from 0 to 1, with another contrast, coil, sharpness and noise."""
    count = len(images)
    flow = _sometimes(count, 0.3) * (0.13 * _smooth(count, 1, 9) + _uniform(count, -0.3, 0.1))
    images = images * (0.2 * _uniform(count, 0, 1.5) * _smooth(count, 1, 3) + flow * cavity).exp()
    images = images / images.amax(dim=(2, 3), keepdim=True).clamp(min=1e-3)
    images = (images / _uniform(count, 0.55, 1.5).clamp(max=1)).clamp(1e-4, 1)
    images = images ** _uniform(count, -0.45, 0.4).exp()
    noise = _sometimes(count, 0.4) * _uniform(count, 0, 0.25) * images.std(dim=(2, 3), keepdim=True)
    images = images + noise * torch.randn_like(images)
    blurred = functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False)
    return images.lerp(blurred, _sometimes(count, 0.5) * _uniform(count, -1.0, 1.0))


def random_crops(slices: Slices, count: int) -> tuple[Tensor, Tensor]:
    """Standardised crops (N, SIDE, SIDE), and each class's share (N, classes, SIDE, SIDE)."""
    items = torch.multinomial(slices.odds, count, replacement=True)
    drawn = slices.labels[items, None] == torch.tensor(CLASSES[1:])[:, None, None]
    layers = torch.cat([slices.images[items, None] / 255, drawn], dim=1)
    grid = _positions_mm(count) / slices.half_width_mm[items, None, None].flip(-1)
    images, shares = functional.grid_sample(layers, grid, align_corners=False).split([1, 3], dim=1)
    shares = torch.cat([1 - shares.sum(dim=1, keepdim=True), shares], dim=1)
    return standardised(_restyled(images, shares[:, CAVITY, None])[:, 0]), shares
