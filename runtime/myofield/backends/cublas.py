"""Matrix products that a CUDA graph can record. CuPy's own refuse to run during a capture."""

import math

import cupy
import numpy as np
from nvmath.bindings import cublas

from myofield.arrays import Array

WORKSPACE_BYTES = 2**25
"""What NVIDIA advises for an H100. Without its own, cuBLAS would allocate inside the graph."""
_ONE, _ZERO = np.ones(1, np.float32), np.zeros(1, np.float32)


class Products:
    """In FP32, on one stream."""

    def __init__(self, stream: cupy.cuda.Stream) -> None:
        self._handle, self._workspace = cublas.create(), cupy.empty(WORKSPACE_BYTES, "u1")
        cublas.set_stream(self._handle, stream.ptr)
        cublas.set_workspace(self._handle, self._workspace.data.ptr, WORKSPACE_BYTES)

    def __call__(self, a: Array, b: Array) -> Array:
        """`a @ b`, for matrices or stacks of them."""
        stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        (rows, inner), columns = a.shape[-2:], b.shape[-1]
        a, b = (cupy.ascontiguousarray(cupy.broadcast_to(m, stack + m.shape[-2:])) for m in (a, b))
        product, plain = cupy.empty((*stack, rows, columns), np.float32), cublas.Operation.N
        # cuBLAS reads by columns, so it is asked for the transpose.
        cublas.sgemm_strided_batched(
            *(self._handle, plain, plain, columns, rows, inner, _ONE.ctypes.data),
            *(b.data.ptr, columns, inner * columns),
            *(a.data.ptr, inner, rows * inner),
            *(_ZERO.ctypes.data, product.data.ptr, columns, rows * columns, math.prod(stack)),
        )
        return product
