"""Statistics of many contours at once, on a backend.

Each row of a table (R, P) holds the points of one image. Masks are floats, so that they can be
summed, and positions are (2, R, P), in the axes of the row's plane.
"""

import math

import numpy as np

from myofield.arrays import Array, clipped, namespace, taken
from myofield.backends.interface import Backend
from myofield.backends.kernels import sorted_rows, tallied

VALUE_BITS, STEPS_PER_UNIT = 24, 2**14
"""Of a key to sort by. Values from 0 to 1,024 keep four decimals, and the cell gets seven bits."""


def row_sum(values: Array) -> Array:
    """(..., R, 1), of values (..., R, P)."""
    xp = namespace(values)
    return (values @ xp.ones(values.shape[-1], dtype=xp.float32))[..., None]


def shares_of(weights: Array) -> Array:
    """Weights (..., R, P) that add up to 1 in each row, or to 0."""
    return weights * (1 / namespace(weights).maximum(row_sum(weights), 1e-12))


def polar(offsets: Array) -> tuple[Array, Array]:
    """The lengths of offsets (2, ...), and their directions from 0 up to but excluding 1."""
    xp, x, y = namespace(offsets), offsets[0, ...], offsets[1, ...]
    turns = xp.atan2(y, x) * (0.5 / math.pi) + 1
    return xp.sqrt(x * x + y * y), turns - xp.floor(turns)


def circle_centres(positions: Array, shares: Array) -> Array:
    """(2, ..., R, 1): the centre of the circle through each row's points, even of an arc's."""
    xp = namespace(positions)
    middle_x, middle_y = (row_sum(positions[axis, ...] * shares) for axis in range(2))
    x, y = positions[0, ...] - middle_x, positions[1, ...] - middle_y
    wx, wy, squared = x * shares, y * shares, x * x + y * y
    xx, yy, xy = row_sum(wx * x), row_sum(wy * y), row_sum(wx * y)
    skew_x, skew_y = row_sum(wx * squared), row_sum(wy * squared)
    # The ridge keeps the centre of a straight line finite.
    ridge = (xx + yy) * 0.0005 + 1e-9
    xx, yy = xx + ridge, yy + ridge
    twice_determinant = 2 * (xx * yy - xy * xy)
    return xp.stack(
        [
            middle_x + (yy * skew_x - xy * skew_y) / twice_determinant,
            middle_y + (xx * skew_y - xy * skew_x) / twice_determinant,
        ]
    )


def row_starts(backend: Backend, table: Array) -> Array:
    """(R, 1): where each row of a table (R, ...) starts, once that is flattened."""
    rows, size = table.shape[0], math.prod(table.shape[1:])
    return backend.to_device(np.arange(0, rows * size, size, dtype=np.int32)[:, None])


class Cells:
    """The points of each row that are `kept` (R, P), divided among `count` cells of that row.

    `cell` (R, P) is a whole number as a float. With none, a row is one cell.
    """

    def __init__(self, backend: Backend, kept: Array, cell: Array = 0.0, count: int = 1) -> None:
        xp, self._backend, self._count = backend.xp, backend, count
        self._bins = xp.astype(count + kept * (cell - count), xp.int32)
        self.sizes = row_sum(kept) if count == 1 else self.sums(kept[None, ...])[0, ...]
        """(R, count)"""

    def sums(self, values: Array) -> Array:
        """(C, R, count), of values (C, R, P)."""
        return self._backend.on_raw(tallied, self._bins, values, self._count + 1)[..., :-1]

    def quantiles(self, values: Array, *shares: float, interpolated: bool = False) -> list[Array]:
        """(R, count) for each share, of values from 0 to 1,024. An empty cell's mean nothing.

        Each is the nearest of the values, unless it is `interpolated`.
        """
        backend, xp, most = self._backend, self._backend.xp, 2**VALUE_BITS - 1
        steps = xp.astype(clipped(values * STEPS_PER_UNIT, 0.0, float(most)), xp.int32)
        keys = backend.on_raw(sorted_rows, (self._bins << VALUE_BITS) | steps)
        before = self.sizes @ backend.to_device(np.tri(self._count, k=-1).T)

        def at(rank: Array) -> Array:
            column = xp.astype(clipped(before + rank, 0.0, values.shape[1] - 1.0), xp.int32)
            found = taken(keys, column + row_starts(backend, keys)) & most
            return xp.astype(found, xp.float32) / STEPS_PER_UNIT

        def quantile(share: float) -> Array:
            rank = share * (self.sizes - 1)
            if not interpolated:
                return at(xp.round(rank))
            below = at(whole := xp.floor(rank))
            return below + (rank - whole) * (at(whole + 1) - below)

        return list(map(quantile, shares))
