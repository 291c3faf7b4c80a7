"""The short-axis stack among a study's loops, as a table of phases and slices."""

from dataclasses import dataclass
from statistics import multimode

import numpy as np

from myofield.arrays import Array
from myofield.data.limits import check_size
from myofield.data.sources import Frame
from myofield.errors import InputError
from myofield.geometry.slices import LEAST_SLICES, PARALLEL_COSINE
from myofield.read.dicom.instances import name_of
from myofield.read.dicom.loops import Loop

USUAL_LONG_AXIS = np.array([0.6, -0.62, -0.5])
"""From base to apex: to the left, forwards and down."""
SAME_SLICE_MM = 2.0
MOST_MISSING_SHARE = 0.2
"""Of a loop's images."""


@dataclass(frozen=True)
class Cine:
    frames: list[list[Frame]]
    """By phase and slice. A missing image is replaced by the nearest in time."""
    acquired: list[list[Frame]]
    """The same without the replacements."""
    unused: dict[str, str]
    """Why the other loops' series are not in it, by their UIDs."""
    times_ms: Array
    """Of each phase since the R wave, or else its rank: the median over the whole slices."""


def _latest(loops: list[Loop]) -> list[Loop]:
    """One loop for each slice, in order along the stack. A balanced cine beats any other kind."""
    normal, kept = loops[0].normal, list[Loop]()
    for loop in sorted(loops, key=lambda loop: (loop.balanced, loop.acquired), reverse=True):
        if all(abs((loop.origin_mm - k.origin_mm) @ normal) > SAME_SLICE_MM for k in kept):
            kept.append(loop)
    normal = normal * np.sign(normal @ USUAL_LONG_AXIS or 1)
    return sorted(kept, key=lambda loop: loop.origin_mm @ normal)


def _short_axis(loops: list[Loop]) -> list[Loop]:
    """Of several stacks, the one that lies most as a short axis does, and then the fullest."""
    groups: list[list[Loop]] = []
    for loop in loops:
        own = next((g for g in groups if abs(g[0].normal @ loop.normal) > PARALLEL_COSINE), None)
        if own is None:
            groups.append(own := [])
        own.append(loop)
    stacks = [stack for stack in map(_latest, groups) if len(stack) >= LEAST_SLICES]
    if not stacks:
        return []
    alignments = [abs(stack[0].normal @ USUAL_LONG_AXIS) for stack in stacks]
    near = (s for s, own in zip(stacks, alignments, strict=True) if own > max(alignments) - 0.1)
    return max(near, key=lambda stack: (len(stack), stack[0].acquired))


def _by_phase(loop: Loop, count: int, usual_start: float) -> list[tuple[Frame, bool]]:
    """`count` frames by rank, each with whether it was acquired for that phase."""
    found = len(loop.frames)
    missing_few = (1 - MOST_MISSING_SHARE) * count <= found < count
    length = max(found, loop.declared if loop.declared > 1 else count * missing_few)
    slots = np.arange(found)
    if found < length:
        step = np.quantile(np.diff(loop.times), 0.5, method="lower")
        leaps = np.rint(np.diff(loop.times, prepend=usual_start) / step).astype(int)
        slots = np.cumsum(np.maximum(leaps, slots > 0))
    if slots[-1] >= length or found < (1 - MOST_MISSING_SHARE) * length or 2 * length < count:
        raise InputError(
            f"the slice of {name_of(loop.frames[0].dataset)} has {found} images, and others have "
            f"{count}: too many are missing to place the rest in the cycle"
        )
    wanted = np.arange(count) * length / count
    apart = np.abs((wanted[:, None] - slots + length / 2) % length - length / 2)
    return [(loop.frames[row.argmin()], row.min() <= 0.5) for row in apart]


def find_cine(loops: list[Loop]) -> Cine | None:
    if not (stack := _short_axis(loops)):
        return None
    count = max(multimode(len(loop.frames) for loop in stack))
    check_size(phases=count, views=len(stack))
    usual_start = float(np.median([loop.times[0] for loop in stack]))
    table = list(zip(*(_by_phase(loop, count, usual_start) for loop in stack), strict=True))
    unused = {
        loop.frames[0].dataset.SeriesInstanceUID: "another cine of the same slice was used"
        if abs(loop.normal @ stack[0].normal) > PARALLEL_COSINE
        else "not in the short-axis stack"
        for loop in loops
    }
    return Cine(
        [[frame for frame, _ in phase] for phase in table],
        [[frame for frame, real in phase if real] for phase in table],
        unused,
        np.median([loop.times for loop in stack if len(loop.times) == count], axis=0),
    )
