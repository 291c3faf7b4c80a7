"""The ONNX operators of the shape and motion graphs, as functions of numpy or CuPy arrays.

A function takes the operator's inputs by position and its attributes by name. Shapes and indices
are int64 and stay on the host, so nothing here waits for the device.
"""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from myofield.arrays import Array, namespace


class Elementwise(NamedTuple):
    on_host: Callable[..., Array]
    in_cuda: str
    """A C expression in floats, with the inputs as fields to format."""


ELEMENTWISE = {
    "Add": Elementwise(np.add, "({0} + {1})"),
    "Sub": Elementwise(np.subtract, "({0} - {1})"),
    "Mul": Elementwise(np.multiply, "({0} * {1})"),
    "Div": Elementwise(np.divide, "({0} / {1})"),
    "Pow": Elementwise(np.power, "powf({0}, {1})"),
    "Neg": Elementwise(np.negative, "(-{0})"),
    "Reciprocal": Elementwise(np.reciprocal, "(1.0f / {0})"),
    "Sqrt": Elementwise(np.sqrt, "sqrtf({0})"),
    "Exp": Elementwise(np.exp, "expf({0})"),
    "Sin": Elementwise(np.sin, "sinf({0})"),
    "Cos": Elementwise(np.cos, "cosf({0})"),
    "Tanh": Elementwise(np.tanh, "tanhf({0})"),
    "Sigmoid": Elementwise(lambda x: 0.5 + 0.5 * np.tanh(0.5 * x), "(1.0f / (1.0f + expf(-{0})))"),
    "Relu": Elementwise(lambda x: np.maximum(x, 0), "fmaxf({0}, 0.0f)"),
    "Sign": Elementwise(np.sign, "(float)(({0} > 0.0f) - ({0} < 0.0f))"),
}


def _along(axis: int, rank: int, part: slice) -> tuple[slice, ...]:
    return (slice(None),) * (axis % rank) + (part,)


def _matmul(a: Array, b: Array) -> Array:
    if b.ndim == 2:  # as one product, and not as a batch
        return (a.reshape(-1, b.shape[0]) @ b).reshape(*a.shape[:-1], b.shape[1])
    return a @ b


def _gemm(a: Array, b: Array, c: Array = None, **options: float) -> Array:
    product = (a.T if options.get("transA") else a) @ (b.T if options.get("transB") else b)
    if (alpha := options.get("alpha", 1)) != 1:
        product *= alpha
    return product if c is None else product + options.get("beta", 1) * c


def _reshape(x: Array, shape: Array, allowzero: int = 0) -> Array:
    return x.reshape([n if n or allowzero else x.shape[i] for i, n in enumerate(shape.tolist())])


def _slice(x: Array, starts: Array, ends: Array, axes: Array = None, steps: Array = None) -> Array:
    for i, axis in enumerate(range(len(starts)) if axes is None else axes.tolist()):
        part = slice(int(starts[i]), int(ends[i]), 1 if steps is None else int(steps[i]))
        x = x[_along(axis, x.ndim, part)]
    return x


def _split(x: Array, sizes: Array = None, axis: int = 0, num_outputs: int = 1) -> list[Array]:
    lengths = [-(-x.shape[axis] // num_outputs)] * num_outputs if sizes is None else sizes.tolist()
    return [x[_along(axis, x.ndim, slice(*ends))] for ends in pairwise([0, *accumulate(lengths)])]


def _pad(x: Array, pads: Array, value: Array = None, mode: bytes = b"constant") -> Array:
    if mode != b"constant":
        raise NotImplementedError(f"the operator table has no Pad of mode {mode!r}")
    before, after = pads.reshape(2, -1)
    padded = namespace(x).empty(tuple((before + x.shape + after).tolist()), dtype=x.dtype)
    padded[...] = 0 if value is None else value
    padded[
        tuple(slice(start, start + n) for start, n in zip(before.tolist(), x.shape, strict=True))
    ] = x
    return padded


def _reduce_sum(x: Array, axes: Array, keepdims: int = 1, **_: int) -> Array:
    return x.sum(axis=tuple(axes.tolist()), keepdims=bool(keepdims))


def _expand(x: Array, shape: Array) -> Array:
    return namespace(x).broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape.tolist())))


def _unsqueeze(x: Array, axes: Array) -> Array:
    shape, rank = list(x.shape), x.ndim + axes.size
    for axis in sorted((axes.ravel() % rank).tolist()):
        shape.insert(axis, 1)
    return x.reshape(shape)


OPERATORS: dict[str, Callable[..., Array | Sequence[Any]]] = {
    "MatMul": _matmul,
    "Gemm": _gemm,
    "Reshape": _reshape,
    "Slice": _slice,
    "Split": _split,
    "Pad": _pad,
    "ReduceSum": _reduce_sum,
    "Expand": _expand,
    "Unsqueeze": _unsqueeze,
    "Squeeze": lambda x, axes=None: x.squeeze(None if axes is None else tuple(axes.tolist())),
    "Transpose": lambda x, perm: x.transpose(perm),
    "Concat": lambda *parts, axis: namespace(parts[0]).concat(parts, axis=axis),
    "Shape": lambda x, start=0, end=None: np.array(x.shape[start:end], np.int64),
    "Cast": lambda x, to: x.astype(tensor_dtype_to_np_dtype(to)),
    "Identity": lambda x: x,
    **{name: operator.on_host for name, operator in ELEMENTWISE.items()},
}
