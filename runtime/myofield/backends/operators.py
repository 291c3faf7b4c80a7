"""The ONNX operators of the bundle's graphs, as functions of numpy or CuPy arrays.

A function takes the operator's inputs by position and its attributes by name. Shapes and indices
are int64 and stay on the host, so only Resize, whose factors are floats, waits for the device.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from myofield.arrays import Array, library_of, namespace

Product = Callable[[Array, Array], Array]


def _cast(x: Array, to: int) -> Array:
    from onnx.helper import tensor_dtype_to_np_dtype  # a plain install has no onnx

    return x.astype(tensor_dtype_to_np_dtype(to), copy=False)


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
    "Log": Elementwise(np.log, "logf({0})"),
    "Sin": Elementwise(np.sin, "sinf({0})"),
    "Cos": Elementwise(np.cos, "cosf({0})"),
    "Tanh": Elementwise(np.tanh, "tanhf({0})"),
    "Sigmoid": Elementwise(lambda x: 0.5 + 0.5 * np.tanh(0.5 * x), "(1.0f / (1.0f + expf(-{0})))"),
    "Relu": Elementwise(lambda x: np.maximum(x, 0), "fmaxf({0}, 0.0f)"),
    "Sign": Elementwise(np.sign, "(float)(({0} > 0.0f) - ({0} < 0.0f))"),
}


def _along(axis: int, rank: int, part: slice) -> tuple[slice, ...]:
    return (slice(None),) * (axis % rank) + (part,)


def matmul(times: Product, a: Array, b: Array) -> Array:
    if b.ndim == 2:  # as one product, and not as a batch
        return times(a.reshape(-1, b.shape[0]), b).reshape(*a.shape[:-1], b.shape[1])
    return times(a, b)


def _gemm(times: Product, a: Array, b: Array, c: Array = None, **options: float) -> Array:
    product = times(a.T if options.get("transA") else a, b.T if options.get("transB") else b)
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


def concat(*parts: Array, axis: int) -> Array:
    """By plain copies: CuPy's own uploads a table of addresses, which a CUDA graph cannot."""
    shape, ends = list(parts[0].shape), [0, *accumulate(part.shape[axis] for part in parts)]
    shape[axis] = ends[-1]
    joined = namespace(parts[0]).empty(tuple(shape), dtype=parts[0].dtype)
    for part, span in zip(parts, pairwise(ends), strict=True):
        joined[_along(axis, len(shape), slice(*span))] = part
    return joined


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


def _reduce(method: str, x: Array, axes: Array, keepdims: int = 1, **_: int) -> Array:
    return getattr(x, method)(axis=tuple(axes.tolist()), keepdims=bool(keepdims))


def _expand(x: Array, shape: Array) -> Array:
    return namespace(x).broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape.tolist())))


def _unsqueeze(x: Array, axes: Array) -> Array:
    shape, rank = list(x.shape), x.ndim + axes.size
    for axis in sorted((axes.ravel() % rank).tolist()):
        shape.insert(axis, 1)
    return x.reshape(shape)


def _conv(
    x: Array, kernels: Array, bias: Array, *, pads: list[int], strides: list[int], **rest: Any
) -> Array:
    """In two or three dimensions, as one product with the windows of `x`."""
    if rest.get("group", 1) != 1 or set(rest.get("dilations", [1])) != {1}:
        raise NotImplementedError("the operator table has no grouped or dilated Conv")
    axes, window = len(strides), kernels.shape[2:]
    x = _pad(x, np.array([0, 0, *pads[:axes], 0, 0, *pads[axes:]]))
    sides = [(n - k) // step + 1 for n, k, step in zip(x.shape[2:], window, strides, strict=True)]
    leaps = [own * step for own, step in zip(x.strides[2:], strides, strict=True)]
    patches = library_of(x).lib.stride_tricks.as_strided(
        x, (*x.shape[:2], *window, *sides), (*x.strides, *leaps)
    )
    weights = kernels.reshape(len(kernels), -1)
    products = weights @ patches.reshape(len(x), weights.shape[1], -1) + bias[:, None]
    return products.reshape(len(x), len(kernels), *sides)


def _resize(x: Array, _: Array, scales: Array, *, mode: bytes, **rest: Any) -> Array:
    """Upwards by whole factors, whose values may lie on the device."""
    if mode != b"nearest":
        raise NotImplementedError(f"the operator table has no Resize of mode {mode!r}")
    factors = [int(factor) for factor in scales.tolist()]
    copies = [n for pair in zip(x.shape, factors, strict=True) for n in pair]
    spread = x.reshape([n for side in x.shape for n in (side, 1)])
    return (
        namespace(x)
        .broadcast_to(spread, tuple(copies))
        .reshape(np.multiply(x.shape, factors).tolist())
    )


def _depth_to_space(x: Array, *, blocksize: int, mode: bytes) -> Array:
    count, _, rows, columns = x.shape
    if mode != b"CRD":
        raise NotImplementedError(f"the operator table has no DepthToSpace of mode {mode!r}")
    blocks = x.reshape(count, -1, blocksize, blocksize, rows, columns).transpose(0, 1, 4, 2, 5, 3)
    return blocks.reshape(count, -1, rows * blocksize, columns * blocksize)


def _softmax(x: Array, axis: int = -1) -> Array:
    odds = namespace(x).exp(x - x.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)


def product_operators(times: Product) -> dict[str, Callable[..., Array]]:
    return {"MatMul": partial(matmul, times), "Gemm": partial(_gemm, times)}


OPERATORS: dict[str, Callable[..., Array | Sequence[Any]]] = {
    **product_operators(operator.matmul),
    "Conv": _conv,
    "Resize": _resize,
    "DepthToSpace": _depth_to_space,
    "Softmax": _softmax,
    "Reshape": _reshape,
    "Slice": _slice,
    "Split": _split,
    "Pad": _pad,
    "ReduceSum": partial(_reduce, "sum"),
    "ReduceMax": partial(_reduce, "max"),
    "Expand": _expand,
    "Unsqueeze": _unsqueeze,
    "Squeeze": lambda x, axes=None: x.squeeze(None if axes is None else tuple(axes.tolist())),
    "Transpose": lambda x, perm: x.transpose(perm),
    "Concat": concat,
    "Shape": lambda x, start=0, end=None: np.array(x.shape[start:end], np.int64),
    "Cast": _cast,
    "Identity": lambda x: x,
    **{name: own.on_host for name, own in ELEMENTWISE.items()},
}
