"""Tell the endocardium from the epicardium in points that carry no label, on a backend.

Seen from inside the cavity, the two are the nearest and the farthest points in each direction.
Tables are as in `cells`.
"""

from functools import partial

import numpy as np

from myofield.arrays import Array, as_number, clipped, taken
from myofield.backends.interface import Backend
from myofield.backends.kernels import sorted_rows
from myofield.contours.cells import Cells, circle_centres, polar, row_starts, row_sum, shares_of
from myofield.contours.table import NO_SURFACE, by_rows

POINTS_PER_SECTOR = 16
"""Eight on each surface, so that a quantile can pass over a stray one."""
SECTOR_RANGE = (6, 48)
"""From the fewest that follow an oval, to sectors about as long as a wall is thick."""
STRAY_SHARE = 0.07
"""At either end of a sector's radii, this share may be outliers."""
THINNEST_WALL_MM = 1.6
"""The steps between the points of one pixelated outline stay under this."""
MOST_BETWEEN = 0.15
"""Share of points in the middle quarter of the wall. One noisy ring has twice that there."""
WALL_SHARES = (0.25, 0.55)
"""Of the study's thicker walls: the least for a band with a clear middle, and for a noisy one."""
REACH_MM = 512
"""From a contour's middle, within which points are sorted."""


def _envelopes(
    backend: Backend, radius: Array, turn: Array, kept: Array, sectors: Array
) -> tuple[Array, Array]:
    """The inner and the outer contour's radius in the direction of each point."""
    xp, most = backend.xp, SECTOR_RANGE[1]
    within = turn * sectors
    sector = xp.floor(within)
    within = within - sector - 0.5
    cells, share = Cells(backend, kept, sector, most), xp.abs(within)
    first = row_starts(backend, cells.sizes)
    cell = xp.astype(sector, xp.int32) + first
    # Each half of a sector leans towards the sector beside it, unless that is empty.
    half = 2 * cell + xp.astype(within >= 0, xp.int32)
    beside = backend.to_device(np.arange(most)[:, None] + [-1.0, 1.0])
    beside = beside - sectors[..., None] * xp.floor((beside + 0.5) / sectors[..., None])
    beside = xp.astype(beside, xp.int32) + first[..., None]
    filled = as_number(taken(cells.sizes, beside) > 0)

    def bounds(values: Array) -> list[Array]:
        return [
            taken(table, cell)
            + share * taken(filled * (taken(table, beside) - table[..., None]), half)
            for table in cells.quantiles(values, STRAY_SHARE, 1 - STRAY_SHARE)
        ]

    inner, outer = bounds(radius)
    # Where a contour slopes through a sector the bounds are too wide, so look again between them.
    thickness = xp.maximum(outer - inner, 1e-4)
    low, high = bounds(xp.minimum((radius - inner) / thickness + 1, 3.0))
    return inner + (low - 1) * thickness, inner + (high - 1) * thickness


def _from_the_base(backend: Backend, positions: Array, kept: Array, axis: Array) -> Array:
    """A long-axis contour as seen from near its open end, and squeezed into half a circle."""
    xp, rows = backend.xp, Cells(backend, kept)
    offsets = positions - row_sum(positions * shares_of(kept))
    along = xp.sum(offsets * axis, axis=0) + REACH_MM
    across = offsets[1, ...] * axis[0, ...] - offsets[0, ...] * axis[1, ...] + REACH_MM
    low, high = rows.quantiles(along, 0.02, 0.98)
    height = (along - low) / xp.maximum(high - low, 1e-6)
    ends = Cells(backend, kept * as_number(xp.abs(height - 0.5) > 0.25), as_number(height > 0.5), 2)
    least, lower, upper, most = ends.quantiles(across, 0.1, 0.25, 0.75, 0.9)
    widths, middles = upper - lower, (least + most) / 2
    flipped = widths[:, 1:] > widths[:, :1]
    height = xp.where(flipped, 1 - height, height) - 0.125
    base = xp.where(flipped, middles[:, 1:], middles[:, :1])
    across = across - base - (row_sum(middles) - 2 * base) * height / 0.75
    return xp.stack([across, height * rows.quantiles(xp.abs(across), 0.75)[0]])


