"""The right ventricle in CT, outlined by the cine segmenter on short-axis cuts.

With contrast in both ventricles a cut looks much like a cine image. The locator finds the right
ventricle too, but coarsely and without its outflow tract, so it only vouches for the outline.
"""

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.bundle.crop_space import PIXEL_MM
from myofield.data.study import Image, LabelMap
from myofield.geometry.slices import Slice
from myofield.segment.crops import Crop, classify
from myofield.segment.ct.resampling import Scan, resampled
from myofield.segment.ct.search import Location
from myofield.segment.right import doubt_ml, in_the_stack, leaves_the_image
from myofield.segment.vetting import believed

SPACING_MM, SIDE_PIXELS = 6.0, 140
ASIDE_MM = 18
"""Of the cuts' middle, from the left ventricle's axis towards the right one."""
WINDOW_HU = (-200, 500)
"""In which lung is black, and muscle a third as bright as blood."""
LEAST_AGREEMENT = 0.7
"""Dice with the locator. A sound outline reaches 0.8, and the rest is the outflow tract."""


def _cuts(backend: Backend, scan: Scan, location: Location) -> list[Crop]:
    pose = location.pose
    shape = SIDE_PIXELS, SIDE_PIXELS, int(2 * pose.unit_mm[2] / SPACING_MM)
    matrix, middle_mm = np.eye(4), pose.origin_mm + ASIDE_MM * pose.axes[0]
    matrix[:3, :3] = pose.axes.T * (PIXEL_MM, PIXEL_MM, SPACING_MM)
    matrix[:3, 3] = middle_mm - matrix[:3, :3] @ (np.array(shape) - 1) / 2
    pixels = resampled(backend, scan, matrix, shape).clip(*WINDOW_HU) - WINDOW_HU[0]
    axes = pose.axes[:2]
    return [Crop(cut, axes, axes @ middle_mm) for cut in Slice.all_of(pixels, matrix, 2)]


def _located(shares: Image, mask: LabelMap) -> Array:
    to_locator = np.linalg.solve(shares.voxel_to_patient, mask.voxel_to_patient)
    return ndimage.affine_transform(shares.pixels, to_locator, 0, mask.labels.shape, order=1) > 0.5


def right_masks(
    backend: Backend, scan: Scan, location: Location
) -> tuple[tuple[LabelMap, ...], float]:
    """The cavity on each cut, and its `doubt_ml`. No cuts if it leaves the scan or is disputed."""
    crops = _cuts(backend, scan, location)
    rings = classify(backend, crops)
    (masks,) = in_the_stack(backend, [crops], [rings], [believed(rings)])
    ours = np.array([mask.labels for mask in masks], bool)
    theirs = np.array([_located(location.right, mask) for mask in masks])
    agreed = 2 * np.count_nonzero(ours & theirs) > LEAST_AGREEMENT * (ours.sum() + theirs.sum())
    cut = any(leaves_the_image(mask, scan.shape, scan.voxel_to_patient) for mask in masks)
    return masks if agreed and not cut else (), doubt_ml(crops, rings)
