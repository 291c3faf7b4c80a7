"""Refuse input that holds only part of the beat, or only part of the ventricle."""

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.contours.tracing import Source
from myofield.data.study import Study
from myofield.errors import InputError
from myofield.geometry.cycle import near_r_wave
from myofield.geometry.ed_space import EPI, Pose
from myofield.register.base import top_rings
from myofield.register.stack import Stack
from myofield.register.timing import Timing

ES_WINDOW = (0.25, 0.56)
"""Of the cycle from the R wave: where ES lies at 35 to 130 beats a minute."""
WIDEST_GAP = 0.26
"""Of the cycle. A turn of the beat may hide in a longer gap between phases."""
FASTEST_CHANGE = 4.5
"""Of the contraction, per cycle. Early filling undoes it in no less than a fifth of the beat."""
STEEP_SHARE = 0.8
"""Of the curve's steepest step. The beat leaves ED more gently than this."""
LEAST_WHOLENESS, DOUBTFUL_WHOLENESS = 1.3, 1.7
"""Of `wholeness`. Of ACDC's 100 ventricles none is under the first, and seven under the second."""
SEEN_END_ALLOWANCE = 0.2
"""Taken off the least, where an empty slice above the base speaks for a short ventricle."""
WIDENING_SPAN_MM = 20
"""Below the top ring: two slices, so that no one contour's error decides."""
WIDENING_IN_RADII = 2.5
"""The length that is missing for each unit by which the top ring is wider than those below."""
MOST_UNWALLED_MM = 14
"""Of cavity above the wall's end: more than one slice on which the epicardium was left out."""
MOST_LOPSIDED_MM = 33
"""Of a ring's mean thickness plus twice its cavity's offset. ACDC's thickest septum gives 27, and a
wall that takes in the right ventricle 40 or more in nine of ten patients."""


def _open_ends(timing: Timing, times_known: bool) -> list[int]:
    """The phases on either side of a break in the beat; none if it goes all the way round."""
    known = np.flatnonzero(timing.observed)
    if times_known:
        gaps = np.diff(timing.times[known], append=timing.times[known[0]]) % 1
        wide = np.flatnonzero(gaps > WIDEST_GAP)
        return [*known[wide], *known[(wide + 1) % len(known)]]
    jump = abs(timing.contraction[known[-1]] - timing.contraction[known[0]])
    broken = jump > max(0.5, FASTEST_CHANGE / len(known))
    return known[[0, -1]].tolist() if broken else []


def check_whole_beat(study: Study, timing: Timing) -> None:
    """Raise `InputError` unless the phases show both turns of the beat, or they are stated."""
    if timing.es_phase is None:
        return
    times_known, lacks = study.cycle_fractions is not None, None
    ends, steps = (
        _open_ends(timing, times_known),
        np.abs(np.diff(timing.contraction[timing.observed])),
    )
    if times_known:
        no_ed = not near_r_wave(timing.times[timing.observed]).any()
        timely = ES_WINDOW[0] <= timing.times[timing.es_phase] <= ES_WINDOW[1]
    else:
        leaving = steps[0 if ends[:1] == [timing.ed_phase] else -1]
        no_ed, timely = timing.ed_phase in ends and leaving > STEEP_SHARE * steps.max(), False
    if timing.es_phase in ends and not timely and study.es_phase is None:
        lacks = f"the cavity is smallest in phase {timing.es_phase}, where they break off"
    elif no_ed and study.ed_phase is None:
        lacks = "none of them is at end-diastole"
    if lacks:
        raise InputError(
            f"the phases cover only part of the beat, and {lacks}, so they give no ejection "
            "fraction: give the whole beat, or state ED and ES if they are among them"
        )


def _ring_radii_mm(contours: Contours, stack: Stack, phase: int) -> tuple[Array, Array]:
    """The heights and the outer radii of a phase's whole rings, from apex to base."""
    planes = stack.order[stack.ringed[phase, stack.order]]
    return stack.height_mm[planes], contours.rings.radius_mm[phase, planes].max(axis=1)


def widening(contours: Contours, stack: Stack, phase: int) -> float:
    """The share by which the top ring is wider than the wall below it; negative if it narrows."""
    heights_mm, radii_mm = _ring_radii_mm(contours, stack, phase)
    below_mm = np.interp(heights_mm[-1] - WIDENING_SPAN_MM, heights_mm, radii_mm)
    return float(radii_mm[-1] / below_mm - 1)


def wholeness(contours: Contours, stack: Stack, pose: Pose, phase: int) -> float:
    """The ventricle's length in radii, less a penalty if it is still widening at the top.

    A whole ventricle is 2.3 radii long, and has begun to narrow again at its base.
    """
    length = 2 * pose.unit_mm[2] / _ring_radii_mm(contours, stack, phase)[1].max()
    return length - WIDENING_IN_RADII * max(widening(contours, stack, phase), 0)


def check_whole_ventricle(contours: Contours, stack: Stack, pose: Pose, phase: int) -> None:
    """Raise `InputError` if the stack of this phase plainly stops short of the base."""
    above = contours.short_axis & (stack.height_mm > stack.height_mm[top_rings(stack)[phase]])
    seen_end = (contours.tracing.source[phase, above] != Source.UNSEEN).any()
    if wholeness(contours, stack, pose, phase) < LEAST_WHOLENESS - SEEN_END_ALLOWANCE * seen_end:
        raise InputError(
            "the slices hold only part of the ventricle: it is short, and still widening at slice "
            f"{stack.order[-1]}, so the basal slices are missing. Add them, or state the base plane"
        )


def check_cavity_is_walled(contours: Contours, stack: Stack) -> None:
    """Raise `InputError` if a cavity runs on far above the end of its wall."""
    outlined = contours.rings.drawn[..., EPI] & contours.short_axis

    def top_mm(present: Array) -> Array:
        return np.where(present, stack.height_mm, -1e9).max(axis=1)

    walled = 2 * outlined.sum(axis=1) > stack.ringed.sum(axis=1)
    beyond_mm = (top_mm(stack.ringed) - top_mm(outlined)) * walled
    if beyond_mm.max() > MOST_UNWALLED_MM:
        raise InputError(
            f"the cavity of phase {beyond_mm.argmax()} runs on {beyond_mm.max():.0f} mm beyond the "
            "wall, as it does into the atrium: end it at the mitral valve, or draw the wall there"
        )


def check_wall_is_one_ventricles(contours: Contours, stack: Stack, phase: int) -> None:
    """Raise `InputError` if the wall of this phase is far too thick on one side."""
    rings = contours.rings
    both = stack.ringed[phase] & rings.closed[phase, :, EPI]
    offset_mm, thickness_mm = (
        np.diff(own[phase, both])[:, 0] for own in (rings.centre, rings.radius_mm)
    )
    if both.any() and np.quantile(thickness_mm + 2 * np.abs(offset_mm), 0.75) > MOST_LOPSIDED_MM:
        raise InputError(
            "the wall is far too thick on one side, as when its label takes in the right "
            "ventricle: give the left ventricle's wall a label of its own"
        )
