"""Traced points to a table in which each has its surface, and the rings that those form."""

from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, as_number, grown
from myofield.backends.interface import Backend
from myofield.backends.kernels import tallied
from myofield.contours.cells import row_sum
from myofield.contours.rings import measure_rings
from myofield.contours.surfaces import split_surfaces
from myofield.contours.table import NO_SURFACE, ROWS, Layout, Table, lay_out
from myofield.contours.tracing import Points
from myofield.data.study import PointKind
from myofield.geometry.ed_space import EPI

PHASES = (32,)
"""To which a GPU pads them."""
ENDOCARDIUM, EPICARDIUM, UNLABELLED = (
    float(kind) for kind in (PointKind.ENDOCARDIUM, PointKind.EPICARDIUM, PointKind.UNLABELLED)
)


class _Unlabelled(NamedTuple):
    """The G rows of a table that have points without a label."""

    rows: Array
    """(G,)"""
    real: Array
    """(G, 1), zero for padding."""
    slots: Array
    """(R,), where each row of the table is among them."""
    axis: Array
    """(2, G, 1), as in `split_surfaces`."""
    any_lengthwise: bool
    phase: Array
    """(1, R)"""
    phases: int
    scraps: Array
    """(R, 1), whether these points are all the epicardium's."""


def _guessed(
    backend: Backend, position: Array, kinds: Array, known: Array, some: _Unlabelled
) -> Array:
    """The `known` surfaces (R, P), with those of the unlabelled points filled in."""
    xp, unknown = backend.xp, as_number(kinds == UNLABELLED)
    sides, paired = split_surfaces(
        backend,
        xp.take(position, some.rows, axis=1),
        xp.take(unknown, some.rows, axis=0) * some.real,
        some.axis,
        any_lengthwise=some.any_lengthwise,
    )
    sides, paired = (xp.take(values, some.slots, axis=0) for values in (sides, paired))
    lone = unknown * (1 - paired)
    surface = xp.where(unknown * paired > 0, sides, known)
    # A lone outline is the wall beyond the cavity's end, unless the phase has no other kind:
    # then only the endocardium was drawn, as is usual outside ED.
    lead = row_sum(as_number(surface >= 0) - lone).T[None, ...]
    lead = backend.on_raw(tallied, some.phase, lead, some.phases)
    mostly_paired = as_number(xp.take(lead[0, 0, :], some.phase[0, :]) > 0)[:, None]
    surface = xp.where(lone > 0, mostly_paired, surface)
    return xp.where(some.scraps * unknown * (surface + 1) > 0, float(EPI), surface)


def _labelled(backend: Backend, layout: Layout, unlabelled: _Unlabelled | None) -> list[Array]:
    position, kinds, weight = layout.gathered(backend)
    surface = NO_SURFACE + as_number(kinds == ENDOCARDIUM) + 2 * as_number(kinds == EPICARDIUM)
    if unlabelled:
        surface = _guessed(backend, position, kinds, surface, unlabelled)
    return [position, surface, weight, *measure_rings(backend, position, surface)]


class Labelling:
    """One study's points on their way into a `Table`.

    `readers` (S, 2, 3) read a position in each plane, and `axis` (S, 2) is as in `split_surfaces`.
    """

    def __init__(self, backend: Backend, points: Points, readers: Array, axis: Array) -> None:
        self._backend, self._unlabelled = backend, None
        self._layout, images, image = lay_out(backend, points, readers)
        room, self._images = len(self._layout.sizes), len(images)
        self._phase, self._plane = (grown(part, room) for part in np.divmod(images, len(readers)))
        self.guessed = np.zeros(images[-1] + 1, bool)
        self.guessed[image[points.kinds == PointKind.UNLABELLED.value]] = True
        self.guessed = grown(self.guessed[images], room)
        """(R,), whether a row has points without a label."""
        if len(rows := np.flatnonzero(self.guessed)):
            some, axes = backend.capacity(len(rows), ROWS), axis[self._plane[rows]]
            self._unlabelled = _Unlabelled(
                grown(rows, some),
                grown(np.ones((len(rows), 1)), some),
                (np.cumsum(self.guessed) - 1).clip(0),
                grown(axes, some).T[..., None],
                bool(axes.any()),
                self._phase[None],
                backend.capacity(int(self._phase.max()) + 1, PHASES),
                np.zeros((room, 1)),
            )

    def table(self, scraps: Array | None = None) -> tuple[Table, Array]:
        """The table, and what `read_rings` takes. In `scraps` (R,), the guess is the epicardium."""
        unlabelled = self._unlabelled
        if unlabelled and scraps is not None:
            unlabelled = unlabelled._replace(scraps=scraps[:, None].astype(float))
        position, surface, weight, rings = self._backend.replayed(
            _labelled, self._layout, unlabelled
        )
        return Table(position, surface, weight, self._phase, self._plane, self._images), rings
