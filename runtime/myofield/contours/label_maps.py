"""Trace the wall's edges in label maps."""

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.contours.labels import find_labels, holes
from myofield.contours.septum import find_septum
from myofield.contours.tracing import Septum, Tracing
from myofield.contours.volumes import resliced, short_axis_grid
from myofield.data.study import LabelMap, Labels, Plane, PointKind
from myofield.errors import InputError
from myofield.geometry.affine import apply_affine
from myofield.geometry.slices import PARALLEL_COSINE, slice_axis
from myofield.system.cancellation import checkpoint

SAME_PLANE_MM = 1.0
FRAGMENT_SHARE = 0.15
"""A piece smaller than this share of its slice's largest is a stray island."""
SLICES_TRIED = 40
"""To find the labels, when every slice is a map of its own."""
OUTSIDE, WALL, CAVITY = 0, 1, 2


def _slice_axis(view: LabelMap) -> int | None:
    return slice_axis(view.labels.shape, view.voxel_to_patient)


def _as_stack(view: LabelMap, axis: int) -> tuple[Array, Array]:
    """Labels (K, I, J) with the slices first, and the matrix that goes with them."""
    order = [axis, *(i for i in range(3) if i != axis)]
    return view.labels.transpose(order), view.voxel_to_patient[:, [*order, 3]]


def _slices(view: LabelMap, axis: int) -> list[Plane]:
    stack, affine = _as_stack(view, axis)
    normal = np.cross(affine[:3, 1], affine[:3, 2])
    normal *= np.sign(normal @ affine[:3, 0])
    return [Plane(affine[:3, 3] + k * affine[:3, 0], normal) for k in range(len(stack))]


def _without_islands(ventricle: Array) -> Array:
    """The pieces of a mask (K, I, J) that are large, and line up with the largest of the stack."""
    kept = np.zeros_like(ventricle)
    for k in np.flatnonzero(ventricle.any(axis=(1, 2))).tolist():
        pieces, _ = ndimage.label(ventricle[k], np.ones((3, 3)))
        areas = np.bincount(pieces[ventricle[k]])
        kept[k] = (areas > FRAGMENT_SHARE * areas.max())[pieces]
    solid = kept | holes(kept)
    areas = solid.sum(axis=(1, 2))
    widest = int(areas.argmax())
    for direction in (1, -1):
        previous = widest
        for k in range(widest + direction, len(kept) if direction > 0 else -1, direction):
            pieces, _ = ndimage.label(solid[k], np.ones((3, 3)))
            touching = np.unique(pieces[solid[previous] | solid[widest]])
            solid[k] &= np.isin(pieces, touching)
            # Beyond an empty slice, only a substantial piece is the ventricle's.
            if abs(k - previous) > 1 and solid[k].sum() < 0.04 * areas[widest]:
                solid[k] = False
            previous = k if solid[k].any() else previous
    return kept & solid


def _regions(stack: Array, labels: Labels) -> Array:
    """(K, I, J) of OUTSIDE, WALL and CAVITY."""
    wall = stack == labels.wall
    cavity = stack == labels.cavity if labels.cavity else np.zeros_like(wall)
    solid = _without_islands(wall | cavity)
    solid |= holes(solid)
    cavity = solid & (cavity if cavity.any() else holes(wall))
    cavity = _without_islands(cavity)
    return solid.astype(np.uint8) + (cavity | holes(cavity))


def _edges(regions: Array) -> tuple[Array, Array]:
    """The midpoints (N, 3), in voxels, between unlike neighbours in a slice, and their kinds."""
    has_wall, has_cavity = ((regions == value).any(axis=(1, 2)) for value in (WALL, CAVITY))
    padded = np.pad(regions, ((0, 0), (1, 1), (1, 1)))
    positions, kinds = [], []
    for step in ((0, 1, 0), (0, 0, 1)):
        here, there = (
            padded[:, : -step[1] or None, : -step[2] or None],
            padded[:, step[1] :, step[2] :],
        )
        where = np.nonzero(here != there)
        pair, k = here[where] + there[where], where[0]
        kind = np.where(pair == OUTSIDE + WALL, PointKind.EPICARDIUM, PointKind.ENDOCARDIUM)
        kind[~has_cavity[k]] = PointKind.UNLABELLED
        # Where a drawn wall leaves the cavity open, its edge is a valve or a gap, not a surface.
        real = (pair != OUTSIDE + CAVITY) | ~has_wall[k]
        positions.append((np.column_stack(where) + np.divide(step, 2) - (0, 1, 1))[real])
        kinds.append(kind[real])
    return np.concatenate(positions), np.concatenate(kinds)


