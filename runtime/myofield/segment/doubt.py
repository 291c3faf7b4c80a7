"""How much of a cavity the segmenter itself expects to have misplaced."""

from collections.abc import Sequence

import numpy as np

from myofield.arrays import Array, as_number, namespace
from myofield.bundle.crop_space import PIXEL_MM
from myofield.geometry.slices import Slice, middles_mm

NEGLIGIBLE = 0.05
"""A probability that the network gives to much of the background."""


def doubt_mm2(probability: Array) -> Array:
    """(N,): the area that is expected to lie on the wrong side of one class's edge, in N crops."""
    xp = namespace(probability)
    wrong = xp.minimum(probability, 1 - probability) * as_number(probability > NEGLIGIBLE)
    return PIXEL_MM**2 * xp.sum(wrong, axis=(1, 2))


def slabs_ml(stack: Sequence[Slice], areas_mm2: Sequence[float]) -> Array:
    """(slices,): the volumes that an area on each slice of a stack stands for."""
    heights_mm = middles_mm(stack) @ stack[0].normal
    return np.multiply(areas_mm2, np.median(np.abs(np.diff(heights_mm))) / 1000)
