"""Statistics of many contours at once. `group` (N,) says which of `count` groups a value is in."""

import numpy as np

from myofield.arrays import Array
from myofield.system.cancellation import checkpoint


def _sums(values: Array, group: Array, count: int) -> Array:
    checkpoint()
    return np.bincount(group, values, count)


def group_mean(values: Array, group: Array, count: int, weights: Array | None = None) -> Array:
    """(count,), real or complex; zero for an empty group."""
    total = np.maximum(_sums(weights, group, count), 1e-12)
    values = values if weights is None else values * weights
    if np.iscomplexobj(values):
        return (_sums(values.real, group, count) + 1j * _sums(values.imag, group, count)) / total
    return _sums(values, group, count) / total


def group_centroids(rows: Array, group: Array, count: int = 0) -> Array:
    """(at least `count`, D): `group_mean` of each column of rows (N, D)."""
    return np.column_stack([group_mean(column, group, count) for column in rows.T])


def group_order(values: Array, group: Array) -> Array:
    """The order by group, and within each by values that are not negative, to single precision."""
    checkpoint()
    # Such floats sort as their bits do, and numpy sorts keys of 16 bits in linear time.
    bits = np.abs(values, dtype=np.float32).view(np.uint32)
    keys = [bits, bits >> 16, group] + [group >> 16] * bool(group.max(initial=0) >> 16)
    return np.lexsort([key.astype(np.uint16) for key in keys])


def group_quantiles(values: Array, group: Array, count: int, *shares: float) -> list[Array]:
    """For each share, (count,) of values that are not negative; NaN for an empty group."""
    order, sizes = group_order(values, group), np.bincount(group, minlength=count)
    filled = np.flatnonzero(sizes)
    starts, tables = (np.cumsum(sizes) - sizes)[filled], np.full((len(shares), count), np.nan)
    for table, share in zip(tables, shares, strict=True):
        table[filled] = values[order[starts + np.rint(share * (sizes[filled] - 1)).astype(int)]]
    return list(tables)
