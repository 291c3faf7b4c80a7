"""A study to endocardial and epicardial contours, sorted by phase and plane."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.backends.views import Staging
from myofield.contours.labelling import Labelling
from myofield.contours.planes import trace_points
from myofield.contours.rings import Rings, false_cavities, read_rings
from myofield.contours.table import Table
from myofield.contours.tracing import NO_PLANE, Points, Source, Tracing, overlaid
from myofield.data.study import PointKind, PointSet, Study
from myofield.errors import InputError
from myofield.geometry.ed_space import ENDO, EPI
from myofield.geometry.slices import LEAST_SLICES, STACK_COSINE, plane_axes
from myofield.segment.segmentation import Segmentation

LONG_AXIS_COSINE = 0.75
"""A plane that is closer than this to parallel with the stack does not show the base or apex."""


@dataclass(frozen=True)
class Contours:
    """The contour points of T phases on S planes."""

    table: Table
    rings: Rings
    stack_normal: Array
    """(3,), the mean normal of the short-axis planes."""
    normals: Array
    """(S, 3)"""
    axes: Array
    """(S, 2, 3). Seen along the stack's normal, its planes all have the same axes and origin."""
    origins_mm: Array
    """(S, 3)"""
    offsets_mm: Array
    """(S,), along the stack's normal, of where the ventricle crosses each of its planes."""
    short_axis: Array
    """(S,), whether a plane is in the stack."""
    loose: Points
    """Points that belong to no contour: valve points, and PC-U Net's cloud."""
    tracing: Tracing
    """What the contours were made from."""

    def to_patient(self, position: Array, plane: Array) -> Array:
        """Complex positions (...) in planes (...) to points (..., 3)."""
        axes = self.axes.take(plane, axis=0)
        in_plane = (
            position.real[..., None] * axes[..., 0, :] + position.imag[..., None] * axes[..., 1, :]
        )
        return in_plane + self.origins_mm.take(plane, axis=0)

    def in_patient(self, position: Array, plane: Array) -> Array:
        """Rows of positions (2, R, P) in planes (R,) to points (3, R, P), in single precision."""
        frames = np.concatenate([self.axes, self.origins_mm[:, None]], axis=1, dtype=np.float32)
        along, across, origins_mm = frames[plane].transpose(1, 2, 0)[..., None]
        return along * position[0] + across * position[1] + origins_mm

    def points(self) -> Points:
        """Every point of a contour, with its surface as its kind."""
        table, kept = self.table, self.table.surface >= 0
        sizes, inner = kept.sum(axis=1), table.surface[kept] == ENDO
        return Points(
            np.moveaxis(self.in_patient(table.position, table.plane), 0, -1)[kept],
            np.where(inner, PointKind.ENDOCARDIUM, PointKind.EPICARDIUM),
            table.phase.repeat(sizes),
            table.plane.repeat(sizes),
            table.weight[kept],
        )

    def point_sets(self) -> tuple[PointSet, ...]:
        """The contours and valve points of each phase. A slice's id is its plane's index."""
        points = Points.joined([self.points(), self.loose.where(self.loose.plane != NO_PLANE)])
        phases = (points.where(points.phase == phase) for phase in range(len(self.rings.drawn)))
        return tuple(PointSet(own.points_mm, own.kinds, own.plane) for own in phases)

    @property
    def long_axis(self) -> Array:
        """(S,), whether a plane cuts the ventricle lengthwise."""
        return np.abs(self.normals @ self.stack_normal) < LONG_AXIS_COSINE


def trace(backend: Backend, study: Study, segmented: Segmentation) -> Tracing:
    """Trace every label map, and lay the study's points over them."""
    sets = [phase.points or PointSet(np.empty((0, 3))) for phase in study.phases]
    if not segmented.outlines and not any(phase.label_maps for phase in study.phases):
        return trace_points(sets, alone=True)
    from myofield.contours.label_maps import View, trace_label_maps  # scipy is slow to import

    network = Source.CT_SEGMENTER if segmented.predictions else Source.CINE_SEGMENTER
    views = []
    for index, phase in enumerate(study.phases):
        found = segmented.outlines.get(index, ())
        views += [View(index, own.map, network, own.weights, own.valves) for own in found]
        views += [View(index, own, Source.DRAWN) for own in phase.label_maps]
    tracing = trace_label_maps(backend, views, len(sets), study.labels, segmented.planes)
    if any(len(own.points_mm) for own in sets):
        return overlaid(tracing, trace_points(sets, alone=False))
    return tracing


