"""A CT scan on another grid. Fine voxels are averaged first, so that their noise is too."""

from itertools import product

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.bundle.ct_space import AIR_HU
from myofield.data.study import Image
from myofield.geometry.affine import apply_affine
from myofield.system.cancellation import checkpoint


def corners(matrix: Array, shape: tuple[int, ...]) -> Array:
    """(8, 3), where a matrix takes the outer corners of a grid."""
    index = np.array(list(product(*((-0.5, side - 0.5) for side in shape))))
    return apply_affine(matrix, index)


def binned(values: Array, matrix: Array, factors: Array) -> tuple[Array, Array]:
    """The means of blocks of voxels, and their matrix. Padding below air counts as air."""
    factors = np.minimum(factors, values.shape)
    starts = np.array(values.shape) % factors // 2
    for axis in np.argsort(-np.abs(values.strides)).tolist():  # the slowest first, in long runs
        factor, rows = factors[axis], np.moveaxis(values, axis, 0)[starts[axis] :]
        parts = (rows[i : len(rows) - factor + 1 + i : factor] for i in range(factor))
        total = np.maximum(next(parts), AIR_HU, dtype=np.float32)
        for part in parts:
            checkpoint()
            total += np.maximum(part, AIR_HU, dtype=np.float32)
        checkpoint()
        total /= factor
        values = np.moveaxis(total, 0, axis)
    to_fine = np.diag([*factors, 1.0])
    to_fine[:3, 3] = starts + (factors - 1) / 2
    return values, matrix @ to_fine


def resampled(scan: Image, matrix: Array, shape: tuple[int, ...]) -> Array:
    """In HU, with air beyond the scan."""
    own = scan.voxel_to_patient
    voxel_mm, spacing_mm = (np.linalg.norm(m[:3, :3], axis=0) for m in (matrix, own))
    factors = np.maximum(voxel_mm.min() / spacing_mm + 0.2, 1).astype(int)
    reach = corners(np.linalg.solve(own, matrix), shape)
    low = np.clip(reach.min(axis=0) - factors, 0, np.array(scan.pixels.shape) - 1).astype(int)
    high = np.maximum(reach.max(axis=0) + factors + 1, low + 1).astype(int)
    shift = np.eye(4)
    shift[:3, 3] = low
    values, own = binned(scan.pixels[tuple(map(slice, low, high))], own @ shift, factors)
    return ndimage.affine_transform(
        values, np.linalg.solve(own, matrix), 0, shape, order=1, mode="grid-constant", cval=AIR_HU
    )
