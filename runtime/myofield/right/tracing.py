"""The right ventricle's contours, from label maps, the segmenters' masks and points."""

from dataclasses import replace

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.contours.planes import LEAST_POINTS, trace_points
from myofield.contours.tracing import Tracing, overlaid
from myofield.data.study import Plane, PointKind, PointSet, Study
from myofield.geometry.slices import (
    same_plane,
)
from myofield.right.points import right_points
from myofield.segment.segmentation import Segmentation


def _of_kinds(points: PointSet | None, *, valves: bool) -> PointSet:
    if points is None or points.kinds is None:
        return PointSet(np.empty((0, 3)))
    return points.where((points.kinds != PointKind.RIGHT_VENTRICLE.value) == valves)


def valve_points(study: Study) -> list[Array]:
    """For each phase, the points (N, 3) of the tricuspid and the pulmonary valve."""
    return [_of_kinds(points, valves=True).points_mm for points in right_points(study)]


def without_planes(tracing: Tracing, planes: list[Plane]) -> Tracing:
    kept = [not any(same_plane(plane, other) for other in planes) for plane in tracing.planes]
    return replace(tracing, points=tracing.points.where(np.array(kept)[tracing.points.plane]))


def trace_right(
    backend: Backend, study: Study, segmented: Segmentation, label: int | None, middle: Plane
) -> Tracing | None:
    """The cavity's edge on every plane that shows it; None if none does.

    `label` marks it in the study's label maps, and `middle` is the short-axis plane through the
    left ventricle's middle. Raises `InputError` if an image cuts it off.
    """
    tracings: list[Tracing] = []
    if label or segmented.right:
        from myofield.right.masks import trace_masks  # scipy is slow to import

        tracings += filter(None, [trace_masks(backend, study, segmented, label, middle)])
    sets = [_of_kinds(points, valves=False) for points in right_points(study)]
    if sum(len(points.points_mm) for points in sets) >= LEAST_POINTS:
        tracings.append(trace_points(sets, alone=False))
    if not tracings:
        return None
    tracing = overlaid(*tracings) if len(tracings) > 1 else tracings[0]
    # The holes in a mask are papillary muscles, which count as cavity.
    outer = (tracing.points.kinds != PointKind.ENDOCARDIUM.value) & (tracing.points.weight > 0)
    return replace(tracing, points=tracing.points.where(outer))
