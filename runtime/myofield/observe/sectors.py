"""Reduce each contour to the mean points of its sectors, so that the fit's cost is fixed."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, as_number, taken
from myofield.backends.interface import Backend
from myofield.backends.kernels import sorted_rows
from myofield.contours import Contours
from myofield.contours.cells import Cells, polar, row_starts, row_sum, shares_of
from myofield.contours.groups import group_centroids
from myofield.contours.rings import of_each_surface
from myofield.contours.table import WIDEST, by_rows
from myofield.geometry.ed_space import ENDO, EPI
from myofield.register import Registration

SECTORS = 24
"""Of a short-axis ring, and twice as many along a long-axis contour: two to the finest wave."""
LONG_AXIS_WIDENING = 1.8
"""Makes a long-axis contour about round, so that its sectors are about equally long."""
STRAY_MM = 2.0
"""From its sector's median radius. A contour's own slope stays within this."""
VALVE_DEPTH_MM = 2.0
"""Below its landmarks, that a contour drawn across a valve may sag."""
FULL_WEIGHT_RADIUS_MM = 15
"""Sectors of a smaller ring share their pixels, and count for less."""
TURN_STEPS = 2**17
"""In a key to sort by, between a point's surface and its column."""


@dataclass(frozen=True)
class Sectors:
    """The K sectors of the two contours in each of the R rows of a `Table`, as numpy arrays."""

    centres: Array
    """(2, R, 2, 1), positions."""
    offsets: Array
    """(2, R, 2, K), of each sector's mean point from its centre."""
    weight: Array
    """(R, 2, K), the mean of its points'; zero if it has none."""
    sizes: Array
    """(R, 2), how many points of each contour lie on the wall's surfaces."""
    in_order: Array
    """(R, P), the columns of those points, by surface and then round the centre."""
    around: Array
    """(K,), each sector's place, counted anticlockwise from the base."""


class _Frames(NamedTuple):
    """How each row's contours are divided. The rows are the last axis but one."""

    usable: Array
    """(2, R, 1), by surface."""
    centres: Array
    """(2, 2, R, 1), of a short-axis row: by axis, and then by surface."""
    start: Array
    """(2, R, 1), the direction at which the first sector starts."""
    lengthwise: Array
    """(R, 1)"""
    valves: Array
    """(3, R, 1): a point is left out if the product of (x, y, 1) with this is positive."""


def _valve_planes(contours: Contours, registration: Registration) -> Array:
    """(3, R): `_Frames.valves`, for points in views with valve points that lie on or above those.

    They outline a valve, or the curtain between the two, and would draw a lid over the opening.
    """
    marks, up, table = registration.landmarks, registration.stack.up, contours.table
    with_valves = np.bincount(contours.loose.plane + 1, minlength=len(contours.normals) + 1)[1:] > 0
    if not (with_valves := with_valves & contours.long_axis).any():
        return np.zeros((3, len(table.plane)))
    phases = len(registration.lengthwise)
    means = partial(group_centroids, group=marks.phase, count=phases)
    middles_mm = means(marks.points_mm)
    offsets = marks.points_mm - middles_mm[marks.phase]
    spokes = offsets - np.outer(offsets @ up, up)
    scatter = means((spokes[:, :, None] * spokes[:, None]).reshape(-1, 9)).reshape(-1, 3, 3)
    rises = means(spokes * (offsets @ up)[:, None])[..., None]
    normals = (up - (np.linalg.pinv(scatter, 0.2**2, hermitian=True) @ rises)[..., 0])[table.phase]
    heights_mm = np.vecdot(contours.origins_mm[table.plane] - middles_mm[table.phase], normals)
    slopes = np.vecdot(contours.axes[table.plane], normals[:, None])
    marked = np.bincount(marks.phase, minlength=phases) > 0
    return np.vstack([slopes.T, heights_mm + VALVE_DEPTH_MM]) * (
        with_valves[table.plane] & marked[table.phase]
    )


