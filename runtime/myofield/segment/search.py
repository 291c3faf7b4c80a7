"""Find the ventricle's axis in a stack, once for all its phases."""

from itertools import compress, product

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.bundle.crop_space import PIXEL_MM
from myofield.errors import InputError
from myofield.geometry.slices import Slice
from myofield.segment.crops import Crop, classify
from myofield.segment.rings import Ring

STRIDE_MM = 70
"""Between searched crops: under half of one, so that some crop holds the whole ventricle."""
MOST_STRIDES = 2
"""Either way from the image's middle, which covers a field of 430 mm."""
SEARCHED = (0.3, 0.5, 0.7)
"""Of the way through the stack."""
AGREEMENT_MM = 22
"""Between the middles of one ventricle's rings, on slices that are far apart and shifted."""
PLAIN, LEAST_PLAIN_SLICES = 0.9, 2
"""The confidence times the enclosure of a ring that ends the search, and in how many slices."""
LATTICE_MM = 4 * PIXEL_MM
"""Between the places at which a stack's crops may be centred. One more slice then seldom moves
them, so they can be segmented before it comes. The segmenter is trained on far larger shifts."""
NO_HEART = "no left ventricle was found in the images: they must be short-axis cine MR of a heart"


def consensus(places: Array, rings: list[Ring]) -> Array:
    """Of the rings' places (N, 2), the one that the most, and the surest, whole rings agree on."""
    votes = np.array([np.sqrt(r.area_mm2) * (r.confidence * r.enclosed) ** 4 for r in rings])
    if not votes.any():
        raise InputError(NO_HEART)
    agreeing = votes * (np.linalg.norm(places[:, None] - places, axis=2) < AGREEMENT_MM)
    return np.average(places, axis=0, weights=agreeing[agreeing.sum(axis=1).argmax()])


def searched_crops(source: Slice, axes: Array, strides: int) -> list[Crop]:
    """Those of an image that lie up to so many strides from its middle."""
    reach_mm = np.abs(axes @ source.voxel_to_patient[:3, :2]) @ source.pixels.shape / 2
    counts = np.minimum(np.ceil(reach_mm / STRIDE_MM - 1), strides)
    steps = product(*(STRIDE_MM * np.arange(-count, count + 1) for count in counts))
    middle_mm = axes @ source.middle_mm
    return [Crop(source, axes, middle_mm + step) for step in steps]


def on_lattice(centre_mm: Array) -> Array:
    """The nearest place (2,) at which a stack's crops may be centred."""
    return LATTICE_MM * np.rint(centre_mm / LATTICE_MM)


def locate(backend: Backend, stack: list[Slice], axes: Array) -> Array:
    """The ventricle's middle (2,), along `axes` (2, 3).

    The edges of the images are searched only if their middles do not plainly show it.
    """

    def found(crops: list[Crop]) -> tuple[Array, list[Ring]]:
        rings = classify(backend, crops)
        places = [crop.centre_mm + ring.offset_mm for crop, ring in zip(crops, rings, strict=True)]
        return np.array(places), rings

    searched = [stack[i] for i in sorted({round(share * (len(stack) - 1)) for share in SEARCHED})]
    crops = [crop for source in searched for crop in searched_crops(source, axes, 1)]
    places, rings = found(crops)
    plain = np.array([ring.confidence * ring.enclosed > PLAIN for ring in rings])
    if plain.any():
        plain &= np.linalg.norm(places - consensus(places, rings), axis=1) < AGREEMENT_MM
    if len({id(crop.source) for crop in compress(crops, plain)}) < LEAST_PLAIN_SLICES:
        places, rings = found(
            [crop for source in searched for crop in searched_crops(source, axes, MOST_STRIDES)]
        )
    rough_mm = on_lattice(consensus(places, rings))
    return consensus(*found([Crop(source, axes, rough_mm) for source in stack]))
