"""Group an exam's loops into acquisitions: stacks that each show one state of the patient.

Loops of one sequence and direction are split into sweeps, which are slices that were planned and
acquired together. Where later sweeps go over most of the same ground again, a new acquisition
starts. Within one, the largest sweep takes in those that extend it or retake some of its slices.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.geometry.slices import LEAST_SLICES, PARALLEL_COSINE
from myofield.read.dicom.loops import Loop
from myofield.system.cancellation import checkpoint

USUAL_LONG_AXIS = np.array([0.6, -0.62, -0.5])
"""From base to apex: to the left, forwards and down."""
REPLANNED_COSINE = np.cos(np.radians(10.1))
"""Slices that are planned again lie within 10° of their stack; the rest allows for rounding."""
LEAST_BALANCED_FLIP_DEGREES = 28
"""Balanced cines have more; tagging, flow and spoiled sequences have less."""
SAME_FLIP_RATIO = 1.25
"""A scanner lowers the flip angle of a slice by less than this to limit heating."""
SAME_RATE_RATIO = 1.2
"""The heart rate at rest differs by less than this between breath-holds, and by more in stress."""
SAME_SLICE_MM = 2.0
"""A quarter of a usual slice's thickness."""
SAME_STEP_MM = 0.5
"""Slices of one plan are evenly spaced, but for their headers' rounding."""
OVERLAP_SPACINGS = 0.6
"""A slice within a stack lies at most half a spacing from another; one beyond it, a whole one."""
ANOTHER_STATE = "repeats slices at another heart rate, or over less of the beat"


@dataclass(frozen=True, eq=False)
class Acquisition:
    """A stack of slices of one sequence, heart rate and position of the patient."""

    loops: list[Loop]
    """One for each slice, in order along the usual long axis."""
    normal: Array
    """(3,), of most of its slices."""
    left: dict[Loop, str]
    """Loops that were acquired with it, and why they are not in it."""


class _Slice(NamedTuple):
    loop: Loop
    height_mm: float
    """Where its plane crosses the axis of the stack."""


_Sweep = list[_Slice]


def strength(loop: Loop) -> float:
    """The flip angle in degrees, where all that are enough for a balanced cine count the same."""
    return min(loop.flip_degrees, LEAST_BALANCED_FLIP_DEGREES)


def _within(a: float, b: float, ratio: float) -> bool:
    return max(a, b) <= ratio * min(a, b)


def _families(loops: list[Loop]) -> list[tuple[list[_Slice], Array]]:
    """Loops of one sequence that lie near one direction, in order of time, with that direction."""

    def kind(loop: Loop) -> tuple[float, ...]:
        return (*np.outer(loop.normal, loop.normal).round(2).ravel(), strength(loop), loop.in_ms)

    kinds, families = {loop: kind(loop) for loop in loops}, []
    while kinds:
        checkpoint()
        ((commonest, _),) = Counter(kinds.values()).most_common(1)
        model = next(loop for loop in kinds if kinds[loop] == commonest)
        normal = model.normal * np.sign(model.normal @ USUAL_LONG_AXIS or 1)
        members = [
            loop
            for loop in kinds
            if loop is model
            or (
                abs(loop.normal @ normal) > REPLANNED_COSINE
                and _within(strength(loop), strength(model), SAME_FLIP_RATIO)
                and loop.in_ms == model.in_ms
            )
        ]
        middle_mm = np.mean([loop.middle_mm for loop in members], axis=0)
        slices = [
            _Slice(loop, (loop.middle_mm - middle_mm) @ loop.normal / (normal @ loop.normal))
            for loop in sorted(members, key=lambda loop: loop.acquired)
        ]
        families.append((slices, normal))
        for loop in members:
            del kinds[loop]
    return families


def _heights(slices: _Sweep) -> Array:
    return np.array([height_mm for _, height_mm in slices])


def _distances_mm(slices: _Sweep, others: _Sweep) -> Array:
    """(len(slices),), to the nearest of the others."""
    return np.abs(_heights(slices)[:, None] - _heights(others)).min(axis=1)


def _thickness_mm(loop: Loop) -> float:
    return float(np.linalg.norm(loop.frames[0].voxel_to_patient[:3, 2]))


def _may_follow(sweep: _Sweep, new: _Slice) -> bool:
    """Whether a slice is parallel to a sweep, and is none of its slices again."""
    parallel = abs(new.loop.normal @ sweep[0].loop.normal) > PARALLEL_COSINE
    return parallel and _distances_mm([new], sweep)[0] > SAME_SLICE_MM


def _sweeps(slices: list[_Slice]) -> list[_Sweep]:
    """Slices that follow one another in even steps, or that one series holds side by side."""
    steps = np.diff(_heights(slices), prepend=np.nan)
    as_before = np.abs(np.diff(steps, prepend=np.nan)) < SAME_STEP_MM
    even = as_before | np.roll(as_before, -1)
    sweeps: list[_Sweep] = []
    of_series: dict[str, _Sweep] = {}
    sweep: _Sweep = []
    for new, in_step in zip(slices, even, strict=True):
        series = new.loop.frames[0].dataset.SeriesInstanceUID
        if (known := of_series.get(series)) and (
            known[-1].loop.acquired[:4] == new.loop.acquired[:4]
            or _distances_mm([new], known)[0] > OVERLAP_SPACINGS * _thickness_mm(new.loop)
        ):
            sweep, in_step = known, True
        if not (in_step and _may_follow(sweep, new)):
            sweeps.append(sweep := [])
        sweep.append(new)
        of_series[series] = sweep
    return sweeps


