"""Find an exam's long-axis cines by their geometry, and match their phases with the stack's."""

from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.data.limits import MOST_VIEWS
from myofield.data.sources import Frame
from myofield.geometry.cycle import matching_phases
from myofield.geometry.slices import LENGTHWISE_COSINE
from myofield.read.dicom.acquisitions import SAME_FLIP_RATIO, Acquisition, strength
from myofield.read.dicom.loops import Loop
from myofield.read.dicom.phases import cycle_fractions, median_beat_ms

SAME_STATE_RATIO = 1.3
"""Of heart rates. Minutes lie between a view and the stack, so it is more than within a stack."""


class Views(NamedTuple):
    """The long-axis cines that go with a stack."""

    frames: list[list[Frame]]
    """For each of the stack's phases, the frames that show its moment."""
    reasons: dict[Loop, str]
    """For each long-axis loop, why those of its frames are not used that are not."""


def _times(loops: list[Loop], count: int) -> Array:
    return np.array(cycle_fractions(loops) or np.arange(count) / count)


def _why_not(loop: Loop, stack: list[Loop]) -> str:
    model = stack[len(stack) // 2]
    beat_ms = median_beat_ms(stack)
    rate = loop.beat_ms / beat_ms if loop.beat_ms and beat_ms else 1
    references = {own.frames[0].dataset.get("FrameOfReferenceUID") for own in stack}
    if SAME_FLIP_RATIO * strength(loop) < strength(model) or loop.derived > model.derived:
        return "another sequence than the stack's, such as tagging or flow"
    if max(rate, 1 / rate) > SAME_STATE_RATIO:
        return "acquired at another heart rate than the stack"
    if loop.is_ambiguous:
        return "several of its images have one trigger time"
    if len(references) == 1 and loop.frames[0].dataset.get("FrameOfReferenceUID") not in references:
        return "in another frame of reference than the stack"
    return ""


def find_views(
    found: list[Acquisition], chosen: Acquisition, stack: list[Loop], count: int
) -> Views:
    """Take the cines that lie along the normal of the `chosen` stack, which has `count` phases.

    Whether one meets the ventricle is known only once the stack has been segmented.
    """
    times, views = _times(stack, count), Views([[] for _ in range(count)], {})
    for other in found:
        if abs(other.normal @ chosen.normal) > LENGTHWISE_COSINE:
            continue
        views.reasons.update(other.left)
        for loop in other.loops:
            reason = _why_not(loop, stack)
            if len(other.loops) >= len(stack) or len(stack) + len(views.reasons) > MOST_VIEWS:
                reason = "a whole stack in another direction"
            views.reasons[loop] = reason or "its slice has more phases than the stack"
            if reason:
                continue
            for phase, index in matching_phases(times, _times([loop], len(loop.frames))).items():
                views.frames[phase].append(loop.frames[index])
    return views
