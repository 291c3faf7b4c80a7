"""Tell the endocardium from the epicardium in points that carry no label."""

import numpy as np

from myofield.arrays import Array
from myofield.contours.groups import circle_centres, group_mean, group_quantiles, turn_fraction

INNER, OUTER, LONE, STRAY = range(4)
POINTS_PER_SECTOR = 20
SECTOR_RANGE = (6, 40)
STRAY_SHARE = 0.07
"""At either end of a sector's radii, this share may be outliers."""
THINNEST_WALL_MM = 1.6
MOST_BETWEEN = 0.16
"""Share of points in the middle half of the wall. One noisy ring has about half of its there."""


def _envelopes(
    positions: Array, group: Array, centres: Array, stretch: Array
) -> tuple[Array, Array, Array]:
    """Each point's distance from its centre, and the inner and outer ring's in that direction."""
    count, most = len(centres), SECTOR_RANGE[1]
    offsets = positions - centres[group]
    radius = np.abs(offsets)
    if stretch.any():  # a long-axis contour is made round, so that rays cross it squarely
        rounded = offsets - stretch[group] * offsets.conj()
        scale, offsets = radius / np.maximum(np.abs(rounded), 1e-9), rounded
    else:
        scale = np.ones(len(radius))
    sectors = (np.bincount(group, minlength=count) // POINTS_PER_SECTOR).clip(*SECTOR_RANGE)
    turn = turn_fraction(offsets) * sectors[group]
    cell = group * most + turn.astype(int)
    tables = group_quantiles(radius / scale, cell, count * most, STRAY_SHARE, 1 - STRAY_SHARE)

    step = np.where(turn % 1 < 0.5, -1, 1)
    beside = group * most + (turn.astype(int) + step) % sectors[group]
    share = np.abs(turn % 1 - 0.5)
    inner, outer = (
        scale * (table[cell] + share * np.nan_to_num(table[beside] - table[cell]))
        for table in tables
    )
    return radius, inner, outer


def split_surfaces(positions: Array, group: Array, long_axis: Array) -> Array:
    """INNER, OUTER, LONE or STRAY (N,) for complex positions in their planes.

    A group is one plane in one phase, and `long_axis` (G,) marks those that cut the ventricle
    lengthwise. LONE points are in a group that has a single outline.
    """
    count = len(long_axis)
    centroids = group_mean(positions, group, count)
    offsets = positions - centroids[group]
    elongation = group_mean(offsets**2, group, count) / (
        group_mean(np.abs(offsets) ** 2, group, count) + 1e-9
    )
    stretch = long_axis * elongation / (1 + np.sqrt(np.abs(1 - np.abs(elongation) ** 2)))
    centres = np.where(long_axis, centroids, circle_centres(positions, group, count))
    radius, inner, outer = _envelopes(positions, group, centres, stretch)

    # A small cavity can lie well off the centre of its slice, so look again from within it.
    (typical,) = group_quantiles(outer, group, count, 0.5)
    deep = radius < np.minimum((inner + outer) / 2, 0.6 * typical[group])
    small = (group_mean(deep, group, count) > STRAY_SHARE) & ~long_axis
    if (again := small[group]).any():
        centres = group_mean(positions[deep], group[deep], count)
        radius[again], inner[again], outer[again] = _envelopes(
            positions[again], group[again], centres, stretch
        )

    thickness = outer - inner
    depth = (radius - inner) / np.maximum(thickness, 1e-6)
    between = np.abs(depth - 0.5) < 0.25
    (usual_thickness,) = group_quantiles(thickness.clip(0), group, count, 0.5)
    paired = (usual_thickness > THINNEST_WALL_MM) & (
        group_mean(between, group, count) < MOST_BETWEEN
    )
    sides = np.where(depth < 0.5, INNER, OUTER)
    sides[between | (thickness < 0.15 * usual_thickness[group])] = STRAY
    return np.where(paired[group], sides, LONE)
