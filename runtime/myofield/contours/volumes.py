"""Cut a 3D label map, such as CT's, into short-axis slices."""

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.data.study import LabelMap
from myofield.errors import InputError
from myofield.geometry.affine import apply_affine
from myofield.geometry.slices import even_directions, plane_axes

SLICE_SPACING_MM = 3.0
"""Of the cuts: well under the finest wave that the networks hold."""
PIXEL_MM = 1.0
"""As fine as CT masks usually are."""
RAYS = 1500
"""About five degrees apart, which puts some fifty on the rim."""
LARGEST_RADIUS_MM = 150
"""Twice that of the most dilated ventricle."""


def _labels_at(volume: LabelMap, points_mm: Array) -> Array:
    index = apply_affine(np.linalg.inv(volume.voxel_to_patient), points_mm)
    return ndimage.map_coordinates(
        volume.labels, np.moveaxis(index, -1, 0), order=0, mode="grid-constant"
    )


def short_axis_grid(volume: LabelMap, wall: int) -> tuple[Array, tuple[int, ...]]:
    """The matrix and shape of a stack that holds the wall, with its slices parallel to the base.

    The base is the opening through which rays from the middle of the cavity escape.
    """
    pieces, _ = ndimage.label(volume.labels == wall)
    voxels = np.argwhere(pieces == np.bincount(pieces[pieces > 0]).argmax())
    points = apply_affine(volume.voxel_to_patient, voxels)
    centre = points.mean(axis=0)
    radius_mm = np.linalg.norm(points - centre, axis=1).max()
    if radius_mm > LARGEST_RADIUS_MM:
        raise InputError(f"label {wall} is {2 * radius_mm:.0f} mm across: no left ventricle is")
    rays = even_directions(RAYS)
    steps = np.arange(0, radius_mm, 0.5)
    hits = _labels_at(volume, centre + rays[:, None] * steps[:, None]) == wall
    escaped = ~hits.any(axis=1)
    if not 0 < escaped.mean() < 0.5:
        raise InputError(
            f"label {wall} is not a cup with one opening, as a left ventricle's wall is"
        )
    opening = rays[escaped].mean(axis=0)
    toward = rays[~escaped] @ opening
    grazing = np.flatnonzero(~escaped)[np.argsort(-toward)[: RAYS // 4]]
    # The rays that just miss the opening end on the rim, whose plane the slices follow.
    gap = (rays[grazing] @ rays[escaped].T).max(axis=1)
    grazing = grazing[gap >= np.quantile(gap, 0.85)]
    rim = rays[grazing] * steps[hits[grazing].argmax(axis=1), None]
    normal = np.linalg.svd(rim - rim.mean(axis=0), full_matrices=False)[2][2]

    axes = np.vstack([plane_axes(normal), normal])
    spacing = np.array([PIXEL_MM, PIXEL_MM, SLICE_SPACING_MM])
    along = points @ axes.T
    low, high = along.min(axis=0) - 25, along.max(axis=0) + 25  # room for the other phases
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = axes.T * spacing, low @ axes
    return affine, tuple(np.ceil((high - low) / spacing).astype(int))


def resliced(volume: LabelMap, affine: Array, shape: tuple[int, ...]) -> LabelMap:
    to_voxel = np.linalg.inv(volume.voxel_to_patient) @ affine
    labels = ndimage.affine_transform(
        volume.labels, to_voxel, output_shape=shape, order=0, mode="grid-constant"
    )
    return LabelMap(labels, affine)
