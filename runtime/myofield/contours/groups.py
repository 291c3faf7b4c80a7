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


def group_quantiles(values: Array, group: Array, count: int, *shares: float) -> list[Array]:
    """For each share, (count,) of values that are not negative; NaN for an empty group."""
    checkpoint()
    stride = values.max(initial=0) + 1
    ordered = np.append(np.sort(group * stride + values), 0)
    sizes = np.bincount(group, minlength=count)
    starts = np.cumsum(sizes) - sizes
    offsets = np.where(sizes > 0, np.arange(count) * stride, np.nan)
    return [
        ordered[starts + np.rint(s * (sizes - 1).clip(0)).astype(int)] - offsets for s in shares
    ]


def circle_centres(
    positions: Array, group: Array, count: int, weights: Array | None = None
) -> Array:
    """The centre (count,) of the circle through each group of complex positions, arcs included."""
    centroid = group_mean(positions, group, count, weights)
    total = np.maximum(_sums(weights, group, count), 1e-12)
    x, y = positions.real - centroid.real[group], positions.imag - centroid.imag[group]
    wx, wy, squared = (
        x if weights is None else x * weights,
        y if weights is None else y * weights,
        x * x + y * y,
    )
    xx, yy, xy, skew_x, skew_y = (
        _sums(a * b, group, count) / total
        for a, b in ((wx, x), (wy, y), (wx, y), (wx, squared), (wy, squared))
    )
    spread, stretch, skew = (xx + yy) * 1.001 + 1e-9, xx - yy + 2j * xy, skew_x + 1j * skew_y
    return centroid + (spread * skew - stretch * skew.conj()) / (spread**2 - np.abs(stretch) ** 2)


def turn_fraction(offsets: Array) -> Array:
    """The direction of complex offsets, from 0 up to but excluding 1."""
    checkpoint()
    turns = np.angle(offsets) * (0.5 / np.pi) + (1 + 1e-9)
    return turns - np.floor(turns)
