"""Where the wall ends, at the base and at the apex, in each phase."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.contours.groups import turn_fraction
from myofield.data.study import Plane, PointKind
from myofield.errors import InputError
from myofield.geometry.ed_space import ENDO, EPI
from myofield.register.stack import Stack
from myofield.register.timing import Timing

RIM_POINTS = 16
FARTHEST_STATED_BASE_MM = 35


@dataclass(frozen=True)
class Ends:
    """The ends of one phase. Points move with the breath-hold shift of their plane."""

    rim_mm: Array
    """(R, 3), on the base."""
    rim_planes: Array
    """(R,)"""
    top_plane: int
    """The most basal short-axis plane with an endocardial contour."""
    last_plane: int
    """The most apical short-axis plane with a contour."""
    taper: float
    """The radius of that contour over the widest. It is small when the stack reaches the apex."""
    from_long_axis: bool


def _coverage(contours: Contours, stack: Stack) -> Array:
    """(T, S, RIM_POINTS): whether a plane has wall in each direction from the axis."""
    rings, plane = contours.rings, contours.plane
    offsets = (contours.position + stack.shifts[plane] - stack.axis[plane]) / stack.across
    direction = np.rint(turn_fraction(offsets) * RIM_POINTS).astype(int) % RIM_POINTS
    shape = (*rings.drawn.shape[:2], RIM_POINTS)
    counts = np.bincount(
        np.ravel_multi_index((contours.phase, plane, direction), shape), minlength=np.prod(shape)
    )
    counts = counts.reshape(shape)
    return (counts > counts.max(axis=2, keepdims=True) / 4) | rings.closed[..., ENDO, None]


def _rim_of_stack(
    contours: Contours, stack: Stack, phase: int, covered: Array
) -> tuple[Array, Array]:
    """Half a slice spacing above the last wall in each direction, as in slice summation."""
    rings, downwards = contours.rings, stack.order[::-1]
    planes = downwards[covered[downwards].argmax(axis=0)]
    ring = downwards[rings.closed[phase, downwards, ENDO].argmax()]
    radius_mm = rings.radius_mm[phase, ring][rings.drawn[phase, ring]].mean()
    spokes = radius_mm * stack.across * np.exp(2j * np.pi * np.arange(RIM_POINTS) / RIM_POINTS)
    points_mm = contours.to_patient(stack.axis[planes] - stack.shifts[planes] + spokes, planes)
    return points_mm + stack.spacing_mm / 2 * stack.up, planes


def _rim_of_long_axis(contours: Contours, stack: Stack, phase: int) -> tuple[Array, Array]:
    """The valve points of each view, or else the two ends of its endocardial contour."""
    tracing = contours.tracing
    valves = tracing.valves[tracing.phase[tracing.valves] == phase]
    if not len(valves) and not contours.long_axis.any():
        return np.empty((0, 3)), np.empty(0, int)
    mitral = valves[tracing.kinds[valves] == PointKind.MITRAL_VALVE]
    aortic = np.setdiff1d(valves, mitral)
    if len(mitral) and len(aortic):
        # The septum ends at the far side of the aortic valve; the near side hangs on the mitral.
        apart = np.linalg.norm(
            tracing.points_mm[aortic] - tracing.points_mm[mitral].mean(axis=0), axis=1
        )
        mitral = np.append(mitral, aortic[apart.argmax()])
    points, planes = list(tracing.points_mm[mitral]), list(tracing.plane[mitral])

    for plane in np.flatnonzero(contours.long_axis & contours.rings.drawn[phase, :, ENDO]):
        if plane in planes:
            continue
        own = (contours.phase == phase) & (contours.plane == plane) & (contours.surface == ENDO)
        outline = contours.to_patient(contours.position[own], plane)
        offsets = outline - outline.mean(axis=0)
        sideways = offsets @ np.cross(stack.up, contours.normals[plane])
        # Seen from the middle of the cavity, the opening is the widest gap on the basal side.
        angle = np.arctan2(sideways, offsets @ stack.up)
        around = np.argsort(angle)
        gaps = np.diff(angle[around]) * (np.abs(angle[around[1:]] + angle[around[:-1]]) < 2)
        if gaps.max() > np.radians(15):
            points += list(outline[around[gaps.argmax() + np.arange(2)]])
        else:  # drawn closed across the valve
            points.append(outline[np.abs(angle).argmin()])
        planes += [plane] * (len(points) - len(planes))
    return np.reshape(points, (-1, 3)), np.array(planes, int)


def _rise_to(plane: Plane, points_mm: Array, up: Array) -> Array:
    return ((plane.origin_mm - points_mm) @ plane.normal / (up @ plane.normal))[:, None] * up


def find_ends(
    contours: Contours, stack: Stack, timing: Timing, base_plane: Plane | None
) -> dict[int, Ends]:
    """By phase, for those that have contours."""
    rings, coverage = contours.rings, _coverage(contours, stack)
    stated = None
    if base_plane:
        # Other phases keep the descent from ED that their contours show.
        rim_mm, _ = _rim_of_stack(contours, stack, timing.ed_phase, coverage[timing.ed_phase])
        stated = _rise_to(base_plane, rim_mm, stack.up)
        if (apart_mm := np.linalg.norm(stated.mean(axis=0))) > FARTHEST_STATED_BASE_MM:
            raise InputError(
                f"the stated base plane is {apart_mm:.0f} mm from the end of the contours"
            )

    ends = {}
    for phase in map(int, np.flatnonzero(timing.observed)):
        rim_mm, planes = _rim_of_long_axis(contours, stack, phase)
        if cloud := contours.clouds.get(phase):
            rim_mm = cloud.points_mm[cloud.kinds == PointKind.MITRAL_VALVE]
            planes = np.full(len(rim_mm), stack.order[-1])
        if stated is not None or not len(rim_mm):
            rim_mm, planes = _rim_of_stack(contours, stack, phase, coverage[phase])
            rim_mm = rim_mm if stated is None else rim_mm + stated
        drawn = rings.drawn[phase, stack.order]
        last = stack.order[drawn.any(axis=1).argmax()]
        surface = EPI if rings.drawn[phase, last, EPI] else ENDO
        radii = (rings.radius_mm * rings.closed)[phase, stack.order, surface]
        ends[phase] = Ends(
            rim_mm,
            planes,
            top_plane=stack.order[drawn[:, ENDO]][-1],
            last_plane=last,
            taper=rings.radius_mm[phase, last, surface] / max(radii.max(), 1e-6),
            from_long_axis=bool(rings.drawn[phase, contours.long_axis].any()),
        )
    return ends
