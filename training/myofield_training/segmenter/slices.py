"""Labelled short-axis images on disk: NIfTI stacks `NAME`, each beside `NAME_seg` or `NAME_gt`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
import torch
from torch import Tensor

from myofield.arrays import Array
from myofield.bundle.crop_space import CLASSES, WALL
from myofield.errors import InputError
from myofield.read.volumes import read_volumes

KEPT_PIXELS = 256
"""Of each image, round the ventricle."""
_LABELS = re.compile(r"_(seg|gt)(?=\.nii(\.gz)?$)")


@dataclass(frozen=True)
class Slices:
    images: Tensor
    """(N, KEPT_PIXELS, KEPT_PIXELS), uint8, with the ventricle's axis in the middle."""
    labels: Tensor
    half_width_mm: Tensor
    """(N, 2), along rows and along columns."""
    odds: Tensor
    """(N,), of being drawn."""


def _centred(stack: Array, middle: Array) -> Array:
    padded = np.pad(stack, ((KEPT_PIXELS // 2,) * 2,) * 2 + ((0, 0),))
    return np.moveaxis(padded[*(slice(start, start + KEPT_PIXELS) for start in middle)], 2, 0)


def _stack(image_file: Path, label_file: Path) -> tuple[Array, ...]:
    view = next(iter(read_volumes([label_file]).phases[0].label_maps), None)
    loaded: Any = nibabel.load(image_file)
    image = np.asanyarray(loaded.dataobj, np.float32).squeeze()
    if view is None:
        raise InputError(f"{label_file} is an image, not a label map")
    left = view.labels >= WALL
    if image.shape != view.labels.shape or view.labels.max() not in CLASSES or not left.any():
        raise InputError(
            f"{label_file} must match its image, with 1 for the right ventricle, 2 for the wall "
            "and 3 for the cavity"
        )
    middle = np.argwhere(left).mean(axis=0)[:2].round().astype(int)
    image = _centred(image - image.min(), middle)
    image = (255 * image / np.quantile(image, 0.9995)).clip(0, 255).round().astype(np.uint8)
    spacing_mm = np.linalg.norm(view.voxel_to_patient[:3, :2], axis=0)
    # Where the ventricle ends is the hardest to learn, and decides the ejection fraction.
    drawn = np.flatnonzero(left.any(axis=(0, 1)))
    inner = np.isin(np.arange(len(image)), drawn[1:-1])
    half_width_mm = np.tile(spacing_mm * KEPT_PIXELS / 2, (len(image), 1)).astype(np.float32)
    return image, _centred(view.labels, middle), half_width_mm, np.where(inner, 1.0, 1.7)


def read_slices(subjects: Sequence[Path]) -> Slices:
    """From each subject's folder. Labels with no image are passed over."""
    pairs = [
        (file.with_name(_LABELS.sub("", file.name)), file)
        for subject in subjects
        for file in sorted(subject.iterdir())
        if _LABELS.search(file.name)
    ]
    stacks = [_stack(image, labels) for image, labels in pairs if image.exists()]
    if not stacks:
        raise InputError("no subject has an image NAME.nii.gz beside NAME_seg or NAME_gt")
    return Slices(*(torch.from_numpy(np.concatenate(part)) for part in zip(*stacks, strict=True)))
