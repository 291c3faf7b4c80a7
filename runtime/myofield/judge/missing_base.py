"""Extend the intervals upwards if the slices may stop short of the base.

A long ventricle that lacks two basal slices has the outline of a whole one of usual length, so it
cannot be refused. Its intervals must then hold both.
"""

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.contours.tracing import Source
from myofield.data.model import REACH, Uncertainty
from myofield.judge.uncertainty import top_ring_ml_per_mm
from myofield.register import Registration
from myofield.register.base import top_rings
from myofield.register.coverage import widening

MOST_MISSING_MM = 22
"""Two slices, by which the base may lie above the end of a wall that has not begun to narrow."""
WIDENING_RANGE = (-0.12, 0.0)
"""Of `widening`, over which that length grows from none. The first is usual in MESA's whole
ventricles, and most of them exceed the second once they lack two slices."""
CORRELATION = np.array([[1, 0.85, 1], [0.85, 1, 0.85], [1, 0.85, 1]])
"""Of what the cavity at ED and at ES, and the wall at ED, lack. The base's descent is unseen too,
and that leaves EF open."""


def _rim_is_seen(contours: Contours, registration: Registration) -> bool:
    """Whether the rim passes through a slice: it leaves an arc at ED, or sinks below it by ES.

    A wall that was cut off ends in a whole ring, on the same slice in both phases. A slice above
    it that the segmenter found empty counts too: unlike a reader, it passes over none.
    """
    stack, (ed, es) = registration.stack, registration.timing.extremes
    top_mm = stack.height_mm[top_rings(stack)]
    above = contours.short_axis & (stack.height_mm > top_mm[ed])
    looked_at = Source.CINE_SEGMENTER in contours.tracing.source[ed, above]
    return bool(looked_at or contours.rings.drawn[ed, above].any() or top_mm[es] < top_mm[ed])


def _missing_ml(contours: Contours, registration: Registration) -> Array:
    """(3,): the most that the cavity at ED and at ES, and the wall, may lack at the base."""
    stack, ed = registration.stack, registration.timing.extremes[0]
    stated = not registration.brackets.above_mm[ed].any()
    if stated or not registration.bracketed[ed] or _rim_is_seen(contours, registration):
        return np.zeros(3)
    missing_mm = np.interp(widening(contours, stack, ed), WIDENING_RANGE, (0, MOST_MISSING_MM))
    return missing_mm * top_ring_ml_per_mm(contours, registration)


def allow_for_missing_base(
    errors: Uncertainty, contours: Contours, registration: Registration
) -> Uncertainty:
    """Keep the lower end of each volume's interval, and raise the upper to hold a missing base."""
    offset_ml, covariance = np.array(errors.offset_ml), np.reshape(errors.covariance_ml2, (3, 3))
    spread_ml = np.sqrt(covariance.diagonal().clip(0))
    gain_ml = (_missing_ml(contours, registration) - offset_ml - REACH * spread_ml).clip(0)
    added_ml = np.sqrt((spread_ml + gain_ml / (2 * REACH)) ** 2 - spread_ml**2)
    covariance = covariance + CORRELATION * np.outer(added_ml, added_ml)
    return Uncertainty(
        tuple((offset_ml + gain_ml / 2).tolist()), tuple(covariance.ravel().tolist())
    )