def _usual_leap(backend: Backend, radius: Array, turn: Array, kept: Array) -> Array:
    """(R, 1): how far the radius usually changes between points, in their order round the centre.

    A wall's points leap between its surfaces. A lone outline's do not, however irregular it is.
    """
    xp, steps = backend.xp, 2**15
    low = xp.astype(xp.minimum(radius * (steps / REACH_MM), steps - 1.0), xp.int32)
    high = xp.astype(steps + kept * (xp.floor(turn * steps) - steps), xp.int32)
    keys = backend.on_raw(sorted_rows, (high << 15) | low)
    in_order = xp.astype(keys & (steps - 1), xp.float32) * (REACH_MM / steps)
    leaps = Cells(backend, as_number(keys[:, 1:] < steps**2))
    (usual,) = leaps.quantiles(xp.abs(in_order[:, 1:] - in_order[:, :-1]), 0.8)
    return usual * xp.sign(leaps.sizes)


def _as_a_wall(
    backend: Backend, positions: Array, kept: Array, axis: Array, *, any_lengthwise: bool
) -> tuple[Array, Array, Array]:
    """Each point's surface, if its row shows both.

    Also returns each row's (R, 1) `_usual_leap`, and its share of points in the wall's middle.
    """
    xp, rows, shares = backend.xp, Cells(backend, kept), shares_of(kept)
    lengthwise = xp.sum(axis * axis, axis=0) > 0
    wanted = rows.sizes * (1 + 0.7 * as_number(lengthwise)) / POINTS_PER_SECTOR
    sectors = clipped(xp.floor(wanted), *map(float, SECTOR_RANGE))
    offsets = positions - circle_centres(positions, shares)
    if any_lengthwise:
        offsets = xp.where(lengthwise, _from_the_base(backend, positions, kept, axis), offsets)
    radius, turn = polar(offsets)
    inner, outer = _envelopes(backend, radius, turn, kept, sectors)

    # A small cavity can lie well off the centre of its slice, so look again from within it.
    deep = as_number(radius < xp.minimum((inner + outer) / 2, 0.6 * rows.quantiles(outer, 0.5)[0]))
    small = (row_sum(deep * shares) > STRAY_SHARE) & ~lengthwise
    offsets = offsets - as_number(small) * row_sum(offsets * shares_of(deep * kept))
    radius, turn = polar(offsets)
    inner, outer = _envelopes(backend, radius, turn, kept, sectors)

    thickness = xp.maximum(outer - inner, 1e-6)
    depth, usual = (radius - inner) / thickness, _usual_leap(backend, radius, turn, kept)
    between = xp.abs(depth - 0.5) < 0.125
    surface = xp.where(between | (thickness < 0.15 * usual), NO_SURFACE, as_number(depth > 0.5))
    return surface, usual, row_sum(as_number(between) * shares)


def split_surfaces(
    backend: Backend, positions: Array, kept: Array, axis: Array, *, any_lengthwise: bool
) -> tuple[Array, Array]:
    """The surface (R, P) of the points that are `kept`, and (R, 1) whether a row has two outlines.

    In a row with a lone outline the surfaces mean nothing. `axis` (2, R, 1) is the direction of the
    ventricle's axis in a row that cuts it lengthwise, and else zero.
    """
    work = partial(_as_a_wall, backend, any_lengthwise=any_lengthwise)
    surface, usual, between = by_rows(backend, work, positions, kept, axis)
    clear = as_number((usual > THINNEST_WALL_MM) & (between < MOST_BETWEEN))
    clear_rows = Cells(backend, clear.T)
    least_share = WALL_SHARES[1] + clear * (WALL_SHARES[0] - WALL_SHARES[1])
    thick = usual > least_share * clear_rows.quantiles(usual.T, 0.75, interpolated=True)[0]
    # One small cloud of noise may have a clear middle by chance.
    return surface, as_number(thick & (clear_rows.sizes > 1))
