"""Folders of labelled CT, as MM-WHS and TotalSegmentator lay them out."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from myofield.bundle.crop_space import CAVITY, RIGHT_VENTRICLE, WALL
from myofield.data.study import Image, LabelMap
from myofield.errors import InputError
from myofield.read import natural_order
from myofield.read.volumes import read_volumes

MM_WHS = {205: WALL, 500: CAVITY, 600: RIGHT_VENTRICLE}
TOTAL_SEGMENTATOR = {
    "heart_ventricle_right": RIGHT_VENTRICLE,
    "heart_ventricle_left": CAVITY,
    "heart_myocardium": WALL,
}

logger = logging.getLogger(__name__)


def _label_map(file: Path) -> LabelMap:
    if not (maps := read_volumes([file]).phases[0].label_maps):
        raise InputError(f"{file} is an image, not a segmentation")
    return maps[0]


def _labels_of(image: Path) -> LabelMap:
    if image.name.startswith("ct.nii"):
        folder, suffix = image.parent / "segmentations", image.name.removeprefix("ct")
        maps = {
            own: _label_map(folder / (name + suffix)) for name, own in TOTAL_SEGMENTATOR.items()
        }
        drawn, masks = maps[WALL], {own: view.labels > 0 for own, view in maps.items()}
        if len({mask.shape for mask in masks.values()}) > 1:
            raise InputError(f"the masks in {folder} differ in shape")
    else:
        drawn = _label_map(image.with_name(image.name.replace("_image.nii", "_label.nii")))
        masks = {own: drawn.labels == value for value, own in MM_WHS.items()}
    labels = np.select(list(masks.values()), [np.uint8(own) for own in masks])
    return LabelMap(labels, drawn.voxel_to_patient)


def _holds_the_whole_wall(labels: np.ndarray) -> bool:
    wall = labels == WALL
    return len(np.unique(labels)) == 4 and wall.sum() == wall[1:-1, 1:-1, 1:-1].sum()


def read_labelled_ct(folder: Path) -> Iterator[tuple[Image, LabelMap]]:
    """`NAME_image` beside `NAME_label`; or `NAME/ct` beside `NAME/segmentations/`, as NIfTI.

    A scan that lacks one of the three structures, or cuts the wall off, is passed over.
    """
    found = [*folder.glob("[!.]*_image.nii*"), *folder.glob("*/ct.nii*")]
    used = 0
    for image in sorted(found, key=lambda file: (natural_order(file.parent), natural_order(file))):
        if _holds_the_whole_wall((drawn := _labels_of(image)).labels):
            if not (scan := read_volumes([image]).phases[0].ct):
                raise InputError(f"{image} is not CT in Hounsfield units")
            used += 1
            yield scan, drawn
    if not used:
        raise InputError(
            f"{folder} holds no whole heart in the layout of MM-WHS or TotalSegmentator"
        )
    if used < len(found):
        logger.warning(
            "%d of %d scans lack a whole heart, and are not used", len(found) - used, len(found)
        )
