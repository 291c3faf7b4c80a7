"""The size and place of each short-axis contour."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.contours.groups import circle_centres, group_mean, turn_fraction
from myofield.geometry.ed_space import ENDO

OCTANTS = 8
"""A ring is closed if it reaches all of these, so a gap of 45 degrees or more may open it."""
SCRAP_SHARE = 0.6
"""Of the next slice's radius. A scrap of the basal wall is smaller, and lies further off centre."""


@dataclass(frozen=True)
class Rings:
    """Tables (phases, planes, 2), for the endocardium and the epicardium."""

    drawn: Array
    closed: Array
    """Drawn all the way round."""
    centre: Array
    """Complex, in the plane's own axes."""
    radius_mm: Array


def measure_rings(positions: Array, group: Array, shape: tuple[int, int, int]) -> Rings:
    """From complex positions (N,), and each one's index into the flattened tables."""
    count = int(np.prod(shape))
    sizes = np.bincount(group, minlength=count)
    weights = None
    for _ in range(2):  # the second time without the outliers of the first
        centre = circle_centres(positions, group, count, weights)
        offsets = positions - centre[group]
        distance = np.abs(offsets)
        radius = group_mean(distance, group, count, weights)
        if weights is None:
            own = radius[group]
            weights = 1 / (1 + np.square(np.square((distance - own) / (0.3 * own + 1))))
    cell = group * OCTANTS + (turn_fraction(offsets) * OCTANTS).astype(int)
    filled = np.bincount(cell, minlength=count * OCTANTS).reshape(count, OCTANTS)
    reached = (filled > sizes[:, None] / (5 * OCTANTS)).sum(axis=1)
    closed = reached >= np.clip(sizes * 2 // 3, 3, OCTANTS)
    return Rings(*(table.reshape(shape) for table in (sizes >= 3, closed, centre, radius)))


def false_cavities(rings: Rings, stack: Array) -> Array:
    """(phases, planes): where what was taken for a cavity is part of a scrap of the basal wall.

    `stack` lists the short-axis planes in order.
    """
    found = np.zeros(rings.drawn.shape[:2], bool)
    centre, radius_mm = rings.centre[..., ENDO], rings.radius_mm.max(axis=2)
    for phase, drawn in enumerate(rings.drawn[:, stack, ENDO]):
        if len(planes := stack[drawn]) > 2:
            ends, beside = planes[[0, -1]], planes[[1, -2]]
            limit_mm = SCRAP_SHARE * radius_mm[phase, beside]
            apart_mm = np.abs(centre[phase, ends] - centre[phase, beside])
            found[phase, ends] = (radius_mm[phase, ends] < limit_mm) & (apart_mm > limit_mm)
    return found
