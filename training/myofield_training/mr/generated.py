"""Labelled cine MR slices of generated hearts."""

import numpy as np
import torch
from torch import Tensor

from myofield.bundle.crop_space import ATRIUM, BACKGROUND, CAVITY, PIXEL_MM, WALL
from myofield_training.generator.painting import between
from myofield_training.generator.scenes import Scenes, table
from myofield_training.mr.acquisition import acquired
from myofield_training.mr.hearts import random_heart
from myofield_training.mr.painting import MrPainter, Structures
from myofield_training.mr.planes import long_axis_plane, short_axis_plane

SIDE = 144
"""Pixels of a slice, which leaves a crop room to turn."""
SHORT_AXIS, LONG_AXIS, ELSEWHERE = 10, 5, 1
"""Slices of each heart. The last lie away from it, as crops do that search for the heart."""
THICKNESS_MM = (5, 10)
LEAST_RING, LEAST_RING_GAIN = 0.52, 0.45
"""Experts outline a basal short-axis slice if wall surrounds this share of the blood, and more by
the second times the ejected share: in systole they leave out a slice through the outflow tract."""


def _labels(structures: Structures, short_axis: Tensor, ejected: float) -> Tensor:
    """(B, X, Y), as experts draw: a basal short-axis slice is all ventricle, or not at all."""
    *shares, ring, lumen = (own.mean(dim=3) for own in structures)
    labels = torch.stack([1 - torch.stack(shares).sum(dim=0), *shares], dim=1).argmax(dim=1)
    wall = structures.wall.mean(dim=3)
    edge = ring * lumen
    cut = short_axis & ((edge * wall).sum((1, 2)) < 0.95 * (edge * ring).sum((1, 2)))
    drawn = (
        (edge * wall).sum((1, 2))
        > (LEAST_RING + LEAST_RING_GAIN * ejected) * (edge * ring).sum((1, 2))
    )[:, None, None]
    ventricle = labels.masked_fill((wall > 0.3) & (ring > 0.4), WALL).masked_fill(
        lumen > 0.5, CAVITY
    )
    ventricle[(labels == CAVITY) & (lumen + ring < 0.5)] = BACKGROUND
    above = labels.masked_fill(labels == WALL, BACKGROUND).masked_fill(labels == CAVITY, ATRIUM)
    return torch.where(cut[:, None, None], torch.where(drawn, ventricle, above), labels)


def scanned(
    scenes: Scenes, plane: Tensor, thickness_mm: float, ejected: float
) -> tuple[Tensor, Structures]:
    """One image (1, SIDE, SIDE) of the first scene, on a plane (4, 3) as `planes` gives them."""
    steps = (torch.arange(SIDE, device=plane.device) - (SIDE - 1) / 2) * PIXEL_MM
    through = steps.new_tensor([-1, 0, 1]) * thickness_mm / 3
    grid = torch.cartesian_prod(steps, steps, through).view(1, SIDE, SIDE, 3, 3)
    points_mm = grid @ plane[:3] + plane[3]
    edge_mm = between(points_mm[..., 0], 1.35, 2)
    painter = scenes.painter(MrPainter, torch.zeros(1, dtype=torch.long), points_mm, edge_mm)
    signal, structures = painter.chest(torch.full_like(edge_mm, ejected))
    return acquired(signal, points_mm), structures


def generated_slices(seed: int, index: int, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Draw one heart, and scan it in short and long axis, each slice with a contrast of its own.

    Returns:
        The images (N, SIDE, SIDE), in which blood is about 1; their labels; and which of them
        (N,) are long-axis views, with the apex at the top.
    """
    rng = np.random.default_rng([seed, index])
    torch.manual_seed(int(rng.integers(2**62)))
    heart, ejected = random_heart(rng)
    scenes = Scenes([heart], device)
    plans = [short_axis_plane] * (SHORT_AXIS + ELSEWHERE) + [long_axis_plane] * LONG_AXIS
    planes = table([plan(rng, scenes.chests[0], heart[1]) for plan in plans], device)
    planes[:ELSEWHERE, 3] += table(rng.normal(0, 80, (ELSEWHERE, 3)), device)
    long_axis = torch.arange(len(plans), device=device) >= len(plans) - LONG_AXIS
    images, labels = [], []
    for plane, upright in zip(planes, long_axis[:, None], strict=True):  # each fits in the cache
        image, structures = scanned(scenes, plane, rng.uniform(*THICKNESS_MM), ejected)
        images.append(image)
        labels.append(_labels(structures, ~upright, ejected))
    return torch.cat(images), torch.cat(labels), long_axis
