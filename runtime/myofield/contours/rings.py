"""The size and place of each short-axis contour."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from myofield.arrays import Array, as_number, clipped
from myofield.backends.interface import Backend
from myofield.contours.cells import Cells, circle_centres, polar, row_sum, shares_of
from myofield.contours.table import Table, by_rows
from myofield.geometry.ed_space import ENDO, EPI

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


def of_each_surface(surface: Array, backend: Backend) -> Array:
    """(2, R, P): the masks of the endocardium's points and of the epicardium's."""
    return as_number(surface == backend.to_device(np.reshape([ENDO, EPI], (2, 1, 1)) * 1.0))


def _measured(backend: Backend, position: Array, surface: Array) -> list[Array]:
    xp, masks = backend.xp, of_each_surface(surface, backend)
    sizes, shares = row_sum(masks), shares_of(masks)
    for first in (True, False):  # the second time without the outliers of the first
        centre = circle_centres(position, shares)
        offsets = position - xp.where(surface == EPI, centre[:, EPI, ...], centre[:, ENDO, ...])
        distance, turn = polar(offsets)
        radius = row_sum(distance * shares)
        if first:
            astray = xp.minimum(xp.abs(distance - radius) / (0.3 * radius + 1), 1e3) ** 2
            shares = shares_of(masks / (1 + astray**2))
    octant = xp.floor(turn * OCTANTS) + OCTANTS * surface
    filled = Cells(backend, xp.sum(masks, axis=0), octant, 2 * OCTANTS).sizes
    filled = xp.stack([filled[:, :OCTANTS], filled[:, OCTANTS:]])
    reached = row_sum(as_number(filled * (5 * OCTANTS) > sizes))
    closed = as_number(reached >= clipped(xp.floor((2 * sizes + 0.5) / 3), 3.0, float(OCTANTS)))
    sums = row_sum(position[:, None, ...] * masks)
    return [xp.concat([xp.stack([sizes, closed, radius]), centre, sums])]


def measure_rings(backend: Backend, position: Array, surface: Array) -> list[Array]:
    """Work on a backend, which gives `read_rings` its numbers from the columns of a `Table`."""
    return by_rows(backend, partial(_measured, backend), position, surface)


def read_rings(measured: Array, table: Table, in_stack: Array) -> tuple[Rings, complex]:
    """The rings, and the mean position of the points of the images that are `in_stack` (T, S)."""
    found, rows = np.zeros((len(measured), *in_stack.shape, 2)), slice(table.images)
    found[:, table.phase[rows], table.plane[rows]] = measured[:, :, rows, 0].mT
    sizes, closed, radius_mm, x, y, sum_x, sum_y = found
    middle = complex(sum_x[in_stack].sum(), sum_y[in_stack].sum()) / max(sizes[in_stack].sum(), 1)
    return Rings(sizes >= 3, closed > 0, x + 1j * y, radius_mm), middle


def false_cavities(rings: Rings, stack: Array) -> Array:
    """(phases, planes): where what was taken for a cavity is part of a scrap of the basal wall.

    `stack` lists the short-axis planes in order.
    """
    found, drawn = np.zeros(rings.drawn.shape[:2], bool), rings.drawn[:, stack, ENDO]
    phase = np.flatnonzero(drawn.sum(axis=1) > 2)[:, None]
    # The planes with a cavity come first, and in order.
    planes = stack[np.argsort(~drawn, axis=1, kind="stable")]
    last = drawn.sum(axis=1)[phase] - 1
    ends, beside = planes[phase, last * [0, 1]], planes[phase, last * [0, 1] + [1, -1]]
    centre, radius_mm = rings.centre[..., ENDO], rings.radius_mm.max(axis=2)
    limit_mm = SCRAP_SHARE * radius_mm[phase, beside]
    apart_mm = np.abs(centre[phase, ends] - centre[phase, beside])
    found[phase, ends] = (radius_mm[phase, ends] < limit_mm) & (apart_mm > limit_mm)
    return found
