"""The form in which every source of labelled images is held for training."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from myofield.arrays import Array
from myofield.bundle.crop_space import BACKGROUND, CLASSES

UNLABELLED = 255
"""The label of a pixel that teaches nothing."""
WIDE_PIXELS = 256
"""Of an image that is kept with the chest round the heart."""


class Slices(NamedTuple):
    """N square images of one size."""

    images: Tensor
    """(N, side, side), uint8, with the ventricle's axis in the middle."""
    labels: Tensor
    """(N, side, side), uint8."""
    labelled: Tensor
    """(N, classes): the classes that were drawn. The others may lie anywhere in the background."""
    long_axis: Tensor
    """(N,): whether the image is a long-axis view, which has the apex at the top."""
    half_width_mm: Tensor
    """(N, 2), down the image and across it."""
    odds: Tensor
    """(N,), of being drawn."""


def as_bytes(images: Array) -> Array:
    """Images (N, side, side) from 0 to 255, with each one's brightest few pixels clipped."""
    images = images - images.min(axis=(1, 2), keepdims=True)
    top = np.quantile(images, 0.9995, axis=(1, 2), keepdims=True)
    return (255 * images / top.clip(1e-6)).clip(0, 255).round().astype(np.uint8)


def centred(images: Array, middle: Array, side: int = WIDE_PIXELS) -> Array:
    """(N, side, side) of images (N, rows, columns), round the pixel `middle` (2,)."""
    padded = np.pad(images, ((0, 0), *[(side // 2,) * 2] * 2))
    return padded[:, *(slice(start, start + side) for start in middle.round().astype(int))]


def slices_of(
    images: Array,
    labels: Array,
    *,
    pixel_mm: Array | float,
    classes: Iterable[int] = CLASSES,
    long_axis: Array | bool = False,
    odds: Array | float = 1.0,
) -> Slices:
    """Hold images (N, side, side) and their labels, in which only these `classes` were drawn."""
    count, side = images.shape[:2]
    parts = (
        as_bytes(images.astype(np.float32)),
        labels.astype(np.uint8),
        np.tile(np.isin(CLASSES, [BACKGROUND, *classes]), (count, 1)),
        np.full(count, long_axis),
        np.full((count, 2), np.multiply(pixel_mm, side / 2), np.float32),
        np.full(count, odds, np.float32),
    )
    return Slices(*map(torch.from_numpy, parts))


def joined(parts: Iterable[Slices]) -> Slices:
    """Several sets of images of one size, as one."""
    return Slices(*map(torch.cat, zip(*parts, strict=True)))
