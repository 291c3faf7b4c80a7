"""Place the contours in ED-space and in the cycle, from their geometry alone."""

from dataclasses import dataclass, replace

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.contours.tracing import Points
from myofield.data.study import Study
from myofield.errors import InputError
from myofield.geometry.cycle import cyclic_distances
from myofield.geometry.ed_space import Pose
from myofield.register.apex import LastRings, find_last_rings
from myofield.register.base import Brackets, find_brackets, find_landmarks, on_stated_base
from myofield.register.coverage import (
    check_cavity_is_walled,
    check_wall_is_one_ventricles,
    check_whole_beat,
    check_whole_ventricle,
)
from myofield.register.septum import Side, find_side
from myofield.register.stack import Stack, orient_stack
from myofield.register.timing import Timing, find_timing
from myofield.segment.segmentation import Segmentation

RADIUS_RANGE_MM = (9, 65)
"""From a newborn's ventricle to past the most dilated adult's."""
LENGTH_RANGE_IN_RADII = (0.9, 4.5)
"""Real ventricles are 1.6 to 3.2 radii long, and a stack may add or lack a slice at either end."""
LONGEST_GAP = 0.21
"""Of the cycle, between long-axis images. The smooth motion bridges one that is no longer."""
TUBE_TAPER = 0.97
"""Rings that differ by less than this are all of one width, within their noise."""


def _covered(timing: Timing, seen: Array) -> Array:
    """(T,): the phases that were `seen` (T,), and those in a short gap between two that were."""
    ahead = (timing.times[seen] - timing.times[:, None]) % 1
    gap = ahead.min(axis=1, initial=1) + (-ahead % 1).min(axis=1, initial=1)
    return gap < LONGEST_GAP


def _nearest(timing: Timing, seen: Array, phase: int) -> int:
    """The phase that was `seen` (T,) and stands in for this one; or itself, if none does."""
    apart = np.where(seen, cyclic_distances(timing.times[[phase]], timing.times)[0], 1)
    return int(apart.argmin()) if _covered(timing, seen)[phase] else phase


def _cut_lengthwise(contours: Contours) -> Array:
    """(T,): the phases that have a long-axis contour."""
    return contours.rings.drawn[:, contours.long_axis].any(axis=(1, 2))


@dataclass(frozen=True)
class Registration:
    """A first guess, which the fit refines."""

    pose: Pose
    """Its x axis points at the septum, if that side is known."""
    stack: Stack
    timing: Timing
    side: Side
    brackets: Brackets
    landmarks: Points
    """On the base. In a phase that has any, they replace the brackets."""
    last_rings: LastRings
    lengthwise: Array
    """(T,), whether a phase has a long-axis contour, or lies between near ones that do."""

    @property
    def bracketed(self) -> Array:
        """(T,), the phases whose base only the stack shows."""
        marked = np.bincount(self.landmarks.phase, minlength=len(self.lengthwise))
        return self.timing.observed & ~_covered(self.timing, marked > 0)


def _apex_height(contours: Contours, stack: Stack, last: LastRings, timing: Timing) -> float:
    phase, cut = timing.ed_phase, _cut_lengthwise(contours)
    nearest = np.arange(len(cut)) == _nearest(timing, cut, phase)
    position, row = contours.table.of_rows(
        contours.table.rows(np.outer(nearest, contours.long_axis))
    )
    if len(row):
        heights = contours.to_patient(position, contours.table.plane[row]) @ stack.up
        return float(np.quantile(heights, 0.01))
    # How far an ellipsoid would go on beyond the last contour.
    radius_mm = _widest_mm(contours, stack, phase)
    beyond_mm = 1.2 * radius_mm * (1 - np.sqrt(1 - min(last.taper[phase], TUBE_TAPER) ** 2))
    return stack.height_mm[last.plane[phase]] - max(stack.spacing_mm / 2, beyond_mm)


def _widest_mm(contours: Contours, stack: Stack, phase: int) -> float:
    return (contours.rings.radius_mm * contours.rings.closed)[phase, stack.order].max()


