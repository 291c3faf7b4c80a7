"""Line up a stack's loops phase by phase, and place the phases in the cycle."""

from statistics import multimode

import numpy as np

from myofield.arrays import Array
from myofield.data.limits import check_size
from myofield.data.sources import Frame
from myofield.errors import InputError
from myofield.read.dicom.instances import name_of
from myofield.read.dicom.loops import LONGEST_BEAT_MS, Loop

MOST_MISSING_SHARE = 0.2
"""Of a loop's images. The nearest in time stand in for them, which blurs the motion."""
SAME_COVERAGE_RATIO = 1.35
"""Between the durations of two whole loops: prospective gating leaves out up to a quarter."""
SAME_START_SHARE = 0.15
"""Of the beat, between the slices' first images: more than a step of the coarsest cine."""
LEAP_STEPS = 1.5
"""From one image to the next: nearer to two steps than to one, so that an image is missing."""
WHOLE_BEAT_SHARE = 0.92
"""Phases that cover more of the stated R-R interval go evenly round: the interval is a mean."""
USUAL_BEAT_MS = 1000
"""Stands in for an R-R interval that no header states."""
SHORTEST_BEAT_MS = 240
"""At 250 beats a minute."""
SHORTEST_RESTING_BEAT_MS = 400
"""At 150 beats a minute."""


def median_beat_ms(loops: list[Loop]) -> float | None:
    """The median of the R-R intervals that the loops state; None if none does."""
    stated = [loop.beat_ms for loop in loops if loop.beat_ms]
    return float(np.median(stated)) if stated else None


def usual_loops(stack: list[Loop]) -> list[Loop]:
    """The loops that have the stack's number of phases: the commonest, but for a few lost."""
    count = max(multimode(len(loop.frames) for loop in stack))
    whole = [loop.declared for loop in stack if loop.declared == len(loop.frames)]
    declared = {loop.declared for loop in stack if len(loop.frames) == count}
    count = next((n for n in whole if {n} == declared and _lacks_few(count, n)), count)
    return [loop for loop in stack if len(loop.frames) == count]


def _lacks_few(found: int, expected: int) -> bool:
    return (1 - MOST_MISSING_SHARE) * expected <= found < expected


def _slots(loop: Loop, usual: list[Loop]) -> tuple[Array, int]:
    """The places of a loop's frames among evenly spaced ones, and how many of those there are."""
    found, count = len(loop.frames), len(usual[0].frames)
    duration = float(np.median([other.duration for other in usual]))
    if loop.in_ms and loop.beat_ms and (usual_beat_ms := median_beat_ms(usual)):
        duration *= loop.beat_ms / usual_beat_ms
    start = float(np.median([other.times[0] for other in usual]))
    leaps = np.rint(np.diff(loop.times, prepend=start) / loop.step).astype(int)
    slots = np.cumsum(np.maximum(leaps, np.arange(found) > 0))
    even = np.diff(loop.times).max() < LEAP_STEPS * loop.step
    if loop.declared and usual[0].declared:
        expected = round(count * loop.declared / usual[0].declared)
    else:  # it lacks images, unless its own number fills the beat better
        errors = np.abs(np.array([found, count]) * loop.step - duration)
        expected = found if even and loop.in_ms and errors[0] < errors[1] else count
    if _lacks_few(found, expected) and slots[-1] < expected:
        return slots, expected
    as_long = abs(np.log(loop.duration / duration)) < np.log(SAME_COVERAGE_RATIO)
    if even and 2 * found >= count and (as_long or found == loop.declared == expected):
        return np.arange(found), found
    if even and found > count and not loop.in_ms:
        return np.arange(found), found
    raise InputError(
        f"the slice of {name_of(loop.frames[0].dataset)} has {found} images where most have "
        f"{count}, and they cannot be matched in time: export every phase of every slice"
    )


def _check_in_order(stack: list[Loop], usual: list[Loop]) -> None:
    for loop in stack:
        if loop.is_ambiguous:
            raise InputError(
                f"the slice of {name_of(loop.frames[0].dataset)} has several images at one "
                "trigger time, and no acquisition order that tells them apart"
            )
    starts = np.array([loop.times[0] / (loop.beat_ms or USUAL_BEAT_MS) for loop in usual])
    apart = np.abs((starts - np.quantile(starts, 0.5, method="lower") + 0.5) % 1 - 0.5)
    if usual[0].in_ms and apart.max() > SAME_START_SHARE:
        raise InputError(
            f"the slice of {name_of(usual[apart.argmax()].frames[0].dataset)} shows another part "
            "of the beat than most do: export the same phases of every slice"
        )


def by_phase(stack: list[Loop]) -> list[list[tuple[Frame, bool]]]:
    """For each phase and slice, a frame and whether it was acquired for that phase.

    The nearest frame in time stands in for a missing one. Raises `InputError` for a slice whose
    frames cannot be matched with the others'.
    """
    usual = usual_loops(stack)
    count, columns = len(usual[0].frames), []
    check_size(phases=count, views=len(stack))
    _check_in_order(stack, usual)
    for loop in stack:
        slots, length = (np.arange(count), count) if loop in usual else _slots(loop, usual)
        wanted = np.arange(count) * length / count
        apart = np.abs((wanted[:, None] - slots + length / 2) % length - length / 2)
        columns.append([(loop.frames[row.argmin()], bool(row.min() <= 0.5)) for row in apart])
    return [list(row) for row in zip(*columns, strict=True)]


def _implied_beat(times: Array, step: float, model: Loop) -> float | None:
    """The beat's length, where no header states it; None if the times may be a whole one."""
    least, count = times[-1] + step, len(times)
    if not model.in_ms:
        return max(least, model.declared)
    stride = round(model.declared / count)
    thinned = abs(count * stride - model.declared) < stride and least > SHORTEST_RESTING_BEAT_MS
    if model.declared > count and not thinned and least < model.declared * step < LONGEST_BEAT_MS:
        return model.declared * step
    if least < SHORTEST_BEAT_MS:
        return USUAL_BEAT_MS
    return least if max(times[0], *np.diff(times)) > LEAP_STEPS * step else None


def cycle_fractions(stack: list[Loop]) -> tuple[float, ...] | None:
    """Each phase's time from the R wave, as a share of the beat.

    None if the phases go evenly round the whole cycle, or if the headers do not tell.
    """
    usual = usual_loops(stack)
    times = np.median([loop.times for loop in usual], axis=0)
    beat = median_beat_ms(stack) if usual[0].in_ms else None
    if len(times) == 1:
        return (float(times[0] / (beat or USUAL_BEAT_MS) % 1),) if usual[0].in_ms else None
    steps = np.diff(times)
    step = float(np.quantile(steps, 0.5, method="lower"))
    if not beat or times[-1] - times[0] >= beat:
        beat = _implied_beat(times, step, usual[0])
    even = steps.max() < LEAP_STEPS * step
    if not beat or (even and (times[-1] - times[0] + step) / beat > WHOLE_BEAT_SHARE):
        return None
    return tuple((times / beat % 1).tolist())
