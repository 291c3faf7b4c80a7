"""What the input says of where the wall ends at the base. The fit decides where it does."""

from dataclasses import dataclass, replace

import numpy as np

from myofield.arrays import Array, lengths
from myofield.contours import Contours
from myofield.contours.groups import group_centroids
from myofield.contours.tracing import NO_PLANE, Points, Source
from myofield.data.study import Plane, PointKind
from myofield.errors import InputError
from myofield.geometry.ed_space import ENDO
from myofield.register.stack import Stack
from myofield.register.timing import Timing

DIRECTIONS = 16
"""Round the axis: about five to each of the three waves that the base can have."""
WALLED_SHARE = 0.25
"""Of the points in a slice's fullest direction. A direction with fewer holds only a wall's tip."""
SCRAP_SHARE = 0.2
"""Of the directions. A slice with wall in no more of them holds only a scrap."""
WITNESS_REACH = 0.5
"""Of the contraction: wide enough to hold several phases anywhere in a beat."""
FARTHEST_STATED_BASE_MM = 35
"""Three missing slices. A plane beyond that is more likely to be in other coordinates."""
LEAST_OPENING = np.radians(15)
"""Of a long-axis contour, seen from its middle. A narrower gap is between two of its points."""


@dataclass(frozen=True)
class Brackets:
    """For T phases and D directions, the range of heights in which the stack leaves the base.

    A slice with wall in it says that the base is above it, and an empty one that it is below.
    """

    points_mm: Array
    """(T, D, 3), in the middle of the range, which is where slice summation ends the wall."""
    planes: Array
    """(T, D), the last with wall. A point moves with its breath-hold."""
    below_mm: Array
    above_mm: Array
    """(T, D), how far the base may lie from the point; infinite if no slice bounds it."""
    reach_mm: Array
    """(T, D), half of the range, or of a slice spacing if the range is open."""


def _coverage(contours: Contours, stack: Stack, timing: Timing) -> Array:
    """(T, S, DIRECTIONS): whether a plane has wall in each direction from the axis.

    It leaves out the open rings that lie below a whole one in every phase.
    """
    table, walled = contours.table, stack.ringed[..., None].repeat(DIRECTIONS, axis=2)
    basal = stack.height_mm > stack.height_mm[top_rings(stack)[timing.observed]].min()
    rows = table.rows(~stack.ringed & basal & contours.short_axis)
    position, row = table.of_rows(rows)
    offsets = (position + (stack.shifts - stack.axis)[table.plane[row]]) / stack.across
    direction = np.rint(np.angle(offsets) * (DIRECTIONS / (2 * np.pi))).astype(int) % DIRECTIONS
    counts = np.bincount(row * DIRECTIONS + direction, minlength=table.images * DIRECTIONS)
    counts = counts.reshape(-1, DIRECTIONS)[rows]
    walled[table.phase[rows], table.plane[rows]] = counts > WALLED_SHARE * counts.max(
        axis=1, keepdims=True
    )
    return walled


def _lost(walled: Array, timing: Timing) -> Array:
    """(T, S, D): where a slice lacks wall that it has in most somewhat more contracted phases.

    The base descends as the ventricle contracts, so such a slice was lost, and is not empty.
    """
    further = timing.contraction - timing.contraction[:, None]
    witnesses = (further > 0) & (further < WITNESS_REACH) & timing.observed
    votes = np.tensordot(witnesses.astype("f"), walled.astype("f"), 1)
    return ~walled & (votes > np.maximum(witnesses.sum(axis=1) / 2, 2)[:, None, None])


def top_rings(stack: Stack) -> Array:
    """(T,): the most basal plane that has a whole ring of endocardium."""
    downwards = stack.order[::-1]
    return downwards[stack.ringed[:, downwards].argmax(axis=1)]