def _ed_pose(
    contours: Contours, stack: Stack, side: Side, radius_mm: float, heights_mm: Array
) -> Pose:
    """The pose of a ventricle of this radius, with its apex and base at these two heights."""
    if not RADIUS_RANGE_MM[0] <= radius_mm <= RADIUS_RANGE_MM[1]:
        raise InputError(
            f"the widest ring's radius is {radius_mm:.3g} mm, and a left ventricle's is "
            f"{RADIUS_RANGE_MM[0]} to {RADIUS_RANGE_MM[1]}: check the units and the spacing"
        )
    length = (heights_mm[1] - heights_mm[0]) / radius_mm
    if not LENGTH_RANGE_IN_RADII[0] <= length <= LENGTH_RANGE_IN_RADII[1]:
        raise InputError(
            f"the contours are {length * radius_mm:.3g} mm long and {2 * radius_mm:.3g} mm wide, "
            "which no left ventricle is: check the slice spacing"
        )
    outermost = stack.order[[0, -1]]
    low, high = contours.to_patient(stack.axis[outermost], outermost)
    shares = (heights_mm - low @ stack.up) / ((high - low) @ stack.up)
    apex_mm, base_mm = low + np.outer(shares, high - low)
    toward_x = np.array([stack.across.real, stack.across.imag]) @ contours.axes[outermost[0]]
    if side.septum_mm is not None:
        toward_x = side.septum_mm - (apex_mm + base_mm) / 2
    pose = Pose.from_landmarks(
        apex_mm=apex_mm, base_mm=base_mm, radius_mm=radius_mm, toward_x=toward_x
    )
    # The networks know ventricles as they lie in a patient, so a mirror image is turned back.
    return replace(pose, axes=pose.axes * [[1], [-1], [1]]) if side.mirrored else pose


def register(
    study: Study, contours: Contours, segmented: Segmentation | None = None
) -> Registration:
    """Find the axis, the beat and the two ends. What was `segmented` may show the septum's side.

    Raises `InputError` for contours whose size or shape no left ventricle has.
    """
    segmented, labelled = segmented or Segmentation(), contours.tracing.septum
    bulk_mm = labelled.bulk_mm if labelled else segmented.right_bulk_mm
    stack = orient_stack(contours, study.base_plane, bulk_mm)
    timing = find_timing(study, contours, stack)
    check_whole_beat(study, timing)
    check_cavity_is_walled(contours, stack)
    ed, last = timing.ed_phase, find_last_rings(contours, stack)
    lengthwise = _covered(timing, _cut_lengthwise(contours))
    if last.taper[timing.observed].min() > TUBE_TAPER and not lengthwise[ed]:
        raise InputError("the contours do not narrow towards an apex, as a left ventricle's do")

    brackets, landmarks = (
        find_brackets(contours, stack, timing),
        find_landmarks(contours, stack, timing),
    )
    if study.base_plane:
        stated_ed = ed if study.ed_phase is None else study.ed_phase
        brackets = on_stated_base(brackets, study.base_plane, stack, stated_ed)
        landmarks = landmarks.where(np.zeros(len(landmarks.phase), bool))
    marked = np.bincount(landmarks.phase, minlength=len(lengthwise)) > 0
    rim_mm = landmarks.points_mm[landmarks.phase == _nearest(timing, marked, ed)]
    base_height = ((rim_mm if len(rim_mm) else brackets.points_mm[ed]) @ stack.up).mean()
    heights_mm = np.array([_apex_height(contours, stack, last, timing), base_height])
    side = find_side(study, contours, stack, segmented.right_ventricle_mm)
    pose = _ed_pose(contours, stack, side, _widest_mm(contours, stack, ed), heights_mm)
    check_wall_is_one_ventricles(contours, stack, ed)
    if not len(rim_mm) and not study.base_plane:
        check_whole_ventricle(contours, stack, pose, ed)
    return Registration(pose, stack, timing, side, brackets, landmarks, last, lengthwise)
