"""What the array API lacks, on numpy's or CuPy's own arrays. Call these through `Backend.on_raw`.

CuPy's `sort`, `bincount` and `nonzero` wait for the device, so a CUDA graph cannot hold them. These
do not wait, and none depends on the order in which a GPU's threads run.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from myofield.arrays import Array, library_of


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
SCATTERS = {
    how: Kernel(
        "raw int32 index, raw int32 values, int32 length, int32 count",
        "raw int32 table",
        f"if (values[i]) {atomic}(&table[i / length * count + index[i % length]], values[i]);",
        f"myofield_scatter_{how}",
    )
    for how, atomic in (("add", "atomicAdd"), ("maximum", "atomicMax"))
}


@cache
def compiled(kernel: Kernel) -> Any:
    """The kernel as a function of CuPy's arrays, which compiles at its first call."""
    import cupy

    return cupy.ElementwiseKernel(*kernel)


def on_host(raw: Array) -> bool:
    return isinstance(raw, np.ndarray)


def _flat(raw: Array, dtype: Any = np.int32) -> Array:
    return raw.astype(dtype, copy=False).ravel()


def sorted_rows(keys: Array) -> Array:
    """Keys (R, P) of int32, in rising order along each row."""
    if on_host(keys):
        return np.sort(keys, axis=1)
    ordered = library_of(keys).empty(keys.size, np.int32)
    compiled(SORT)(_flat(keys), keys.shape[1], ordered, size=keys.size)
    return ordered.reshape(keys.shape)


def tallied(bins: Array, values: Array, count: int) -> Array:
    """(C, R, count): the sums of values (C, R, P) by their bins (R, P), from 0 to `count` - 1."""
    (channels, rows, width), size = values.shape, len(bins) * count
    if on_host(bins):
        cells = (bins + np.arange(0, size, count)[:, None]).ravel()
        sums = np.array([np.bincount(cells, each.ravel(), size) for each in values], np.float32)
    else:
        sums = library_of(bins).empty(channels * size, np.float32)
        arrays = _flat(bins), _flat(values, np.float32)
        compiled(TALLY)(*arrays, rows, width, count, sums, size=sums.size)
    return sums.reshape(channels, rows, count)


def scattered(index: Array, values: Array, count: int, how: str = "add") -> Array:
    """(C, count): zeros, joined by `add` or `maximum` with values (C, N) at their index (N,).

    All are int32, whose sums come out the same in any order. No index may be negative.
    """
    table = library_of(index).zeros((len(values), count), np.int32)
    if on_host(index):
        for row, each in zip(table, values, strict=True):
            getattr(np, how).at(row, index, each)
    else:
        arrays = _flat(index), _flat(values)
        compiled(SCATTERS[how])(*arrays, index.size, count, table.ravel(), size=values.size)
    return table


def listed(mask: Array, room: int | None) -> Array:
    """(room,) of int32: the first places at which a flattened mask holds, and then -1.

    With no `room`, it lists every place and one -1, and a GPU must be waited for.
    """
    library = library_of(mask)
    if room is None:
        return library.append(library.flatnonzero(mask), -1).astype(np.int32)
    so_far = library.cumsum(mask.ravel(), dtype=np.int32)
    places = library.searchsorted(so_far, library.arange(1, room + 1, dtype=np.int32))
    return library.where(places < mask.size, places, -1).astype(np.int32)