def _frames(contours: Contours, registration: Registration) -> _Frames:
    rings, stack, table = contours.rings, registration.stack, contours.table
    # Scraps above the cavity lie on neither surface.
    top_mm = np.where(rings.drawn[..., ENDO] & contours.short_axis, stack.height_mm, -np.inf)
    below_base = ~contours.short_axis | (stack.height_mm <= top_mm.max(axis=1, keepdims=True))
    wide_ring = rings.closed & (rings.radius_mm > FULL_WEIGHT_RADIUS_MM) & (np.arange(2) == EPI)
    usable = rings.drawn & (below_base[..., None] | wide_ring)
    up = contours.axes @ stack.up @ np.array([1, 1j])
    start = np.where(contours.short_axis, stack.across, up / np.maximum(np.abs(up), 1e-9))
    centres, start = rings.centre[table.phase, table.plane].T, start[table.plane]
    columns = (
        usable[table.phase, table.plane].T,
        (centres.real, centres.imag),
        (start.real, start.imag),
        ~contours.short_axis[table.plane],
        _valve_planes(contours, registration),
    )
    return _Frames(*(np.array(values, np.float32)[..., None] for values in columns))


def _turned(offsets: Array, cosine: Array, sine: Array) -> tuple[Array, Array]:
    x, y = offsets[0, ...], offsets[1, ...]
    return x * cosine - y * sine, y * cosine + x * sine


def _of_rows(
    backend: Backend, count: int, position: Array, surface: Array, weight: Array, *rest: Array
) -> list[Array]:
    xp, frames = backend.xp, _Frames(*rest)
    under_valves = xp.sum(position * frames.valves[:2, ...], axis=0) + frames.valves[2, ...] <= 0
    masks = of_each_surface(surface, backend) * frames.usable * as_number(under_valves)
    kept, centres = xp.sum(masks, axis=0), frames.centres
    if count > SECTORS:
        middles = row_sum(position[:, None, ...] * shares_of(masks))
        centres = xp.where(frames.lengthwise > 0, middles, centres)
    offsets = position - xp.where(surface == EPI, centres[:, EPI, ...], centres[:, ENDO, ...])
    cosine, sine = frames.start[0, ...], frames.start[1, ...]
    widening = 1 + (LONG_AXIS_WIDENING - 1) * frames.lengthwise
    along, across = _turned(offsets, cosine, -sine)
    radius, turn = polar(offsets := xp.stack([along, across * widening]))
    cell = xp.floor(turn * (SECTORS * (1 + frames.lengthwise))) + count * masks[EPI, ...]

    cells = Cells(backend, kept, cell, 2 * count)
    (median,) = cells.quantiles(radius, 0.5)
    median = taken(median, xp.astype(cell, xp.int32) + row_starts(backend, median))
    near = as_number(xp.abs(radius - median) < STRAY_MM) * weight
    sums = cells.sums(xp.concat([offsets * near, xp.stack([radius * near, near, weight])]))
    # Radius and direction are averaged apart: the mean of points on an arc lies inside it.
    length = xp.sqrt(sums[0, ...] ** 2 + sums[1, ...] ** 2) * sums[3, ...]
    means = sums[:2, ...] * (sums[2, ...] / xp.maximum(length, 1e-20))
    means = _turned(xp.stack([means[0, ...], means[1, ...] / widening]), cosine, sine)

    place = xp.floor(turn * TURN_STEPS) + TURN_STEPS * (masks[EPI, ...] + 2 * (1 - kept))
    columns = backend.to_device(np.arange(surface.shape[1], dtype=np.int32))
    keys = backend.on_raw(sorted_rows, xp.astype(place, xp.int32) * WIDEST + columns)
    return [
        centres,
        xp.stack([*means, sums[4, ...] / xp.maximum(cells.sizes, 1.0)]),
        row_sum(masks),
        xp.astype(keys & (WIDEST - 1), xp.float32),
    ]


def _reduced(backend: Backend, count: int, *tables: Array) -> list[Array]:
    return by_rows(backend, partial(_of_rows, backend, count), *tables)


def reduce_to_sectors(backend: Backend, contours: Contours, registration: Registration) -> Sectors:
    """Divide the points that lie on the wall's two surfaces among sectors, and average each."""
    table, count = contours.table, SECTORS if contours.short_axis.all() else 2 * SECTORS
    centres, means, sizes, in_order = backend.replayed(
        _reduced,
        count,
        table.position,
        table.surface,
        table.weight,
        *_frames(contours, registration),
    )
    means = means.reshape(3, -1, 2, count)
    handedness = int(np.sign(contours.stack_normal @ registration.stack.up))
    return Sectors(
        centres.swapaxes(1, 2),
        means[:2],
        means[2],
        sizes[..., 0].T.astype(int),
        in_order,
        np.arange(2 * SECTORS, dtype=np.int32)[::handedness][:count],
    )
