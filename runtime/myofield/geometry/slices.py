"""The geometry of image planes and grids."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, crossed
from myofield.data.model import SliceShift
from myofield.data.study import Plane
from myofield.errors import InputError
from myofield.geometry.affine import apply_affine

PARALLEL_COSINE = np.cos(np.radians(3))
"""Of planes that are meant to be parallel, and differ by rounding or by a contour's noise."""
STACK_COSINE = np.cos(np.radians(12))
"""Of the slices of one stack, some of which may have been planned again a few degrees off."""
LENGTHWISE_COSINE = np.sin(np.radians(30))
"""Of a long-axis image's normal with the axis. A planned view is within a few degrees of square."""
THINNEST_SLICE_MM = 3.5
"""With finer spacing, or spacing like that of its pixels, a grid is a volume and not a stack."""
LEAST_SLICES = 3
"""Of a short-axis stack."""
BEYOND_SEPTUM_MM = 300
"""Of the point that marks its side: so far out that a slice's shift hardly turns the direction."""
VOXEL_RANGE_MM = (0.4, 5)
"""Finer grids take gigabytes, and coarser ones miss a thin wall."""
MARGIN_MM = 6
"""Round the wall in a written volume, so that its edge is not the surface."""
SAME_PLANE_MM = 1.5
"""Half of the least spacing that a stack or a cut volume has."""


def plane_axes(normal: Array) -> Array:
    """(..., 2, 3): two directions in each plane, right-handed with its normal (..., 3)."""
    first = crossed(normal.T, np.eye(3)[np.abs(normal).argmin(axis=-1)].T)
    first /= np.sqrt((first * first).sum(axis=0))
    return np.stack([first.T, crossed(normal.T, first).T], axis=-2)


def even_directions(count: int) -> Array:
    """(count, 3): unit vectors that are spread evenly over the sphere."""
    height = 1 - (2 * np.arange(count) + 1) / count
    around = np.sqrt(1 - height**2) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * np.arange(count))
    return np.column_stack([around.real, around.imag, height])


def sheared_onto(axes: Array, plane_normal: Array) -> Array:
    """Lift a stack's two axes (2, 3) along its normal into a slice that is tilted against it."""
    normal = np.cross(*axes)
    return axes - np.outer(axes @ plane_normal / (normal @ plane_normal), normal)


def same_plane(plane: Plane, other: Plane) -> bool:
    """Whether the two are parallel, and the origin of `other` lies on `plane`."""
    near = abs(plane.normal @ (other.origin_mm - plane.origin_mm)) < SAME_PLANE_MM
    return bool(near and abs(plane.normal @ other.normal) > PARALLEL_COSINE)


def best_normal(points: Array) -> Array:
    """(3,), of the least-squares plane through points (N, 3), in either direction."""
    offsets = points - np.ones(len(points)) @ points / len(points)
    return np.linalg.eigh(offsets.T @ offsets)[1][:, 0]


def slice_normal(voxel_to_patient: Array, axis: int = 2) -> Array:
    """(3,), of a grid's slices along `axis`."""
    steps = voxel_to_patient[:3, :3].T.tolist()
    (a, b, c), (d, e, f) = (step for index, step in enumerate(steps) if index != axis)
    normal = np.array([b * f - c * e, c * d - a * f, a * e - b * d])  # ten times np.cross's speed
    return normal / np.linalg.norm(normal)


def check_voxel_size(voxel_mm: float) -> None:
    if not VOXEL_RANGE_MM[0] <= voxel_mm <= VOXEL_RANGE_MM[1]:
        raise InputError("a voxel must measure {} to {} mm".format(*VOXEL_RANGE_MM))


def even_grid(points_mm: Array, voxel_mm: float) -> tuple[Array, tuple[int, ...]]:
    """The matrix and the shape of a grid along the patient's axes that holds points (N, 3)."""
    low, high = points_mm.min(axis=0) - MARGIN_MM, points_mm.max(axis=0) + MARGIN_MM
    affine = np.diag([voxel_mm, voxel_mm, voxel_mm, 1.0])
    affine[:3, 3] = low
    return affine, tuple(np.ceil((high - low) / voxel_mm).astype(int).tolist())


def slice_axis(shape: tuple[int, ...], voxel_to_patient: Array) -> int | None:
    """The axis along which a grid's slices follow one another; None for a volume."""
    if 1 in shape:
        return shape.index(1)
    spacing = np.linalg.norm(voxel_to_patient[:3, :3], axis=0)
    is_stack = spacing.max() >= max(THINNEST_SLICE_MM, 1.5 * spacing.min())
    return int(spacing.argmax()) if is_stack else None


def shift_at(middle_mm: Array, normal: Array, shifts: Sequence[SliceShift]) -> Array:
    """(3,), of the slice with this middle and normal; zero if it was not fitted."""
    for entry in (own for own in shifts if any(own.shift_mm)):
        if same_plane(Plane(entry.origin_mm, entry.normal), Plane(middle_mm, normal)):
            return np.array(entry.shift_mm)
    return np.zeros(3)


class Slice(NamedTuple):
    pixels: Array
    """(I, J)"""
    voxel_to_patient: Array

    @classmethod
    def all_of(cls, values: Array, voxel_to_patient: Array, axis: int) -> list["Slice"]:
        """The slices of a grid (I, J, K) along one of its axes."""
        order = [*(i for i in range(3) if i != axis), axis]
        affine, planes = voxel_to_patient[:, [*order, 3]], values.transpose(axis, *order[:2])
        step = affine[:, 2:3] * (0, 0, 0, 1)
        return [cls(pixels, affine + k * step) for k, pixels in enumerate(planes)]

    @property
    def normal(self) -> Array:
        return slice_normal(self.voxel_to_patient)

    @property
    def middle_mm(self) -> Array:
        return apply_affine(self.voxel_to_patient, [*(np.array(self.pixels.shape) - 1) / 2, 0])

    @property
    def plane(self) -> Plane:
        return Plane(self.middle_mm, self.normal)


def middles_mm(slices: Sequence[Slice]) -> Array:
    """(N, 3), each one's `middle_mm`."""
    middles = np.array([(*own.pixels.shape, 1, 3) for own in slices]) / 2 - 0.5
    return np.vecdot(np.array([own.voxel_to_patient[:3] for own in slices]), middles[:, None])
