"""Sort or tally each row of a table, on numpy's or CuPy's own arrays. Use `Backend.on_raw`.

CuPy's `sort` and `bincount` wait for the device, so a CUDA graph cannot hold them. Rows are short,
so each of a GPU's threads reads a whole one instead. That also fixes the order of every sum.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from myofield.arrays import Array


class Kernel(NamedTuple):
    """The arguments of `cupy.ElementwiseKernel`. The body runs once for each index `i`."""

    inputs: str
    outputs: str
    body: str
    name: str


SORT = Kernel(
    "raw int32 keys, int32 width",
    "raw int32 ordered",
    """
    const long long first = i / width * width;
    const int key = keys[i];
    int rank = 0;
    for (long long j = first; j < first + width; j++)
        rank += keys[j] < key || (keys[j] == key && j < i);
    ordered[first + rank] = key;
    """,
    "myofield_sort",
)
TALLY = Kernel(
    "raw int32 bins, raw float32 values, int32 rows, int32 width, int32 count",
    "raw float32 sums",
    """
    const long long row = i / count, of_bins = row % rows * width;
    const int bin = i % count;
    double sum = 0;
    for (int j = 0; j < width; j++)
        if (bins[of_bins + j] == bin) sum += values[row * width + j];
    sums[i] = sum;
    """,
    "myofield_tally",
)


@cache
def on_gpu(kernel: Kernel) -> Any:
    """The kernel as a function of CuPy's arrays, which compiles at its first call."""
    import cupy

    return cupy.ElementwiseKernel(*kernel)


def sorted_rows(keys: Array) -> Array:
    """Keys (R, P) of int32, in rising order along each row."""
    if isinstance(keys, np.ndarray):
        return np.sort(keys, axis=1)
    return on_gpu(SORT)(keys.ravel(), keys.shape[1], size=keys.size).reshape(keys.shape)


def tallied(bins: Array, values: Array, count: int) -> Array:
    """(C, R, count): the sums of values (C, R, P) by their bins (R, P), from 0 to `count` - 1."""
    (channels, rows, width), size = values.shape, len(bins) * count
    if isinstance(bins, np.ndarray):
        cells = (bins + np.arange(0, size, count)[:, None]).ravel()
        sums = np.array([np.bincount(cells, each.ravel(), size) for each in values], np.float32)
    else:
        sums = on_gpu(TALLY)(bins.ravel(), values.ravel(), rows, width, count, size=channels * size)
    return sums.reshape(channels, rows, count)
