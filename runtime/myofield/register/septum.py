"""On which side of the axis the septum lies, and whether the input is a mirror image."""

from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.data.study import Study
from myofield.register.stack import Stack

LEAST_LEAN = 0.03
"""Four in five of ACDC's right ventricles lean further than this."""
LEAST_SEPTUM_MM = 5.0
"""From the axis. A nearer point gives no direction."""


class Side(NamedTuple):
    septum_mm: Array | None
    """(3,), a point beyond the middle of the septum."""
    mirrored: bool | None
    """Whether the input's coordinates are a mirror image of the patient; None if unknown."""


def find_side(study: Study, contours: Contours, stack: Stack, seen_mm: Array | None) -> Side:
    """Take the septum as stated, else from the label maps, else as a segmenter saw it."""
    labelled = contours.tracing.septum
    known = (study.right_ventricle_mm, labelled and labelled.point_mm, seen_mm)
    point_mm = next((point for point in known if point is not None), None)
    if point_mm is not None:
        middle = stack.order[len(stack.order) // 2]
        spoke_mm = np.cross(point_mm - contours.to_patient(stack.axis[middle], middle), stack.up)
        point_mm = point_mm if np.linalg.norm(spoke_mm) >= LEAST_SEPTUM_MM else None
    if not study.unoriented:
        return Side(point_mm, False)
    if not labelled or abs(labelled.lean) < LEAST_LEAN:
        return Side(point_mm, None)
    toward_base = np.sign(contours.tracing.planes[0].normal @ stack.up)
    return Side(point_mm, bool(labelled.lean * toward_base > 0))
