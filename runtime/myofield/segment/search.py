"""Find the ventricle's axis in a stack, once for all its phases."""

from itertools import product

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.errors import InputError
from myofield.geometry.slices import Slice
from myofield.segment.crops import Crop, classify
from myofield.segment.rings import Ring, find_ring

STRIDE_MM = 70
"""Between searched crops: under half of one, so that some crop holds the whole ventricle."""
MOST_STRIDES = 2
"""Either way from the image's middle, which covers a field of 430 mm."""
SEARCHED = (0.3, 0.5, 0.7)
"""Of the way through the stack."""
AGREEMENT_MM = 22
"""Between the middles of one ventricle's rings, on slices that are far apart and shifted."""
NO_HEART = "no left ventricle was found in the images: they must be short-axis cine MR of a heart"


def consensus(places: Array, rings: list[Ring]) -> Array:
    """Of the rings' places (N, 2), the one that the most, and the surest, whole rings agree on."""
    votes = np.array([np.sqrt(r.area_mm2) * (r.confidence * r.enclosed) ** 4 for r in rings])
    if not votes.any():
        raise InputError(NO_HEART)
    agreeing = votes * (np.linalg.norm(places[:, None] - places, axis=2) < AGREEMENT_MM)
    return np.average(places, axis=0, weights=agreeing[agreeing.sum(axis=1).argmax()])


def locate(backend: Backend, stack: list[Slice], axes: Array) -> Array:
    """The centre (2,) for the crops, along `axes` (2, 3)."""

    def agreed(crops: list[Crop]) -> Array:
        rings = classify(backend, crops, find_ring)
        places = [crop.centre_mm + ring.offset_mm for crop, ring in zip(crops, rings, strict=True)]
        return consensus(np.array(places), rings)

    crops = []
    for index in sorted({round(share * (len(stack) - 1)) for share in SEARCHED}):
        own = stack[index]
        reach_mm = np.abs(axes @ own.voxel_to_patient[:3, :2]) @ own.pixels.shape / 2
        counts = np.minimum(np.ceil(reach_mm / STRIDE_MM - 1), MOST_STRIDES)
        steps = product(*(STRIDE_MM * np.arange(-count, count + 1) for count in counts))
        crops += [Crop(own, axes, axes @ own.middle_mm + step) for step in steps]
    rough_mm = agreed(crops)
    return agreed([Crop(own, axes, rough_mm) for own in stack])
