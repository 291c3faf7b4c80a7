"""What an MR scanner does to a painted chest: banding, a thick slice, blur, ghosts and noise."""

import math

import torch
from torch import Tensor

from myofield.bundle.crop_space import PIXEL_MM
from myofield_training.generator.painting import between, sometimes, textures


def _banding(points_mm: Tensor) -> Tensor:
    """The gain of balanced gradient echo, which has dark bands where the field is off.

    They lie closer together at 3 T than at 1.5 T.
    """
    like = points_mm[..., 0]
    turns = textures(points_mm[..., :1, :], 70)[0] * between(like, 0.15, 0.5)
    dip = (-((torch.cos(math.pi * turns) / between(like, 0.08, 0.3)) ** 2)).exp()
    return 1 - sometimes(like, 0.2) * between(like, 0.3, 0.95) * dip


def acquired(signal: Tensor, points_mm: Tensor) -> Tensor:
    """Magnitude images (B, X, Y), of a signed signal (B, X, Y, Z) through each slice."""
    image = (signal * _banding(points_mm)).mean(dim=3, keepdim=True)
    down, across = (torch.fft.fftfreq(n, PIXEL_MM, device=image.device) for n in image.shape[1:3])
    frequency = torch.complex(*torch.meshgrid(down, across, indexing="ij"))[..., None]
    frequency = frequency * torch.exp(1j * between(image, 0, math.pi))
    readout_mm = between(image, 1.1, 2.0)
    phase_mm = readout_mm * between(image, 1, 1.6)
    # K-space ends abruptly, which rings at edges.
    edge = torch.maximum(readout_mm * frequency.real.abs(), phase_mm * frequency.imag.abs())
    window = torch.sigmoid((0.5 - edge) * between(image, 10, 50))
    ghost = sometimes(image, 0.2) * between(image, 0, 0.12)
    window = window * (1 + ghost * torch.exp(2j * math.pi * frequency.imag * between(image, 8, 60)))
    noise = torch.randn_like(image, dtype=torch.cfloat) * (0.01 + 0.09 * between(image, 0, 1) ** 2)
    spectrum = torch.fft.fft2(image + noise, dim=(1, 2)) * window
    return torch.fft.ifft2(spectrum, dim=(1, 2)).abs()[..., 0]
