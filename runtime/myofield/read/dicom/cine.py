"""Choose an exam's short-axis cine, and lay it out as a table of phases and slices."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from myofield.data.limits import check_size
from myofield.data.sources import Frame
from myofield.errors import InputError
from myofield.geometry.slices import LEAST_SLICES
from myofield.read.dicom.acquisitions import (
    ANOTHER_STATE,
    REPLANNED_COSINE,
    SAME_FLIP_RATIO,
    SAME_RATE_RATIO,
    USUAL_LONG_AXIS,
    Acquisition,
    find_acquisitions,
    strength,
)
from myofield.read.dicom.instances import name_of
from myofield.read.dicom.long_axis import find_views
from myofield.read.dicom.loops import Loop, Reasons
from myofield.read.dicom.phases import by_phase, cycle_fractions, usual_loops

SAME_VIEW_SHARE = 0.89
"""Of the best cosine with the usual long axis. Hearts lie up to about 25° from it."""
FULL_STACK_SHARE = 0.6
"""Of the most slices. With fewer, a stack samples the ventricle and does not cover it."""
NEARLY_ALL_SHARE = 0.9
"""Of the most slices: a stack that is planned again may need one fewer."""
STRESS_RATIO = 1.5
"""Of heart rates. Beyond it, even an irregular rhythm does not explain a slice's."""
ANOTHER_VIEW = "in neither the short-axis stack nor the long axis"


@dataclass(frozen=True)
class Cine:
    """The short-axis stack of one acquisition."""

    frames: list[list[Frame]]
    """By phase and slice. A missing image is replaced by the nearest in time."""
    acquired: list[list[Frame]]
    """The same without the replacements."""
    cycle_fractions: tuple[float, ...] | None
    """Of the phases, unless they go evenly round the cycle."""
    left: Reasons
    """Why the other loops' frames are not in it."""
    notes: list[str]
    """Sentences on what it lacks."""
    long_axis: list[list[Frame]]
    """By phase, the images of the long-axis cines that go with it."""


def _median(of: Callable[[Loop], float]) -> Callable[[Acquisition], float]:
    return lambda stack: float(np.median([of(loop) for loop in stack.loops]))


def _choose(
    stacks: list[Acquisition], drawn_on: Collection[tuple[str, int]]
) -> tuple[Acquisition, dict[Acquisition, str]]:
    """The acquisition to use, and why each other one lost."""

    def is_drawn_on(stack: Acquisition) -> bool:
        return any(frame.key in drawn_on for loop in stack.loops for frame in loop.frames)

    # In turn, each keeps the stacks whose score is at least this share of the best that remains.
    criteria: list[tuple[Callable[[Acquisition], float], float, str]] = [
        (lambda stack: abs(stack.normal @ USUAL_LONG_AXIS), SAME_VIEW_SHARE, ANOTHER_VIEW),
        (is_drawn_on, 1, "the segmentation was drawn on another stack"),
        (lambda stack: len(stack.loops), FULL_STACK_SHARE, "another stack has more slices"),
        (_median(lambda loop: loop.in_ms), 1, "another stack has trigger times"),
        (_median(strength), 1 / SAME_FLIP_RATIO, "a lower flip angle, as in tagging or flow"),
        (_median(lambda loop: not loop.derived), 1, "derived, where another stack is original"),
        (_median(lambda loop: loop.beat_shown), 1 / SAME_RATE_RATIO, ANOTHER_STATE),
        (lambda stack: len(stack.loops), NEARLY_ALL_SHARE, "another stack has more slices"),
    ]
    lost: dict[Acquisition, str] = {}
    for score, share, reason in criteria:
        least = share * max(map(score, stacks))
        lost |= {stack: reason for stack in stacks if score(stack) < least}
        stacks = [stack for stack in stacks if stack not in lost]
    *earlier, last = sorted(stacks, key=lambda stack: max(loop.acquired for loop in stack.loops))
    return last, lost | dict.fromkeys(earlier, "the stack was acquired again, later")


def _at_one_heart_rate(loops: list[Loop]) -> tuple[list[Loop], list[str]]:
    """A stack without its inner slices of a far different heart rate, and a note on outer ones.

    An inner slice can be bridged. Without an outer one, the ventricle would be cut short.
    """
    rates = np.array([60_000 / loop.beat_ms if loop.beat_ms else np.nan for loop in loops])
    if np.isnan(rates).all():
        return loops, []
    usual = np.nanquantile(rates, 0.5, method="lower")
    odd = np.abs(np.log(rates / usual)) > np.log(STRESS_RATIO)
    outer = np.minimum.accumulate(odd) | np.minimum.accumulate(odd[::-1])[::-1]
    rate = f"at {rates[outer.argmax()]:.0f} beats a minute, and the others at {usual:.0f}"
    name = name_of(loops[outer.argmax()].frames[0].dataset)
    if outer.sum() > 1:
        raise InputError(
            f"{outer.sum()} outer slices, such as that of {name}, were acquired {rate}: "
            "no one state of the patient covers the ventricle"
        )
    kept = [loop for loop, inner in zip(loops, odd & ~outer, strict=True) if not inner]
    return kept, [f"An outermost slice was acquired {rate}."] if outer.any() else []


def find_cine(loops: list[Loop], drawn_on: Collection[tuple[str, int]] = ()) -> Cine | None:
    """The short-axis cine among an exam's loops; None if they make no stack.

    Of several, one that holds a frame whose key is in `drawn_on` is taken. Raises `InputError`
    if the slices of the chosen stack do not show one beat.
    """
    check_size(cine_slices=len(loops))
    found = find_acquisitions(loops)
    if not (stacks := [stack for stack in found if len(stack.loops) >= LEAST_SLICES]):
        return None
    chosen, lost = _choose(stacks, drawn_on)
    stack, notes = _at_one_heart_rate(chosen.loops)
    reasons = dict.fromkeys(chosen.loops, "acquired at another heart rate than its neighbours")
    for other in (other for other in found if other is not chosen):
        reason = lost.get(other, "another sequence than the stack's, such as tagging or flow")
        parallel = abs(other.normal @ chosen.normal) > REPLANNED_COSINE
        reasons |= dict.fromkeys([*other.loops, *other.left], reason if parallel else ANOTHER_VIEW)
    reasons |= chosen.left | dict.fromkeys(stack, "its slice has more phases than the others")
    table = by_phase(stack)
    views = find_views(found, chosen, stack, len(table))
    reasons |= views.reasons
    if missing := sum(not real for phase in table for _, real in phase):
        notes.append(f"The cine lacks {missing} of its images; the nearest in time stand in.")
    if len(table) < (declared := usual_loops(stack)[0].declared):
        notes.append(f"The cine has {len(table)} of the {declared} phases that the scanner made.")
    if len(table) == 1 and not stack[0].in_ms:
        notes.append("The images have no trigger time, and were taken as one phase of a cine.")
    return Cine(
        [[frame for frame, _ in phase] for phase in table],
        [[frame for frame, real in phase if real] for phase in table],
        cycle_fractions(stack),
        {frame: reason for loop, reason in reasons.items() for frame in loop.frames},
        notes,
        views.frames,
    )
