"""Trace the wall's edges in label maps."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.backends.pixels import holes
from myofield.bundle import crop_space
from myofield.contours.edges import Edges, slice_edges, stack_edges
from myofield.contours.labels import find_labels
from myofield.contours.septum import find_septum
from myofield.contours.tracing import Points, Septum, Source, Tracing, plane_index
from myofield.contours.volumes import resliced, short_axis_grid
from myofield.data.study import LabelMap, Labels, Plane, PointSet
from myofield.errors import InputError
from myofield.geometry.affine import apply_affine
from myofield.geometry.slices import LEAST_SLICES, slice_axis
from myofield.system.threads import in_parallel

SLICES_TRIED = 40
"""To find the labels, when every slice is a map of its own."""


class View(NamedTuple):
    """One label map of one phase."""

    phase: int
    map: LabelMap
    source: Source
    weights: Array | None = None
    valves: PointSet | None = None
    """These two are as in `Outline`."""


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


def _all_edges(backend: Backend, stacks: list[Array], labels: list[Labels]) -> list[Edges]:
    """Of each array (K, I, J), with its own labels."""
    alike: dict[tuple[tuple[int, ...], Labels], list[int]] = {}
    for n, stack in enumerate(stacks):
        alike.setdefault((stack.shape, labels[n]), []).append(n)
    found: dict[int, Edges] = {}
    for (shape, values), members in alike.items():
        some = [stacks[n] for n in members]
        if shape[0] == 1:
            found.update(zip(members, slice_edges(backend, some, values), strict=True))
        else:
            edges = in_parallel(partial(stack_edges, labels=values), some)
            found.update(zip(members, edges, strict=True))
    return [found[n] for n in range(len(stacks))]


def _placed(view: View, affine: Array, voxels: Array, kinds: Array) -> tuple[Array, ...]:
    """A view's edges as points (N, 3) in mm, their kinds, their slices and their weights."""
    points_mm, (slices, *pixels) = apply_affine(affine, voxels), voxels.astype(int).T
    weights = (
        np.ones(len(kinds), "f") if view.weights is None else view.weights[*pixels].astype("f")
    )
    if len(kinds) and (valves := view.valves):
        points_mm = np.vstack([points_mm, valves.points_mm])
        kinds = np.append(kinds, np.asarray(valves.kinds))
        slices, weights = (np.pad(a, (0, len(kinds) - len(a)), "mean") for a in (slices, weights))
    return points_mm, kinds, slices, weights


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


def trace_label_maps(
    backend: Backend,
    views: list[View],
    phases: int,
    labels: Labels | None,
    planes: tuple[Plane, ...] = (),
) -> Tracing:
    """The edges of the wall in every view. `labels` are those of the drawn views, if stated.

    The result's planes start with `planes`.
    """
    ours = Labels(crop_space.WALL, crop_space.CAVITY)
    drawn = [view.map for view in views if view.source == Source.DRAWN]
    labels = labels or (_guess_labels(drawn) if drawn else ours)
    if drawn and not any((own.labels == labels.wall).any() for own in drawn):
        raise InputError(f"no voxel has the wall's label, {labels.wall}")
    values = {source: labels if source == Source.DRAWN else ours for source in Source}
    volume_slices: list[Plane] = []
    if any(_slice_axis(view.map) is None for view in views):
        walled = next(v for v in views if (v.map.labels == values[v.source].wall).any())
        volume_slices = _slices(walled.map, 2)
        grid = short_axis_grid(walled.map, values[walled.source].wall)
        views = in_parallel(lambda view: view._replace(map=resliced(view.map, *grid)), views)

    axes = [2 if volume_slices else _slice_axis(view.map) or 0 for view in views]
    stacks, affines = zip(*map(_as_stack, (view.map for view in views), axes), strict=True)
    edges = _all_edges(backend, list(stacks), [values[view.source] for view in views])

    found = list(planes)
    known: dict[tuple[bytes, tuple[int, ...]], Array] = {}
    parts, seen = [], []
    for traced, axis, affine, its_edges in zip(views, axes, affines, edges, strict=True):
        points_mm, kinds, slices, weights = _placed(traced, affine, *its_edges)
        phase, view, source = traced[:3]
        geometry = (view.voxel_to_patient.tobytes(), view.labels.shape)
        if geometry not in known:
            known[geometry] = np.array([plane_index(found, s) for s in _slices(view, axis)])
        index, ones = known[geometry], np.ones(len(kinds), int)
        parts.append(Points(points_mm, kinds, phase * ones, index[slices], weights))
        # A stack with a slice or two drawn on it is a correction, and says nothing of the rest.
        marked = np.unique(slices)
        sparse = source == Source.DRAWN and len(marked) < LEAST_SLICES <= len(index)
        seen.append(index[marked] if sparse else index)

    table = np.zeros((phases, len(found)), int)
    for (phase, _, source, *_), index in zip(views, seen, strict=True):
        table[phase, index] = np.maximum(table[phase, index], source)
    points = Points.joined(parts)
    sources = np.repeat([view.source for view in views], [len(part.kinds) for part in parts])
    maps = [view.map for view in views if view.source == Source.DRAWN]
    return Tracing(
        points.where(table[points.phase, points.plane] == sources),
        tuple(found),
        table,
        tuple(volume_slices),
        _septum(maps, labels, found[0].normal, 2 if volume_slices else None),
    )