def _overlapping(slices: _Sweep, others: _Sweep, largest: _Sweep) -> Array:
    """(len(slices),), whether each covers the ground of another, at the `largest` sweep's spacing.

    A slice in the very middle of a gap that has room for it does not: the two are interleaved.
    """
    thickness_mm, distances_mm = _thickness_mm(largest[0].loop), _distances_mm(slices, others)
    gaps_mm = np.diff(np.sort(_heights(largest)))
    spacing_mm = np.median(gaps_mm) if len(gaps_mm) else thickness_mm
    interleaved = (np.abs(2 * distances_mm - spacing_mm) < SAME_STEP_MM) & (
        distances_mm > OVERLAP_SPACINGS * thickness_mm + SAME_SLICE_MM / 2
    )
    return (distances_mm <= max(OVERLAP_SPACINGS * spacing_mm, SAME_SLICE_MM)) & ~interleaved


def _place_count(heights_mm: Array) -> int:
    return int((np.diff(np.sort(heights_mm), prepend=-np.inf) > SAME_SLICE_MM).sum())


def _split_in_time(sweeps: list[_Sweep]) -> list[list[_Sweep]]:
    """Cut the sweeps, which are in order, wherever the later ones repeat most of the earlier."""
    largest, best_share, best_cut = max(sweeps, key=len), 0.0, 0
    for cut in range(1, len(sweeps)):
        checkpoint()
        before, after = list(chain(*sweeps[:cut])), list(chain(*sweeps[cut:]))
        sides = (before, after), (after, before)
        repeated = min(_place_count(_heights(a)[_overlapping(a, b, largest)]) for a, b in sides)
        share = repeated / max(_place_count(_heights(side)) for side in (before, after))
        if repeated >= LEAST_SLICES and share >= best_share:
            best_share, best_cut = share, cut
    if best_share <= 0.5:
        return [sweeps]
    return _split_in_time(sweeps[:best_cut]) + _split_in_time(sweeps[best_cut:])


def _beat_shown(slices: _Sweep) -> float:
    return float(np.median([loop.beat_shown for loop, _ in slices]))


def _take(stack: _Sweep, new: _Slice, left: dict[Loop, str]) -> None:
    """Add a slice to a stack. Of two in one place, an original, whole and later one stays."""
    distances_mm = _distances_mm(stack, [new])
    if distances_mm.min() > SAME_SLICE_MM:
        stack.append(new)
        return
    index, usual = int(distances_mm.argmin()), _beat_shown(stack)

    def merit(candidate: _Slice) -> tuple[object, ...]:
        loop = candidate.loop
        whole = _within(loop.beat_shown, usual, SAME_RATE_RATIO)
        return not loop.is_ambiguous, whole, not loop.derived, loop.acquired

    worse, stack[index] = sorted([new, stack[index]], key=merit)
    left[worse.loop] = (
        "a derived copy of a slice that was used"
        if worse.loop.derived and not stack[index].loop.derived
        else "another cine of the same slice was used"
    )


def _acquisition(sweeps: list[_Sweep], normal: Array) -> Acquisition:
    """The largest sweep, with the others that extend it or retake its slices."""
    largest, *others = sorted(sweeps, key=len, reverse=True)
    stack, left = list(largest), dict[Loop, str]()
    for sweep in others:
        overlapping = _overlapping(sweep, stack, largest)
        displaced = overlapping & (_distances_mm(sweep, stack) > SAME_SLICE_MM)
        extends = 2 * overlapping.sum() < len(sweep)
        if not extends and not _within(_beat_shown(sweep), _beat_shown(stack), SAME_RATE_RATIO):
            left |= {loop: ANOTHER_STATE for loop, _ in sweep}
        elif displaced.sum() > extends:  # an extension may be out of step where it meets the stack
            left |= {loop: "repeats part of the stack, in other places" for loop, _ in sweep}
        else:
            for new in sweep:
                _take(stack, new, left)
    return Acquisition([loop for loop, _ in sorted(stack, key=lambda s: s.height_mm)], normal, left)


def find_acquisitions(loops: list[Loop]) -> list[Acquisition]:
    """Group loops into acquisitions. Each loop is in one's stack, or among those that it left."""
    found = []
    for slices, normal in _families(loops):
        # A derived copy bears its original's time, so the two would break each other's steps.
        kinds = ([s for s in slices if s.loop.derived == derived] for derived in (False, True))
        sweeps = [sweep for kind in kinds if kind for sweep in _sweeps(kind)]
        found += [_acquisition(part, normal) for part in _split_in_time(sweeps)]
    return found