def find_brackets(contours: Contours, stack: Stack, timing: Timing) -> Brackets:
    """Bracket the base between the last wall and the next slice that was seen."""
    rings, downwards, walled = contours.rings, stack.order[::-1], _coverage(contours, stack, timing)
    # A scrap may be the wall's highest corner, or a piece of a valve. It bounds nothing.
    counted = walled & (walled.mean(axis=2, keepdims=True) > SCRAP_SHARE)
    planes = downwards[counted[:, downwards].argmax(axis=1)]
    seen = (contours.tracing.source != Source.UNSEEN) & contours.short_axis
    rises_mm = stack.height_mm - stack.height_mm[planes][..., None]
    lost = _lost(walled, timing) & (contours.tracing.source != Source.CORRECTED)[..., None]
    above = seen[:, None] & ~lost.mT & (rises_mm > 0)
    gap_mm = np.where(above, rises_mm, np.inf).min(axis=2)
    bound_mm = np.where(above & ~walled.mT, rises_mm, np.inf).min(axis=2)
    # One doubtful slice is likely to hold the base, even if it is the last. Past more, nothing
    # speaks for the middle.
    highest_mm = np.where(contours.short_axis, rises_mm, 0).max(axis=2)
    gap_mm = np.where(np.isinf(gap_mm), highest_mm + stack.spacing_mm, gap_mm)
    middle_mm = np.where(gap_mm < 2.5 * stack.spacing_mm, gap_mm, stack.spacing_mm) / 2

    phases, top = np.arange(len(planes)), top_rings(stack)
    drawn = rings.drawn[phases, top]
    radius_mm = (rings.radius_mm[phases, top] * drawn).sum(axis=1) / drawn.sum(axis=1).clip(1)
    spokes = np.outer(radius_mm, np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS))
    centres = (stack.axis - stack.shifts)[planes]
    points_mm = contours.to_patient(centres + spokes * stack.across, planes)
    points_mm += middle_mm[..., None] * stack.up
    return Brackets(points_mm, planes, middle_mm, bound_mm - middle_mm, middle_mm)


def on_stated_base(brackets: Brackets, plane: Plane, stack: Stack, ed_phase: int) -> Brackets:
    """Put ED's brackets on the plane. Other phases keep the descent that their contours show."""
    at_ed = brackets.points_mm[ed_phase]
    rise_mm = (plane.origin_mm - at_ed) @ plane.normal / (stack.up @ plane.normal)
    if (apart_mm := abs(rise_mm.mean())) > FARTHEST_STATED_BASE_MM:
        raise InputError(f"the stated base plane is {apart_mm:.0f} mm from the end of the contours")
    slack_mm = brackets.reach_mm + brackets.reach_mm[ed_phase]
    slack_mm[ed_phase] = 0
    points_mm = brackets.points_mm + rise_mm[:, None] * stack.up
    return replace(brackets, points_mm=points_mm, below_mm=slack_mm, above_mm=slack_mm)


def _ends_of_outline(outline_mm: Array, normal: Array, up: Array) -> Array:
    """The two ends (2, 3) of a long-axis endocardium; or its top, if it is closed there."""
    offsets = outline_mm - outline_mm.mean(axis=0)
    # Seen from the middle of the cavity, the opening is the widest gap on the basal side.
    angle = np.arctan2(offsets @ np.cross(up, normal), offsets @ up)
    around = np.argsort(angle)
    gaps = np.diff(angle[around]) * (np.abs(angle[around[1:]] + angle[around[:-1]]) < 2)
    if gaps.max() > LEAST_OPENING:
        return outline_mm[around[gaps.argmax() + np.arange(2)]]
    return outline_mm[np.abs(angle).argmin(), None]


def _septal_hinges(loose: Points, planes: int) -> Array:
    """The index of the aortic point, in each view, that lies furthest from the mitral valve.

    The septum ends there. The near side of the aortic valve is the mitral's.
    """
    mitral = loose.where(loose.kinds == PointKind.MITRAL_VALVE.value)
    aortic = loose.kinds == PointKind.AORTIC_VALVE.value
    if not aortic.any():
        return np.empty(0, int)
    aortic = np.flatnonzero(aortic & np.isin(loose.phase, mitral.phase))
    middles_mm = group_centroids(mitral.points_mm, mitral.phase)
    apart_mm = lengths(loose.points_mm[aortic] - middles_mm[loose.phase[aortic]])
    aortic = aortic[np.argsort(-apart_mm, kind="stable")]
    return aortic[np.unique((loose.phase * planes + loose.plane)[aortic], return_index=True)[1]]


def find_landmarks(contours: Contours, stack: Stack, timing: Timing) -> Points:
    """Points on the base: valve points, and the ends of long-axis contours that have none."""
    loose, table = contours.loose, contours.table
    on_base = loose.kinds == PointKind.MITRAL_VALVE.value
    hinges = _septal_hinges(loose, len(contours.normals))
    on_base[hinges[timing.observed[loose.phase[hinges]]]] = True
    parts = [marks := loose.where(on_base)]
    unmarked = contours.long_axis & contours.rings.drawn[..., ENDO]
    on_plane = marks.plane != NO_PLANE
    unmarked[marks.phase[on_plane], marks.plane[on_plane]] = False
    for row in table.rows(unmarked):
        phase, plane = table.phase[row], table.plane[row]
        outline_mm = contours.to_patient(table.of_rows(row[None], ENDO)[0], plane)
        ends_mm = _ends_of_outline(outline_mm, contours.normals[plane], stack.up)
        columns = (PointKind.MITRAL_VALVE.value, phase, plane, 1.0)
        parts.append(Points(ends_mm, *(np.full(len(ends_mm), value) for value in columns)))
    return Points.joined(parts)
