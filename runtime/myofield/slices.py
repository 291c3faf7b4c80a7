"""The geometry of image planes."""

import numpy as np

from myofield.arrays import Array

PARALLEL_COSINE = np.cos(np.radians(3))
THINNEST_SLICE_MM = 3.5
"""With finer spacing, or spacing like that of its pixels, a grid is a volume and not a stack."""
LEAST_SLICES = 3
"""Of a short-axis stack."""


def plane_axes(normal: Array) -> Array:
    """(2, 3): two directions in a plane, right-handed with its normal."""
    first = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
    first /= np.linalg.norm(first)
    return np.stack([first, np.cross(normal, first)])


def best_normal(points: Array) -> Array:
    """(3,), of the least-squares plane through points (N, 3), in either direction."""
    offsets = points - points.mean(axis=0)
    return np.linalg.eigh(offsets.T @ offsets)[1][:, 0]


def slice_normal(voxel_to_patient: Array, axis: int = 2) -> Array:
    """(3,), of a grid's slices along `axis`."""
    normal = np.cross(*np.delete(voxel_to_patient[:3, :3].T, axis, 0))
    return normal / np.linalg.norm(normal)


def slice_axis(shape: tuple[int, ...], voxel_to_patient: Array) -> int | None:
    """The axis along which a grid's slices follow one another; None for a volume."""
    if 1 in shape:
        return shape.index(1)
    spacing = np.linalg.norm(voxel_to_patient[:3, :3], axis=0)
    is_stack = spacing.max() >= max(THINNEST_SLICE_MM, 1.5 * spacing.min())
    return int(spacing.argmax()) if is_stack else None
