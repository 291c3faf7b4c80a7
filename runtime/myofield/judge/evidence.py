"""What the contours show of the heart, beyond what the fit takes from them."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.contours.groups import group_mean
from myofield.data.model import Evidence, SliceDistance, SliceShift
from myofield.data.study import Plane
from myofield.fit import Fit
from myofield.geometry.ed_space import EPI
from myofield.judge.heart import check_heart
from myofield.judge.misfit import check_misfit
from myofield.judge.missing_base import allow_for_missing_base
from myofield.judge.uncertainty import uncertainty
from myofield.observe import Scene
from myofield.register import Registration

OUTLINE_POINTS = 700
"""Of each phase, in the report's 3D view."""


def _plane_shifts_mm(contours: Contours, scene: Scene, fitted: Fit) -> Array:
    """(S, 3), of every plane of the contours."""
    return (np.arange(len(contours.normals))[:, None] == scene.holds.ids) @ fitted.shifts_mm


def _slice_shifts(contours: Contours, shifts_mm: Array) -> tuple[SliceShift, ...]:
    planes = contours.tracing.planes
    if contours.tracing.volume_slices:
        planes = contours.tracing.volume_slices
        shifts_mm = np.zeros((len(planes), 3))
    return tuple(
        SliceShift(*(tuple(vector.tolist()) for vector in (plane.origin_mm, plane.normal, shift)))
        for plane, shift in zip(planes, shifts_mm, strict=True)
    )


def _unseen_below(contours: Contours, registration: Registration) -> Plane | None:
    """Half a spacing beyond the last slice, unless a long-axis view or a volume shows the apex."""
    stack, ed = registration.stack, registration.timing.ed_phase
    if registration.lengthwise[ed] or contours.tracing.volume_slices:
        return None
    last = registration.last_rings.plane[ed]
    centre_mm = contours.to_patient(stack.axis[last], last)
    return Plane(centre_mm - stack.spacing_mm / 2 * stack.up, stack.up)


def gather_evidence(
    contours: Contours,
    registration: Registration,
    scene: Scene,
    fitted: Fit,
    notes: tuple[str, ...],
    doubt_ml: dict[int, float],
) -> Evidence:
    """Describe a fit, with these `notes` among its warnings. `doubt_ml` is the segmenter's.

    Raises `FitError` if it does not explain the contours, or is no heart's.
    """
    check_misfit(scene, fitted)
    errors = uncertainty(contours, registration, fitted, doubt_ml)
    check_heart(registration, fitted, errors)
    timing, stack, (septum_mm, mirrored) = (
        registration.timing,
        registration.stack,
        registration.side,
    )
    outlined = contours.rings.drawn[timing.observed][:, stack.order].sum(axis=1)
    apart_mm, in_volume = np.abs(fitted.distances_mm), bool(contours.tracing.volume_slices)
    by_plane = [] if in_volume else group_mean(apart_mm, scene.judged.rank, 0).tolist()
    return Evidence(
        contour_distance_mm=float(apart_mm.mean()),
        slice_shifts=_slice_shifts(contours, _plane_shifts_mm(contours, scene, fitted)),
        slice_distances=tuple(SliceDistance(*pair) for pair in enumerate(by_plane) if pair[1]),
        warnings=notes,
        shows_length=in_volume or bool(registration.lengthwise[timing.observed].all()),
        shows_thickening=bool((2 * outlined[:, EPI] > outlined.max(axis=1)).all()),
        septum_mm=None if septum_mm is None or mirrored is None else tuple(septum_mm.tolist()),
        mirrored=bool(mirrored),
        uncertainty=allow_for_missing_base(errors, contours, registration),
        unseen_below=_unseen_below(contours, registration),
    )


def outlines(contours: Contours, shifts: tuple[SliceShift, ...]) -> tuple[Array, ...]:
    """For each phase, some of its contours' points (N, 3), with their slices' shifts."""
    shifts_mm = np.zeros((len(contours.normals), 3))
    if not contours.tracing.volume_slices:
        shifts_mm[:] = [own.shift_mm for own in shifts]
    table, phases = contours.table, len(contours.rings.drawn)
    traced = np.count_nonzero(contours.rings.drawn.any(axis=(1, 2)))
    stride = len(contours.tracing.points.kinds) // (traced * OUTLINE_POINTS) + 1
    rows = slice(table.images)
    kept = table.surface[rows, ::stride] >= 0
    moved = replace(contours, origins_mm=contours.origins_mm + shifts_mm)
    points_mm = moved.in_patient(table.position[:, rows, ::stride], table.plane[rows])
    points_mm = np.stack([part[kept] for part in points_mm], axis=1)
    ends = np.cumsum(np.bincount(table.phase[rows], kept.sum(axis=1), phases), dtype=int).tolist()
    return tuple(points_mm[start:stop] for start, stop in pairwise([0, *ends]))