def _trace(view: LabelMap, axis: int, labels: Labels) -> tuple[Array, Array, Array]:
    """Points (N, 3) in mm, their kinds and their slices."""
    stack, affine = _as_stack(view, axis)
    ventricle = (stack == labels.wall) | (stack == (labels.cavity or labels.wall))
    rows, columns = (np.flatnonzero(ventricle.any(axis=other)) for other in ((0, 2), (0, 1)))
    if not len(rows):
        return np.empty((0, 3)), np.empty(0, int), np.empty(0, int)
    crop = stack[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    voxels, kinds = _edges(_regions(np.ascontiguousarray(crop), labels))
    voxels += (0, rows[0], columns[0])
    return apply_affine(affine, voxels), kinds, voxels[:, 0].astype(int)


def _guess_labels(views: list[LabelMap]) -> Labels:
    """From the short axis, in the phases that have the most labelled, since ED may have more."""
    stacks = [view for view in views if 1 not in view.labels.shape]
    drawn = sorted(stacks or views, key=lambda view: -np.count_nonzero(view.labels))
    if not drawn[0].labels.any():
        raise InputError("the label maps are empty")
    if not stacks:
        tried = drawn[:SLICES_TRIED]
    else:
        tried = drawn[: 1 if _slice_axis(drawn[0]) is None else 2]
    cuts = []
    for view in tried:
        axis = _slice_axis(view)
        cuts += [_as_stack(view, i)[0] for i in (range(3) if axis is None else [axis])]
    return find_labels(cuts)


def _plane_index(planes: list[Plane], new: Plane) -> int:
    """The index of `new` in `planes`, to which it is added if it is not there."""
    for index, plane in enumerate(planes):
        near = abs(plane.normal @ (new.origin_mm - plane.origin_mm)) < SAME_PLANE_MM
        if near and abs(plane.normal @ new.normal) > PARALLEL_COSINE:
            return index
    planes.append(new)
    return len(planes) - 1


def _septum(
    views: list[LabelMap], labels: Labels, normal: Array, axis: int | None
) -> Septum | None:
    """From the fullest stack, with its lean about `normal`."""
    if not (stacks := [view for view in views if 1 not in view.labels.shape]):
        return None
    view = max(stacks, key=lambda view: np.count_nonzero(view.labels))
    stack, affine = _as_stack(view, axis or _slice_axis(view) or 0)
    if not (boxes := ndimage.find_objects(np.sign(stack))):
        return None
    stack, affine[:3, 3] = stack[boxes[0]], apply_affine(affine, [part.start for part in boxes[0]])
    ventricle = (stack == labels.wall) | (stack == (labels.cavity or labels.wall))
    if not ventricle.any() or np.count_nonzero(stack) == ventricle.sum():
        return None
    found = find_septum(stack, ventricle | holes(ventricle), affine, labels)
    return found and found._replace(lean=found.lean * np.sign(normal @ affine[:3, 0]))


def trace_label_maps(phases: list[tuple[LabelMap, ...]], labels: Labels | None) -> Tracing:
    """The edges of the wall in every view of every phase."""
    views = [(phase, view) for phase, maps in enumerate(phases) for view in maps]
    labels = labels or _guess_labels([view for _, view in views])
    walled = next((view for _, view in views if (view.labels == labels.wall).any()), None)
    if walled is None:
        raise InputError(f"no voxel has the wall's label, {labels.wall}")
    volume_slices: list[Plane] = []
    if any(_slice_axis(view) is None for _, view in views):
        volume_slices = _slices(walled, 2)
        grid = short_axis_grid(walled, labels.wall)
        views = [(phase, resliced(view, *grid)) for phase, view in views]

    planes: list[Plane] = []
    known: dict[tuple[bytes, tuple[int, ...]], Array] = {}
    parts = []
    for phase, view in views:
        checkpoint()
        axis = _slice_axis(view) if not volume_slices else 2
        assert axis is not None
        geometry = (view.voxel_to_patient.tobytes(), view.labels.shape)
        if geometry not in known:
            known[geometry] = np.array([_plane_index(planes, s) for s in _slices(view, axis)])
        points, kinds, slices = _trace(view, axis, labels)
        parts.append((points, kinds, np.full(len(points), phase), known[geometry][slices]))
    points, kinds, phase_of, plane_of = map(np.concatenate, zip(*parts, strict=True))
    septum = _septum(
        [view for _, view in views], labels, planes[0].normal, 2 if volume_slices else None
    )
    return Tracing(points, kinds, phase_of, plane_of, tuple(planes), tuple(volume_slices), septum)
