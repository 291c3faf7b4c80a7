"""Which slices may have moved between breath-holds, and how far they are expected to."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.register.stack import USUAL_SHIFT_MM, Stack

BAD_BREATH_HOLD_MM = 9.0
"""A slice this far from the axis starts to lose its prior: a few lie ten times as far as most."""
BEND_DEGREE = 3
"""Of the polynomial that a ventricle's own centre line follows."""
TREND_SPREAD_MM = 0.1
"""Of the offset and shear that a stack's shifts share."""
SPREAD_PER_SCATTER = 0.6
"""Under 1, since the fit takes a contour's errors as independent, and so trusts them too much."""


@dataclass(frozen=True)
class ShiftPrior:
    planes: Array
    """(S,), those that can shift."""
    precision: Array
    """(S, S), of the shifts along either axis, in 1 / mm²."""


def _scatter_mm(stack: Stack) -> float:
    """Of the rings' centres about a smooth line, along one axis. A short stack gets the usual."""
    apart_mm = np.abs(stack.shifts[stack.order])
    seen = stack.order[(apart_mm > 0) & (apart_mm < BAD_BREATH_HOLD_MM)]
    design = np.vander(
        (stack.height_mm[seen] - stack.height_mm[stack.order].mean()) / 50, BEND_DEGREE + 1
    )
    squared = np.linalg.lstsq(design, stack.shifts[seen])[1].sum()
    freedom = 2 * max(0, len(seen) - BEND_DEGREE - 1)
    return min(USUAL_SHIFT_MM, np.sqrt((squared + USUAL_SHIFT_MM**2) / (freedom + 1)))


def shift_prior(contours: Contours, stack: Stack, planes: Array) -> ShiftPrior:
    """For the `planes` that hold targets.

    A stack alone does not show an offset or a shear, and cannot tell smooth shifts from a bend of
    the ventricle. The better its slices line up, the more of a bend is taken as real.
    """
    if contours.tracing.volume_slices:  # acquired at once, so no plane can shift
        return ShiftPrior(np.array([-1]), np.eye(1))
    trust = (1 + (np.abs(stack.shifts[planes]) / BAD_BREATH_HOLD_MM) ** 10) ** -0.5
    if not contours.short_axis[planes].all():
        return ShiftPrior(planes, np.diag((trust / USUAL_SHIFT_MM) ** 2))
    trends = trust[:, None] * np.linalg.qr(np.vander(stack.height_mm[planes], 2))[0]
    own = trust / (SPREAD_PER_SCATTER * _scatter_mm(stack))
    return ShiftPrior(planes, np.diag(own**2) + trends @ trends.T / TREND_SPREAD_MM**2)
