"""What a scanner does to a chest: streaks, blur, noise and a limited field of view."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from myofield.bundle.ct_space import AIR_HU
from myofield_training.generator.painting import between, sometimes

STREAKS = 192
"""Round a source of metal or of undiluted contrast."""
FWHM_PER_SIGMA = 2.355


def _streaks(points_mm: Tensor) -> Tensor:
    """Rays within the axial planes, from a source near the heart."""
    x, y, z = (points_mm - 35 * torch.randn_like(points_mm[:, :1, :1, :1])).unbind(-1)
    rays = torch.randn(len(x), 1, 16, STREAKS, device=x.device)
    at = torch.stack([torch.atan2(y, x) / math.pi * between(x, 0.2, 1), z / 80], dim=-1)
    pattern = functional.grid_sample(rays, at.flatten(1, 2), align_corners=False).reshape(x.shape)
    return pattern * sometimes(x, 0.35) * between(x, 0, 200) / (1 + torch.hypot(x, y) / 15)


def _squared_frequencies(image: Tensor, steps_mm: Tensor) -> Tensor:
    """(3, B, X, Y, Z'), along the patient's axes, in cycles per mm."""
    axes = [torch.fft.fftfreq(count, device=image.device) for count in image.shape[1:3]]
    axes.append(torch.fft.rfftfreq(image.shape[3], device=image.device))
    per_voxel = torch.stack(torch.meshgrid(*axes, indexing="ij"))
    return torch.einsum("bpv,vxyz->pbxyz", torch.linalg.inv_ex(steps_mm)[0], per_voxel) ** 2


def acquired(image: Tensor, points_mm: Tensor, steps_mm: Tensor, contrast: Tensor) -> Tensor:
    """A painted batch as it would be scanned. Faint contrast is never drowned in noise."""
    x, y, z = _squared_frequencies(image, steps_mm)
    in_plane_mm = 0.2 + 1.1 * between(image, 0, 1) ** 2
    slices_mm = (0.5 + 4.5 * between(image, 0, 1) ** 3) / FWHM_PER_SIGMA
    sharp = (-2 * math.pi**2 * (in_plane_mm**2 * (x + y) + slices_mm**2 * z)).exp()
    # A beating heart smears, and the noise does not.
    a, b, c = (sometimes(image, 0.2) * between(image, 0, 2.5) * own for own in (x, y, z))
    smear = a + b + c
    signal = torch.fft.rfftn(image + _streaks(points_mm), dim=(1, 2, 3)) * torch.exp(
        -2 * math.pi**2 * smear
    )
    noise_hu = (4 + 60 * between(image, 0, 1) ** 2).minimum(12 + contrast / 5)
    noise_hu = noise_hu / sharp.square().mean((1, 2, 3), keepdim=True).sqrt().clamp(min=0.3)
    noise = torch.fft.rfftn(torch.randn_like(image) * noise_hu, dim=(1, 2, 3))
    image = torch.fft.irfftn((signal + noise) * sharp, image.shape[1:], dim=(1, 2, 3))
    return (image + between(image, -15, 15)).clamp_(AIR_HU, 3071)


def cut_to_view(image: Tensor, points_mm: Tensor, reach_mm: Tensor) -> Tensor:
    """Half the scans cover little more than the heart, which reaches this far from the origin."""
    x, y, z = points_mm.unbind(-1)
    top, bottom = (reach_mm * between(z, 0.55, 2.5) + 1e3 * sometimes(z, 0.5) for _ in range(2))
    x, y = x + between(z, 0, 40), y - between(z, 0, 25)
    radius = reach_mm + between(z, 35, 110) + 1e3 * sometimes(z, 0.5)
    return image.masked_fill((z > top) | (z < -bottom) | (torch.hypot(x, y) > radius), AIR_HU)
