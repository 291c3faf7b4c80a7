"""What the contours show of the heart, beyond what the fit takes from them."""

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.data.model import Evidence, SliceDistance, SliceShift
from myofield.data.study import Study
from myofield.fit.fitting import Fit
from myofield.geometry.ed_space import EPI
from myofield.register import Registration

LEAST_LEAN = 0.03
"""Four in five of ACDC's right ventricles lean further than this."""
OUTLINE_POINTS = 700


def _slice_shifts(contours: Contours, shifts_mm: Array) -> tuple[SliceShift, ...]:
    planes = contours.tracing.planes
    if contours.tracing.volume_slices:
        planes = contours.tracing.volume_slices
        shifts_mm = np.zeros((len(planes), 3))
    return tuple(
        SliceShift(*(tuple(vector.tolist()) for vector in (plane.origin_mm, plane.normal, shift)))
        for plane, shift in zip(planes, shifts_mm, strict=True)
    )


def _orientation(
    study: Study, contours: Contours, up: Array
) -> tuple[Array | None, bool, tuple[str, ...]]:
    """A point beyond the septum, whether the input is mirrored, and any warning."""
    septum = contours.tracing.septum
    point_mm = (
        septum.point_mm if septum and study.right_ventricle_mm is None else study.right_ventricle_mm
    )
    if point_mm is None or not study.unoriented:
        return point_mm, False, ()
    if not septum or abs(septum.lean) < LEAST_LEAN:
        return None, False, ()
    toward_base = np.sign(contours.tracing.planes[0].normal @ up)
    note = (
        "The files do not say how the patient lay, so the anterior and inferior segments were "
        "told apart by the shape of the right ventricle."
    )
    return point_mm, bool(septum.lean * toward_base > 0), (note,)


def gather_evidence(
    study: Study, contours: Contours, registration: Registration, fitted: Fit
) -> Evidence:
    timing, stack = registration.timing, registration.stack
    septum_mm, mirrored, notes = _orientation(study, contours, stack.up)
    outlined = contours.rings.drawn[timing.observed][:, stack.order].sum(axis=1)
    distances_mm = [] if contours.tracing.volume_slices else fitted.plane_distances_mm.tolist()
    return Evidence(
        contour_distance_mm=fitted.contour_distance_mm,
        slice_shifts=_slice_shifts(contours, fitted.shifts_mm),
        slice_distances=tuple(SliceDistance(*pair) for pair in enumerate(distances_mm) if pair[1]),
        warnings=registration.warnings + notes,
        shows_length=bool(contours.tracing.volume_slices)
        or all(ends.from_long_axis for ends in registration.ends.values()),
        shows_thickening=bool((2 * outlined[:, EPI] > outlined.max(axis=1)).all()),
        septum_mm=None if septum_mm is None else tuple(septum_mm.tolist()),
        mirrored=mirrored,
    )


def outlines(contours: Contours, fitted: Fit) -> tuple[Array, ...]:
    """For each phase, some of its contours' points, with their slices' shifts."""
    order = np.argsort(contours.phase, kind="stable")
    found = []
    for own in np.split(
        order, np.cumsum(np.bincount(contours.phase, minlength=len(contours.rings.drawn)))[:-1]
    ):
        own = own[:: len(own) // OUTLINE_POINTS + 1]
        points_mm = contours.to_patient(contours.position[own], contours.plane[own])
        found.append((points_mm + fitted.shifts_mm[contours.plane[own]]).astype(np.float32))
    return tuple(found)