def _loose_points(tracing: Tracing, clouds: dict[int, PointSet]) -> Points:
    parts = [tracing.points.where(tracing.points.kinds >= PointKind.MITRAL_VALVE.value)]
    for phase, cloud in clouds.items():
        ones = np.ones(len(cloud.points_mm), int)
        parts.append(
            Points(cloud.points_mm, cloud.kinds, phase * ones, NO_PLANE * ones, 1.0 * ones)
        )
    return Points.joined(parts)


def _stack(normals: Array, points_on: Array) -> tuple[Array, Array]:
    """The largest set (S,) of nearly parallel planes, and their mean normal."""
    parallel = np.abs(normals @ normals.T) > STACK_COSINE
    members = parallel[(parallel @ np.sign(points_on) + points_on / (points_on.max() + 1)).argmax()]
    found = np.count_nonzero(points_on[members])
    if found < LEAST_SLICES:
        raise InputError(
            f"the contours lie on {found} short-axis slice{'' if found == 1 else 's'}; "
            f"at least {LEAST_SLICES} are needed"
        )
    scatter = (normals[members].T * points_on[members] ** 2.0) @ normals[members]
    common = np.linalg.eigh(scatter)[1][:, -1]
    return members, common * np.sign(common @ normals[members][0])


def _frames(
    normals: Array, origins_mm: Array, short_axis: Array, stack_normal: Array
) -> tuple[Array, Array, Array]:
    """Each plane's axes (S, 2, 3) and origin (S, 3), and what reads a position (S, 2, 3) in it."""
    along = np.where(short_axis[:, None], stack_normal, normals)
    readers, rise = plane_axes(along), np.vecdot(along, normals)[:, None]
    axes = readers - (readers @ normals[..., None]) * (along / rise)[:, None]
    return axes, along * np.vecdot(origins_mm, normals)[:, None] / rise, readers


def extract_contours(
    study: Study,
    segmented: Segmentation | None = None,
    tracing: Tracing | None = None,
    backend: Backend | None = None,
) -> Contours:
    """Gather the study's label maps and points, and what was `segmented` in its images.

    A `tracing` of them may be given, and a `backend` to do the work on each point. Raises
    `InputError` unless they hold a short-axis stack of a wall round a cavity.
    """
    segmented, backend = segmented or Segmentation(), backend or Staging()
    tracing = tracing or trace(backend, study, segmented)
    normals, origins_mm = np.stack([(p.normal, p.origin_mm) for p in tracing.planes], axis=1)
    short_axis, normal = _stack(normals, np.bincount(tracing.points.plane, minlength=len(normals)))
    axes, origins_mm, readers = _frames(normals, origins_mm, short_axis, normal)
    lengthwise, axis = np.abs(normals @ normal) < LONG_AXIS_COSINE, readers @ normal
    axis *= (lengthwise / np.hypot(*axis.T).clip(1e-9))[:, None]
    labelling = Labelling(backend, tracing.points, readers, axis)
    in_stack = np.broadcast_to(short_axis, tracing.source.shape)

    table, measured = labelling.table()
    rings, middle = read_rings(measured, table, in_stack)
    offsets_mm = (origins_mm + middle.real * axes[:, 0] + middle.imag * axes[:, 1]) @ normal
    in_order = np.flatnonzero(short_axis)[np.argsort(offsets_mm[short_axis])]
    scraps = labelling.guessed & false_cavities(rings, in_order)[table.phase, table.plane]
    if scraps.any():
        table, measured = labelling.table(scraps)
        rings, _ = read_rings(measured, table, in_stack)
    if (rings.closed[..., ENDO] & rings.drawn[..., EPI])[:, short_axis].sum(axis=1).max() < 2:
        raise InputError(
            "no phase has two slices with both an endocardial and an epicardial ring: "
            "this is not a left ventricle's wall in short axis"
        )
    return Contours(
        table,
        rings,
        *(normal, normals, axes, origins_mm, offsets_mm, short_axis),
        _loose_points(tracing, segmented.clouds),
        tracing,
    )
