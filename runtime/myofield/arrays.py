"""Arrays on the host or on a device.

Work for a device uses only the Python array API standard, so that one source serves numpy and CuPy.
"""

import math
from importlib import import_module
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A numpy array, or a backend's own array where a docstring says so."""


def namespace(array: Array) -> Any:
    """The array API module that `array` belongs to."""
    if isinstance(array, np.ndarray):
        return np
    if hasattr(array, "xp"):  # work that is being recorded
        return array.xp
    from array_api_compat import array_namespace

    return array_namespace(array)


def library_of(raw: Array) -> Any:
    """numpy or CuPy, whichever a raw array belongs to."""
    return np if isinstance(raw, np.ndarray) else import_module("cupy")


def lengths(vectors: Array) -> Array:
    """(..., D) to (...)."""
    xp = namespace(vectors)
    return xp.sqrt((vectors * vectors) @ xp.ones(vectors.shape[-1], dtype=vectors.dtype))


def components(vectors: Array) -> Array:
    """(..., 3) to (3, ...), in which each component lies together in memory."""
    return namespace(vectors).stack([vectors[..., axis] for axis in range(3)])


def crossed(u: Array, v: Array) -> Array:
    """The cross product of vectors (3, ...), whose components each lie together in memory."""
    parts = [u[i - 2, ...] * v[i - 1, ...] - u[i - 1, ...] * v[i - 2, ...] for i in range(3)]
    return namespace(parts[0]).stack(parts)


def as_number(condition: Array) -> Array:
    """1.0 where it holds, and 0.0 elsewhere."""
    xp = namespace(condition)
    return xp.astype(condition, xp.float32)


def clipped(values: Array, least: float, most: float) -> Array:
    xp = namespace(values)
    return xp.minimum(xp.maximum(values, least), most)


def taken(table: Array, index: Array) -> Array:
    """The entries of a flattened table, at an index of any shape."""
    xp = namespace(table)
    return xp.reshape(xp.take(xp.reshape(table, (-1,)), xp.reshape(index, (-1,))), index.shape)


def grown(array: Array, *sizes: int) -> Array:
    """A numpy array whose first axes are padded with zeros to these sizes."""
    if sizes == array.shape[: len(sizes)]:
        return array
    padded = np.zeros((*sizes, *array.shape[len(sizes) :]), array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded


class Padded:
    """An argument of a backend's work that stands for `grown` of the same, not yet copied."""

    def __init__(self, values: Array, *sizes: int) -> None:
        self.values, self.dtype = values, values.dtype
        self.shape = (*sizes, *values.shape[len(sizes) :])
        self.size = math.prod(self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return grown(self.values, *self.shape)


class HandedOver(np.ndarray):
    """Memory that its maker fills once and then leaves alone, so `read_only` need not copy it."""


def read_only(values: Any, dtype: Any = None) -> Array:
    """A copy on the host that cannot be changed. A view of bytes already cannot, and stays."""
    owner = values
    while isinstance(owner, np.ndarray) and not isinstance(owner, HandedOver):
        owner = owner.base
    array = np.array(
        values, dtype=dtype, copy=None if isinstance(owner, bytes | HandedOver) else True
    )
    array.flags.writeable = False
    return array


def handed_over(values: Array) -> Array:
    """`read_only`, with no copy, of an array that nothing else refers to."""
    return read_only(np.ascontiguousarray(values).view(HandedOver))
