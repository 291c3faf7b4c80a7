"""The part of the array API standard that a CUDA graph can record.

Nothing here waits for the device, uploads, or has a shape that depends on values. So an array has
no truth value, no mask can index it, and there is no `nonzero`: work that needs one of those fails
at once, with or without a GPU.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial, partialmethod
from typing import Any, Protocol

import numpy as np

from myofield.arrays import Array
from myofield.backends.operators import concat, matmul

ELEMENTWISE = {
    **{name: name for name in ("abs", "sign", "sqrt", "exp", "log", "cos", "sin")},
    **{name: name for name in ("maximum", "minimum", "where", "floor")},
    "atan2": "arctan2",
    "round": "rint",
}
"""The standard's names, and those of numpy and CuPy."""
REDUCTIONS = ("sum", "max", "min", "argmin")


class Device(Protocol):
    library: Any
    """CuPy, or numpy."""

    def issue(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any: ...
    def constant(self, values: Array) -> Array: ...
    def product(self, a: Array, b: Array) -> Array: ...


class Recorded:
    """An array on the device, which allows only what can be recorded."""

    __array_ufunc__ = None  # so that numpy leaves `numpy_array + this` to us, who refuse it

    def __init__(self, xp: "Recordable", raw: Array) -> None:
        self.xp, self.raw = xp, raw
        self.shape, self.ndim, self.dtype = raw.shape, raw.ndim, raw.dtype

    def _wait(self, *_: Any, **__: Any) -> Any:
        raise TypeError("recorded work cannot wait for an array's values")

    __bool__ = __int__ = __float__ = __index__ = __array__ = __iter__ = _wait

    def __getitem__(self, index: Any) -> "Recorded":
        parts = index if isinstance(index, tuple) else (index,)
        if not all(part is None or part is ... or type(part) in (int, slice) for part in parts):
            raise TypeError("recorded work indexes only by whole numbers and slices")
        return self.xp.call(operator.getitem, self, index)

    def _binary(self, function: Callable[..., Array], other: Any) -> "Recorded":
        return self.xp.call(function, self, other)

    def _reflected(self, function: Callable[..., Array], other: Any) -> "Recorded":
        return self.xp.call(function, other, self)

    __add__ = __radd__ = partialmethod(_binary, operator.add)
    __mul__ = __rmul__ = partialmethod(_binary, operator.mul)
    __sub__ = partialmethod(_binary, operator.sub)
    __rsub__ = partialmethod(_reflected, operator.sub)
    __truediv__ = partialmethod(_binary, operator.truediv)
    __rtruediv__ = partialmethod(_reflected, operator.truediv)
    __floordiv__ = partialmethod(_binary, operator.floordiv)
    __pow__ = partialmethod(_binary, operator.pow)
    __lt__ = partialmethod(_binary, operator.lt)
    __gt__ = partialmethod(_binary, operator.gt)
    __le__ = partialmethod(_binary, operator.le)
    __ge__ = partialmethod(_binary, operator.ge)
    __eq__ = partialmethod(_binary, operator.eq)
    __ne__ = partialmethod(_binary, operator.ne)
    __and__ = partialmethod(_binary, operator.and_)
    __or__ = partialmethod(_binary, operator.or_)
    __lshift__ = partialmethod(_binary, operator.lshift)
    __rshift__ = partialmethod(_binary, operator.rshift)

    def __invert__(self) -> "Recorded":
        return self.xp.call(operator.invert, self)

    def __neg__(self) -> "Recorded":
        return self.xp.call(operator.neg, self)

    def __matmul__(self, other: "Recorded") -> "Recorded":
        if other.ndim == 1:
            return (self @ other[:, None])[..., 0]
        if self.ndim == 1:
            return (self[None, :] @ other)[..., 0, :]
        if self.dtype != np.float32 or other.dtype != np.float32:
            raise TypeError("recorded work multiplies only matrices of float32")
        return self.xp.call(partial(matmul, self.xp.device.product), self, other)

    @property
    def mT(self) -> "Recorded":  # noqa: N802
        return self.xp.permute_dims(self, (*range(self.ndim - 2), self.ndim - 1, self.ndim - 2))

    T = mT


class Recordable:
    """The namespace of `Recorded` arrays."""

    float32, int32, uint8 = np.float32, np.int32, np.uint8

    def __init__(self, device: Device) -> None:
        self.device, library = device, device.library
        for name, theirs in ELEMENTWISE.items():
            setattr(self, name, partial(self.call, getattr(library, theirs)))
        for name in (*REDUCTIONS, "reshape", "broadcast_to", "take"):
            setattr(self, name, partial(self.call, getattr(library, name)))

    def call(self, function: Callable[..., Array], *arguments: Any, **options: Any) -> Recorded:
        """Run a function of the library's own arrays."""
        if any(isinstance(argument, np.ndarray | np.generic) for argument in arguments):
            raise TypeError("recorded work cannot mix in an array of the host")
        raw = (each.raw if isinstance(each, Recorded) else each for each in arguments)
        return Recorded(self, self.device.issue(function, *raw, **options))

    def asarray(self, values: Array) -> Recorded:
        """A constant. It cannot depend on the work's arrays, since their values cannot be read."""
        return Recorded(self, self.device.constant(values))

    def zeros(self, shape: int | tuple[int, ...], *, dtype: Any) -> Recorded:
        return self.asarray(np.zeros(shape, dtype))

    def ones(self, shape: int | tuple[int, ...], *, dtype: Any) -> Recorded:
        return self.asarray(np.ones(shape, dtype))

    def astype(self, x: Recorded, dtype: Any) -> Recorded:
        return self.call(lambda raw: raw.astype(dtype), x)

    def permute_dims(self, x: Recorded, axes: tuple[int, ...]) -> Recorded:
        return self.call(self.device.library.transpose, x, axes)

    def concat(self, parts: Sequence[Recorded], *, axis: int = 0) -> Recorded:
        return self.call(concat, *parts, axis=axis)

    def stack(self, parts: Sequence[Recorded], *, axis: int = 0) -> Recorded:
        before = (slice(None),) * (axis % (parts[0].ndim + 1))
        return self.concat([part[*before, None, ...] for part in parts], axis=axis)
