"""Turn a long-axis image so that the apex is at the top, as the segmenter sees it in use."""

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY, PIXEL_MM, WALL, long_axis_middle


def pose_of(middle_mm: Array, down: Array) -> Array:
    """(2, 3): takes mm down and across from a crop's middle, and 1, to mm in its image."""
    return np.column_stack([down, [-down[1], down[0]], middle_mm])


def upright_pose(labels: Array, pixel_mm: Array | float) -> Array | None:
    """The `pose_of` the crop that shows these labels upright; None if the wall has no opening."""
    cavity, left = labels == CAVITY, np.isin(labels, (WALL, CAVITY))
    pieces, count = ndimage.label(cavity & ndimage.binary_dilation(~left), np.ones((3, 3)))
    if not count:
        return None
    opening = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()
    base_mm, points_mm = np.argwhere(opening).mean(axis=0) * pixel_mm, np.argwhere(left) * pixel_mm
    away_mm = np.linalg.norm(points_mm - base_mm, axis=1)
    apex_mm = points_mm[away_mm >= np.quantile(away_mm, 0.97)].mean(axis=0)
    if not (length := base_mm - apex_mm).any():
        return None
    return pose_of(long_axis_middle(apex_mm, base_mm), length / np.linalg.norm(length))


def resampled(image: Array, pixel_mm: Array | float, pose: Array, side: int, order: int) -> Array:
    """The crop (side, side) that has this pose, interpolated to this order."""
    to_pixels = pose / np.broadcast_to(pixel_mm, 2)[:, None]
    steps = PIXEL_MM * to_pixels[:, :2]
    corner = to_pixels[:, 2] - steps.sum(axis=1) * (side - 1) / 2
    return ndimage.affine_transform(image, steps, corner, (side, side), np.float32, order)
