"""A vendor's labelled images: NIfTI files `NAME`, each beside `NAME_seg` or `NAME_gt`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY, CLASSES, PIXEL_MM, WALL
from myofield.errors import InputError
from myofield_training.segmenter.slices import (
    UNLABELLED,
    WIDE_PIXELS,
    Slices,
    centred,
    joined,
    slices_of,
)
from myofield_training.segmenter.upright import resampled, upright_pose

END_ODDS = 1.7
"""Where the ventricle ends is the hardest to learn, and decides the ejection fraction."""
_LABELS = re.compile(r"_(seg|gt)(?=\.nii(\.gz)?$)")
_LONG_AXIS = re.compile(r"(?<![a-z0-9])([234]ch|lax?)(?![a-z])", re.IGNORECASE)


def _read(file: Path) -> tuple[Array, Array]:
    """The slices (N, rows, columns), and the size (2,) of their pixels in mm."""
    try:
        loaded: Any = nibabel.load(file)
        values = np.atleast_3d(np.asanyarray(loaded.dataobj, np.float32).squeeze())
    except (OSError, EOFError, ValueError, nibabel.filebasedimages.ImageFileError) as error:
        raise InputError(f"{file} is not a readable NIfTI file") from error
    if values.ndim != 3:
        raise InputError(f"{file} has several phases: give each labelled phase a file of its own")
    return np.moveaxis(values, 2, 0), np.array(loaded.header.get_zooms()[:2])


def _slices(image_file: Path, label_file: Path) -> Iterator[Slices]:
    (images, pixel_mm), (labels, _) = _read(image_file), _read(label_file)
    classes, left = np.unique(labels), np.isin(labels, (WALL, CAVITY))
    if images.shape != labels.shape or not left.any() or set(classes) - {*CLASSES, UNLABELLED}:
        raise InputError(
            f"{label_file} must match its image, with 1 for the right ventricle, 2 for the wall, "
            f"3 for the cavity, 4 for the left atrium, 5 for the aorta and {UNLABELLED} for pixels "
            "that were not labelled"
        )
    images -= images.min()
    if not _LONG_AXIS.search(label_file.name):
        middle = np.argwhere(left).mean(axis=0)[1:]
        inner = np.isin(np.arange(len(images)), np.flatnonzero(left.any(axis=(1, 2)))[1:-1])
        images, labels = centred(images, middle), centred(labels, middle)
        odds = np.where(inner, 1, END_ODDS)
        yield slices_of(images, labels, pixel_mm=pixel_mm, classes=classes, odds=odds)
        return
    for image, drawn in zip(images, labels, strict=True):
        if WALL not in drawn or (pose := upright_pose(drawn, pixel_mm)) is None:
            raise InputError(
                f"{label_file} is named as a long-axis view, so each of its slices needs a wall, "
                "and a cavity that is open at the base"
            )
        image = resampled(image, pixel_mm, pose, WIDE_PIXELS, order=3).clip(0)
        drawn = resampled(drawn, pixel_mm, pose, WIDE_PIXELS, order=0)
        yield slices_of(
            image[None], drawn[None], pixel_mm=PIXEL_MM, classes=classes, long_axis=True
        )


def read_slices(subjects: Sequence[Path]) -> Slices:
    """Read each subject's folder. Labels with no image are passed over.

    A class that a file never uses counts as not labelled there, and not as absent.

    Raises:
        InputError: There is no labelled image, or a file's labels are not as the docs describe.
    """
    pairs = [
        (file.with_name(_LABELS.sub("", file.name)), file)
        for subject in subjects
        for file in sorted(subject.iterdir())
        if _LABELS.search(file.name)
    ]
    parts = [part for image, labels in pairs if image.exists() for part in _slices(image, labels)]
    if not parts:
        raise InputError("no subject has an image NAME.nii.gz beside NAME_seg or NAME_gt")
    return joined(parts)
