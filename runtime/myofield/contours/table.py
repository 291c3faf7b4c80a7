"""Contour points as a table with one row for each image, which a GPU can work on as a whole."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, Padded, as_number, grown, taken
from myofield.backends.interface import Backend
from myofield.contours.tracing import Points

NO_SURFACE = -1.0
"""Of padding, valve points and strays."""
ROWS, WIDTHS, POINTS = (32, 256, 384), (256, 512), (8192, 131072)
"""The sizes to which a GPU pads the table and the points that fill it."""
WIDEST = 4096
"""Points of a row: ten to each millimetre of both contours."""
WIDEST_OF_MEAN = 8
"""No image of a heart has this many times the mean's points, and its row would widen them all."""
CELLS_PER_POINT = 40
"""Of a table, that cost as much as one of a backend's points."""


@dataclass(frozen=True)
class Table:
    """R rows of P points, as numpy arrays. The first `images` rows are not padding."""

    position: Array
    """(2, R, P), in the axes of the row's plane."""
    surface: Array
    """(R, P), ENDO, EPI or `NO_SURFACE`, as floats."""
    weight: Array
    """(R, P)"""
    phase: Array
    plane: Array
    """(R,), in rising order of phase and then of plane."""
    images: int

    def rows(self, chosen: Array) -> Array:
        """The rows of the images that are `chosen` (T, S)."""
        return np.flatnonzero(chosen[self.phase[: self.images], self.plane[: self.images]])

    def of_rows(self, rows: Array, surface: int | None = None) -> tuple[Array, Array]:
        """Complex positions (N,) of these rows' points on one surface or both, and their rows."""
        surfaces = self.surface[rows]
        kept = surfaces >= 0 if surface is None else surfaces == surface
        x, y = (part[rows][kept] for part in self.position)
        return x + 1j * y.astype(float), rows.repeat(kept.sum(axis=1))


class Layout(NamedTuple):
    """Traced points, and which of them fill each row. These are arguments of a backend's work."""

    points_mm: Array
    kinds: Array
    weight: Array
    order: Array
    """(N,), by row."""
    starts: Array
    """(R, 1), in that order."""
    sizes: Array
    """(R, 1). A row with more points than the table is wide gets an even sample."""
    readers: Array
    """(R, 2, 3): the directions whose products with a point give its position."""
    width: int

    def gathered(self, backend: Backend) -> tuple[Array, Array, Array]:
        """Positions (2, R, P), kinds (R, P) as floats, which are -1 in padding, and weights."""
        xp = backend.xp
        columns = backend.to_device(np.arange(self.width, dtype=np.float32))
        real = as_number(columns < self.sizes)
        steps = real * columns * xp.maximum(self.sizes / self.width, 1.0)
        index = taken(self.order, self.starts + xp.astype(steps, xp.int32))
        points_mm = xp.take(self.points_mm, xp.reshape(index, (-1,)), axis=0)
        position = self.readers @ xp.reshape(points_mm, (*index.shape, 3)).mT
        kinds = (xp.astype(taken(self.kinds, index), xp.float32) + 1) * real - 1
        return xp.stack([position[:, 0, :], position[:, 1, :]]), kinds, taken(self.weight, index)


def lay_out(backend: Backend, points: Points, readers: Array) -> tuple[Layout, Array, Array]:
    """Give each image that has points a row. `readers` (S, 2, 3) are by plane.

    Returns the layout, the number (phase * S + plane) of each row's image, and each point's.
    """
    image = points.phase * len(readers) + points.plane
    sizes = np.bincount(image)
    # numpy sorts keys of 16 bits in linear time.
    order = np.argsort(image.astype(np.uint16) if len(sizes) <= 2**16 else image, kind="stable")
    images = np.flatnonzero(sizes)
    sizes = sizes[images]
    width = min(int(sizes.max()), WIDEST, WIDEST_OF_MEAN * int(sizes.mean()))
    rows, room = backend.capacity(len(images), ROWS), backend.capacity(len(image), POINTS)
    layout = Layout(
        Padded(points.points_mm, room),
        Padded(points.kinds, room),
        Padded(points.weight, room),
        Padded(order, room),
        grown((np.cumsum(sizes) - sizes)[:, None], rows),
        grown(sizes[:, None].astype(np.float32), rows),
        grown(readers[images % len(readers)], rows),
        backend.capacity(width, WIDTHS),
    )
    return layout, images, image


def by_rows(backend: Backend, work: Callable[..., Sequence[Array]], *tables: Array) -> list[Array]:
    """`work` on batches of rows. They are the last axis but one of its tables and its results."""
    *_, rows, width = tables[0].shape
    batches = backend.phase_batches(rows, max(1, width // CELLS_PER_POINT))
    if len(batches) == 1:
        return list(work(*tables))
    parts = backend.map(lambda batch: work(*(table[..., batch, :] for table in tables)), batches)
    return [backend.xp.concat(pieces, axis=-2) for pieces in zip(*parts, strict=True)]
