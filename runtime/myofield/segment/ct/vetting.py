"""Refuse a CT scan unless its intensities, the mask and the cloud tell one story."""

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY, WALL
from myofield.data.study import LabelMap
from myofield.errors import InputError
from myofield.segment.ct.search import LEAST_ML, NOT_FOUND
from myofield.system.cancellation import checkpoint

PADDING_HU = -1005
"""Even an emphysematous lung is denser than this."""
MOST_CUT_ML = 0.5
"""Of ventricle in or beside the padding: a cap about 2 mm deep."""
LEAST_CONTRAST_HU = 45
"""Of the cavity over the wall. Plain blood and muscle differ by about 10."""
WALL_RANGE_HU = (10, 260)
"""From unenhanced muscle with some fat, to well-perfused muscle at a low tube voltage."""
FAT_HU = -50
"""Halfway between fat and water."""
LEAST_AGREEING = 0.75
"""Of the wall that reads as muscle, where trabeculae and noise take the rest."""
MOST_MEAN_VOXELS, MOST_WORST_VOXELS = 1.5, 4.5
"""From the cloud to the mask: on average, and for the farthest twentieth."""


def check_image(hounsfield: Array, mask: LabelMap) -> None:
    """Of a crop and its mask."""
    voxel_ml = abs(np.linalg.det(mask.voxel_to_patient)) / 1000
    solid, wall, cavity = mask.labels > 0, mask.labels == WALL, mask.labels == CAVITY
    if solid.sum() * voxel_ml < LEAST_ML or not wall.any() or not cavity.any():
        raise InputError(NOT_FOUND)
    if (padding := hounsfield < PADDING_HU).any():
        beyond = ndimage.maximum_filter(ndimage.minimum_filter(padding, 2), 5)
        if (solid & beyond).sum() * voxel_ml > MOST_CUT_ML:
            raise InputError(
                "the CT scan cuts the left ventricle off: its wall reaches the scan's edge"
            )
    checkpoint()
    muscle, blood = np.median(hounsfield[wall]), np.median(hounsfield[cavity])
    if blood - muscle < LEAST_CONTRAST_HU:
        raise InputError(
            f"the CT scan has too little contrast in the left ventricle: its blood reads "
            f"{blood:.0f} HU and its wall {muscle:.0f}, and they must differ by {LEAST_CONTRAST_HU}"
        )
    smooth = ndimage.uniform_filter(hounsfield, 2)[wall]
    agreeing = np.mean((smooth > FAT_HU) & (smooth < (muscle + blood) / 2))
    if not WALL_RANGE_HU[0] <= muscle <= WALL_RANGE_HU[1] or agreeing < LEAST_AGREEING:
        raise InputError(
            f"the wall that was found does not read as muscle: its median is {muscle:.0f} HU, and "
            f"{1 - agreeing:.0%} of it reads as fat, lung or blood"
        )
    if solid.sum() > solid[1:-1, 1:-1, 1:-1].sum():
        raise InputError("the mask that was found is larger than the ventricle that was located")


def check_cloud(distances_mm: Array, mask: LabelMap) -> None:
    checkpoint()
    voxel_mm = abs(np.linalg.det(mask.voxel_to_patient)) ** (1 / 3)
    mean, worst = distances_mm.mean(), np.quantile(distances_mm, 0.95)
    if not (mean <= MOST_MEAN_VOXELS * voxel_mm and worst <= MOST_WORST_VOXELS * voxel_mm):
        raise InputError(
            f"the point cloud and the mask of the CT scan disagree, by {mean:.1f} mm on average "
            f"and by over {worst:.1f} mm in places, so neither can be trusted"
        )
