"""How CT reaches its two networks, in training and in use.

The locator sees coarse tiles of the whole scan, along the patient's axes. PC-U Net sees one crop,
which is turned and scaled to the ventricle: crop space is the cube from -1 to 1, with the base
towards z and the right ventricle towards x.
"""

import numpy as np

from myofield.arrays import Array
from myofield.geometry.ed_space import Pose

AIR_HU = -1024
"""What lies beyond the scan."""
HU_SCALE = 2048
LOCATOR_MM = 4.0
VENTRICLE, HEIGHT, RIGHT_VENTRICLE = 0, 1, 2
"""The locator's outputs. The height is 0 outside the ventricle, and rises from apex to base."""
WALL, CAVITY = 0, 1
"""PC-U Net's masks."""

HALF_SIDES = np.array([3.5, 3.5, 2.9])
"""Of the crop, in standard deviations of the solid ventricle: half as much again as it needs."""
CENTRE_DROP = 0.2
"""Of the crop below the centroid, likewise. The apex lies further from that than the base does."""


def scaled(hounsfield: Array) -> Array:
    """The intensity scaling of Ye et al., section 3."""
    return (hounsfield / HU_SCALE).clip(-1, 1)


def crop_pose(points_mm: Array, weights: Array, *, axis: Array, right_mm: Array) -> Pose:
    """Crop space for the ventricle that fills these points (N, 3), each by its weight (N,).

    `axis` points to the base, and `right_mm` lies in the right ventricle.
    """
    centre_mm = np.average(points_mm, axis=0, weights=weights)
    z = axis / np.linalg.norm(axis)
    y = np.cross(z, right_mm - centre_mm)
    y /= np.linalg.norm(y)
    axes = np.stack([np.cross(y, z), y, z])
    variance = np.average(((points_mm - centre_mm) @ axes.T) ** 2, axis=0, weights=weights)
    spread_mm = np.sqrt([variance[:2].mean(), variance[:2].mean(), variance[2]])
    return Pose(centre_mm - CENTRE_DROP * spread_mm[2] * z, axes, HALF_SIDES * spread_mm)


def crop_matrix(pose: Pose, shape: tuple[int, ...]) -> Array:
    """(4, 4), from the index of a crop's voxel to its centre in the patient."""
    matrix = np.eye(4)
    matrix[:3, :3] = pose.axes.T * (2 * pose.unit_mm / shape)
    matrix[:3, 3] = pose.ed_to_patient(1 / np.array(shape) - 1)
    return matrix
