"""A CT scan on another grid. Fine voxels are averaged first, so that their noise is too."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, clipped
from myofield.backends.arguments import Kept
from myofield.backends.interface import Backend, slices
from myofield.backends.pixels import interpolated
from myofield.backends.views import Staging
from myofield.bundle.ct_space import AIR_HU
from myofield.data.study import Image
from myofield.geometry.affine import apply_affine

SUMMED_PER_POINT, INTERPOLATED_PER_POINT = 1024, 48
"""Voxels of one batch, for each of a backend's `batch_points`."""


class Scan(NamedTuple):
    """A CT scan whose voxels are on a backend, where they stay for every grid that is cut."""

    voxels: Kept
    shape: tuple[int, ...]
    voxel_to_patient: Array

    @classmethod
    def of(cls, backend: Backend, image: Image) -> "Scan":
        image = image.as_stored()
        return cls(backend.kept(image.pixels), image.pixels.shape, image.voxel_to_patient)


def corners(matrix: Array, shape: tuple[int, ...]) -> Array:
    """(8, 3), where a matrix takes the outer corners of a grid."""
    index = np.array(list(product(*((-0.5, side - 0.5) for side in shape))))
    return apply_affine(matrix, index)


def _blocks(low: Array, high: Array, factors: Array) -> tuple[tuple[slice, ...], Array]:
    """The middle of a box that whole blocks fill, with their sides as its steps; and the matrix
    from a block's index to its voxels'."""
    factors = np.minimum(factors, high - low)
    starts, counts = low + (high - low) % factors // 2, (high - low) // factors
    to_fine = np.diag([*factors, 1.0])
    to_fine[:3, 3] = starts + (factors - 1) / 2
    return tuple(
        map(slice, *np.array([starts, starts + counts * factors, factors]).tolist())
    ), to_fine


def _means(backend: Backend, voxels: Array, box: tuple[slice, ...]) -> Array:
    """Of the blocks of `_blocks`. Padding below air counts as air."""
    xp, (depth, rows, columns) = backend.xp, (side.step for side in box)
    voxels = voxels[tuple(slice(side.start, side.stop) for side in box)]

    def summed(values: Array, axis: int, factor: int) -> Array:
        parts = [
            values[(slice(None),) * axis + (slice(i, None, factor), ...)] for i in range(factor)
        ]
        return sum(parts[1:], parts[0])

    def of_slab(slab: slice) -> Array:
        planes = (voxels[slab.start + i : slab.stop : depth, ...] for i in range(depth))
        planes = (xp.maximum(xp.astype(plane, xp.float32), float(AIR_HU)) for plane in planes)
        total = sum(planes, next(planes))
        return summed(summed(total, 1, rows), 2, columns) / (depth * rows * columns)

    layers = SUMMED_PER_POINT * backend.batch_points // (depth * math.prod(voxels.shape[1:]))
    return xp.concat(backend.map(of_slab, slices(voxels.shape[0], depth * max(layers, 1))))


def _in_air(backend: Backend, values: Array) -> Array:
    """With one voxel of air before each axis, and two after it."""
    xp = backend.xp
    for axis in range(3):
        shape = (*values.shape[:axis], 1, *values.shape[axis + 1 :])
        air = xp.broadcast_to(backend.to_device(np.full((), float(AIR_HU))), shape)
        values = xp.concat([air, values, air, air], axis=axis)
    return values


def _resampled(
    backend: Backend, voxels: Array, box: tuple[slice, ...], steps: tuple[Array, ...], halved: bool
) -> list[Array]:
    """The sum of three `steps` (3, I, 1, 1), (3, 1, J, 1) and (3, 1, 1, K) is a block's index."""
    xp, means = backend.xp, _means(backend, voxels, box)
    values, (first, *others) = _in_air(backend, means), steps
    strides, in_slice = (
        (values.shape[1] * values.shape[2], values.shape[2], 1),
        others[0] + others[1],
    )
    values = xp.reshape(values, (-1,))

    def of_slab(slab: slice) -> Array:
        places = [
            clipped(first[axis, slab, ...] + 1 + in_slice[axis, ...], 0.0, side + 1.0)
            for axis, side in enumerate(means.shape)
        ]
        return interpolated(backend, values, places, strides, 0)

    layers = INTERPOLATED_PER_POINT * backend.batch_points // math.prod(in_slice.shape[1:])
    result = xp.concat(backend.map(of_slab, slices(first.shape[1], max(layers, 1))))
    return [
        _means(backend, result, tuple(slice(0, n, 2) for n in result.shape)) if halved else result
    ]


def resampled(
    backend: Backend, scan: Scan, matrix: Array, shape: tuple[int, ...], *, smooth: bool = False
) -> Array:
    """A numpy array in HU, with air beyond the scan.

    Each voxel of a `smooth` one is the mean of eight, from a grid that is twice as fine.
    """
    if smooth:
        matrix = matrix @ np.linalg.inv(_blocks(np.zeros(3, int), np.full(3, 2), np.full(3, 2))[1])
        shape = tuple(2 * side for side in shape)
    voxel_mm, spacing_mm = (
        np.linalg.norm(m[:3, :3], axis=0) for m in (matrix, scan.voxel_to_patient)
    )
    factors = np.maximum(voxel_mm.min() / spacing_mm + 0.2, 1).astype(int)
    reach = corners(to_voxel := np.linalg.solve(scan.voxel_to_patient, matrix), shape)
    low = np.clip(reach.min(axis=0) - factors, 0, np.array(scan.shape) - 1).astype(int)
    high = np.clip(reach.max(axis=0) + factors + 1, low + 1, scan.shape).astype(int)
    box, to_fine = _blocks(low, high, factors)
    to_block = np.linalg.solve(to_fine, to_voxel)[:3, :, None, None, None]
    i, j, k = np.indices(shape, sparse=True)
    steps = to_block[:, 0] * i + to_block[:, 3], to_block[:, 1] * j, to_block[:, 2] * k
    return backend.computed(_resampled, scan.voxels, box, steps, smooth)[0]


def binned(values: Array, matrix: Array, factors: Array) -> tuple[Array, Array]:
    """The means of blocks of a numpy array's voxels, and their matrix."""
    box, to_fine = _blocks(np.zeros(3, int), np.array(values.shape), factors)
    return _means(Staging(), values, box), matrix @ to_fine
