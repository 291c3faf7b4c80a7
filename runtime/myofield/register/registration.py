"""Place the contours in ED-space and in the cycle, from their geometry alone."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.data.study import Study
from myofield.errors import InputError
from myofield.geometry.ed_space import EPI, Pose
from myofield.register.ends import Ends, find_ends
from myofield.register.stack import Stack, orient_stack
from myofield.register.timing import Timing, find_timing

RADIUS_RANGE_MM = (9, 65)
LENGTH_RANGE_IN_RADII = (0.9, 4.5)
OPEN_TAPER = 0.7
"""A last contour wider than this share of the widest is not near the apex."""
TUBE_TAPER = 0.97
WIDE_SPACING_MM = 13
NEAR_R_WAVE = 0.12
"""Of the cycle. Earlier than that, the atrium has not yet filled the ventricle."""


@dataclass(frozen=True)
class Registration:
    """A first guess, which the fit refines."""

    pose: Pose
    stack: Stack
    timing: Timing
    ends: dict[int, Ends]
    warnings: tuple[str, ...]


def _ed_pose(contours: Contours, stack: Stack, phase: int, ends: Ends) -> Pose:
    rings = contours.rings
    radius_mm = (rings.radius_mm * rings.closed)[phase, stack.order].max()
    if not RADIUS_RANGE_MM[0] <= radius_mm <= RADIUS_RANGE_MM[1]:
        raise InputError(
            f"the widest ring's radius is {radius_mm:.3g} mm, and a left ventricle's is "
            f"{RADIUS_RANGE_MM[0]} to {RADIUS_RANGE_MM[1]}: check the units and the spacing"
        )
    base_height = (ends.rim_mm @ stack.up).mean()
    # How far an ellipsoid would go on beyond the last contour.
    beyond_mm = 1.2 * radius_mm * (1 - np.sqrt(1 - min(ends.taper, TUBE_TAPER) ** 2))
    apex_height = stack.height_mm[ends.last_plane] - max(stack.spacing_mm / 2, beyond_mm)
    if ends.from_long_axis:
        own = (contours.phase == phase) & contours.long_axis[contours.plane]
        apex_height = np.quantile(
            contours.to_patient(contours.position[own], contours.plane[own]) @ stack.up, 0.01
        )
    length = (base_height - apex_height) / radius_mm
    if not LENGTH_RANGE_IN_RADII[0] <= length <= LENGTH_RANGE_IN_RADII[1]:
        raise InputError(
            f"the contours are {length * radius_mm:.3g} mm long and {2 * radius_mm:.3g} mm wide, "
            "which no left ventricle is: check the slice spacing"
        )

    outermost = stack.order[[0, -1]]
    low, high = contours.to_patient(stack.axis[outermost], outermost)

    def on_axis(height_mm: float) -> Array:
        return low + (high - low) * (height_mm - low @ stack.up) / ((high - low) @ stack.up)

    return Pose.from_landmarks(
        apex_mm=on_axis(apex_height),
        base_mm=on_axis(base_height),
        radius_mm=radius_mm,
        toward_x=np.array([stack.across.real, stack.across.imag]) @ contours.axes[outermost[0]],
    )


def _warnings(
    study: Study, contours: Contours, stack: Stack, timing: Timing, ends: Ends
) -> list[str]:
    """Say when the stack may not cover the ventricle."""
    if ends.from_long_axis:
        return []
    warnings = []
    if ends.taper > OPEN_TAPER:
        warnings.append(
            "The stack may not cover the apex: its last contour is wide, "
            "so the apex is extrapolated."
        )
    if stack.spacing_mm > WIDE_SPACING_MM and not study.base_plane:
        warnings.append(
            f"The slices are {stack.spacing_mm:.0f} mm apart, so the base, and with it each "
            "volume, is known only to within a thick slice."
        )
    # The base is in the stack if a slice lies beyond the wall, or the wall leaves the top slice.
    heights, top = stack.height_mm[contours.short_axis], stack.order[-1]
    ringed = contours.rings.closed[timing.observed, top].any(axis=1).all()
    if ringed and heights.max() <= stack.height_mm[top] and not study.base_plane:
        warnings.append(
            "The stack may not cover the base: its top slice is a whole ring in every phase, "
            "and the wall ends half a slice spacing beyond it."
        )
    return warnings


def register(study: Study, contours: Contours) -> Registration:
    stack = orient_stack(contours, study.base_plane)
    timing = find_timing(study, contours, stack)
    ends = find_ends(contours, stack, timing, study.base_plane)
    at_ed = ends[timing.ed_phase]
    if min(end.taper for end in ends.values()) > TUBE_TAPER and not at_ed.from_long_axis:
        raise InputError("the contours do not narrow towards an apex, as a left ventricle's do")
    if not contours.rings.drawn[timing.ed_phase, :, EPI].any():
        note = ["The epicardium is not drawn at ED, so the mass comes from other phases."]
    else:
        note = []
    from_r_wave = np.minimum(timing.times, 1 - timing.times)[timing.observed].min()
    if study.cycle_fractions and timing.es_phase is not None and from_r_wave > NEAR_R_WAVE:
        note.append("No phase lies near the R wave, so the true EDV and EF are larger than these.")
    pose = _ed_pose(contours, stack, timing.ed_phase, at_ed)
    return Registration(
        pose, stack, timing, ends, (*_warnings(study, contours, stack, timing, at_ed), *note)
    )
