"""Observations of the wall's two ends, which a stack's contours do not reach."""

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.contours.groups import group_centroids
from myofield.contours.tracing import NO_PLANE, Source
from myofield.geometry.ed_space import BASE, ENDO, EPI
from myofield.observe.accuracy import holds, lasting
from myofield.observe.observations import Kind, Observations
from myofield.register import Registration
from myofield.register.apex import OPEN_TAPER
from myofield.register.base import top_rings

LANDMARK_NOISE_MM = 0.4
"""Of a point on the base. With more, the contours' many sectors outvote the few landmarks, and the
base descends too little. More than `INDEPENDENT_LANDMARKS` in one phase share that much trust."""
VALVE_REACH_MM = 3.0
"""The base descends further than a contour moves, so a far valve point is not yet an outlier. The
end of a contour may be one: it can have broken off early."""
INDEPENDENT_LANDMARKS = 6
"""Two in each of three long-axis views."""
MIDDLE_NOISE_SHARE = 0.14
"""Of a bracket's reach: the pull to its middle. With ED and ES alone, that holds the base where
slice summation has it."""
BOUND_NOISE_MM = 0.8
"""By which the base may pass a slice that bounds it, in one direction and phase."""
RIM_DEPTH_MM = 12
"""Below the highest point of a phase's long-axis contours: as far as an oblique rim reaches."""
RIM_LEAD_MM = 1.0
"""By which a contour runs on beyond the mean point of its last sector."""
EMPTY_NOISE_MM = 0.55
"""By which a surface may pass a place that is known to be empty."""
OPEN_SHARES = np.array([0.1, 0.55])
"""Of the way from the middle of a view's landmarks to each, at which there is only blood."""
OPEN_MM = 2.0
"""The least distance of those places from the wall."""
TIP_NOISE_MM = 1.3
"""Of the tip about the middle of its range. The wall's own curve says more."""
MOUTH_CLEARANCE_MM = 5.0
"""Above the rim, up to which the cavity is known to stay open."""


def _growth(contours: Contours, registration: Registration) -> Array:
    """(T,): `lasting`, for what a phase's slices say together."""
    growth = lasting(contours, registration.timing.observed)
    drawn = contours.rings.drawn.any(axis=2)
    return (growth * drawn).sum(axis=1) / drawn.sum(axis=1).clip(1)


def _steadying_mm(registration: Registration, phases: Array) -> Array:
    """(n, D): the rise from each bracket's middle to a path that follows the contraction.

    The middles form a staircase in time, and drawing the base to that would sharpen the beat.
    """
    brackets = registration.brackets
    heights_mm = brackets.points_mm[phases] @ registration.stack.up
    design = np.vander(registration.timing.contraction[phases], 2)
    return design @ np.linalg.lstsq(design, heights_mm)[0] - heights_mm


def base_observations(contours: Contours, registration: Registration) -> list[Observations]:
    """The landmarks on the base, and its brackets in the phases that have none."""
    marks, brackets, hold = registration.landmarks, registration.brackets, holds(contours)
    growth, phases = _growth(contours, registration), np.flatnonzero(registration.bracketed)
    valve_planes = contours.loose.plane[contours.loose.plane != NO_PLANE]
    sharing = np.bincount(marks.phase)[marks.phase] / INDEPENDENT_LANDMARKS
    landmarks = Observations.of(
        Kind.LANDMARK,
        marks.points_mm,
        structure=BASE,
        phase=marks.phase,
        hold=hold[marks.plane],
        noise_mm=LANDMARK_NOISE_MM * growth[marks.phase] * np.sqrt(sharing / marks.weight),
        reach_mm=VALVE_REACH_MM * np.isin(marks.plane, valve_planes),
    )
    rise_mm = _steadying_mm(registration, phases)
    # Over a whole beat the bounds say more, and the pull gives way, unless none lies above.
    closed = np.isfinite(brackets.above_mm[phases]).any(axis=0)
    yielding = growth[phases, None] ** (1 + closed)
    ranges = Observations.of(
        Kind.BRACKET,
        brackets.points_mm[phases] + rise_mm[..., None] * registration.stack.up,
        structure=BASE,
        phase=phases[:, None],
        hold=hold[brackets.planes[phases]],
        noise_mm=MIDDLE_NOISE_SHARE * brackets.reach_mm[phases] * yielding,
        least_mm=rise_mm - brackets.above_mm[phases],
        most_mm=rise_mm + brackets.below_mm[phases],
        bound_noise_mm=BOUND_NOISE_MM,
        reach_mm=brackets.reach_mm[phases],
    )
    return [landmarks, ranges]


def below_the_base(
    contours: Contours, registration: Registration, sectors: Observations
) -> Observations:
    """The top of each long-axis contour, which is wall, and so lies below the base."""
    sectors = sectors.where(np.append(contours.long_axis, False).take(sectors.hold))
    heights_mm = sectors.points_mm @ registration.stack.up
    top_mm = np.full(len(registration.lengthwise), -np.inf)
    np.maximum.at(top_mm, sectors.phase, heights_mm)
    near = sectors.where(heights_mm > top_mm[sectors.phase] - RIM_DEPTH_MM)
    return Observations.of(
        Kind.EMPTY,
        near.points_mm,
        structure=BASE,
        phase=near.phase,
        hold=near.hold,
        most_mm=-RIM_LEAD_MM,
        bound_noise_mm=BOUND_NOISE_MM,
    )


def _discs(
    contours: Contours, registration: Registration, phase: Array, plane: Array, surface: Array
) -> Array:
    """(N, 5, 3): the centres of N rings, and four points halfway out."""
    rings, spokes = contours.rings, np.array([0, 1, 1j, -1, -1j]) * registration.stack.across / 2
    centre, radius_mm = rings.centre[phase, plane, surface], rings.radius_mm[phase, plane, surface]
    return contours.to_patient(centre[:, None] + radius_mm[:, None] * spokes, plane[:, None])


def _mouth_mm(contours: Contours, registration: Registration, phase: Array, top: Array) -> Array:
    """(N, 5, 3): places just above the middle of the brackets, where the cavity is still open."""
    discs_mm, up = _discs(contours, registration, phase, top, ENDO), registration.stack.up
    rise_mm = (registration.brackets.points_mm[phase] - discs_mm[:, :1]).mean(axis=1) @ up
    return discs_mm + (rise_mm[:, None, None] + MOUTH_CLEARANCE_MM) * up


def _between_landmarks(contours: Contours, registration: Registration) -> Observations:
    """The blood in the valves: on the way from each landmark to the middle of its view's."""
    marks = registration.landmarks
    view = marks.phase * (len(contours.normals) + 1) + marks.plane + 1
    middles_mm = group_centroids(marks.points_mm, view)[view]
    spokes_mm = marks.points_mm - middles_mm
    places = Observations.of(
        Kind.EMPTY,
        middles_mm[:, None] + OPEN_SHARES[:, None] * spokes_mm[:, None],
        structure=ENDO,
        phase=marks.phase[:, None],
        hold=holds(contours)[marks.plane, None],
        most_mm=-OPEN_MM,
        bound_noise_mm=EMPTY_NOISE_MM,
    )
    return places.where((np.bincount(view)[view] > 1).repeat(len(OPEN_SHARES)))


def empty_observations(contours: Contours, registration: Registration) -> list[Observations]:
    """The open mouth, the solid apex below the cavity, and the space beyond the tip."""
    rings, stack, last = contours.rings, registration.stack, registration.last_rings
    growth, hold = _growth(contours, registration), holds(contours)

    def empty(
        points_mm: Array, phase: Array, plane: Array, surface: Array, **bound: float
    ) -> Observations:
        return Observations.of(
            Kind.EMPTY,
            points_mm,
            structure=np.reshape(surface, (-1, 1)),
            phase=phase[:, None],
            hold=hold[plane, None],
            bound_noise_mm=EMPTY_NOISE_MM * growth[phase, None],
            **bound,
        )

    phase = np.flatnonzero(stack.ringed.any(axis=1) & registration.bracketed)
    top = top_rings(stack)[phase]
    mouth = empty(_mouth_mm(contours, registration, phase, top), phase, top, ENDO, most_mm=0)

    below_cavity = ~np.logical_or.accumulate(rings.drawn[:, stack.order, ENDO], axis=1)
    phase, level = np.nonzero(below_cavity & rings.closed[:, stack.order, EPI])
    plane = stack.order[level]
    solid = empty(_discs(contours, registration, phase, plane, EPI), phase, plane, ENDO, least_mm=0)

    phase = np.flatnonzero(
        registration.timing.observed & ~registration.lengthwise & (last.taper < OPEN_TAPER)
    )
    plane, surface = last.plane[phase], last.surface[phase]
    # The tip lies above the next slice, unless that one was imaged and not believed.
    drop_mm = stack.height_mm[plane, None] - stack.height_mm
    next_slice = contours.short_axis & (drop_mm > 0) & (drop_mm < 1.5 * stack.spacing_mm)
    doubtful = (next_slice & (contours.tracing.source[phase] == Source.UNSEEN)).any(axis=1)
    step_mm = (stack.spacing_mm * (1 + doubtful))[:, None, None] * stack.up
    discs_mm = _discs(contours, registration, phase, plane, surface)
    tip = Observations.of(
        Kind.LANDMARK,
        (discs_mm - step_mm / 2)[:, 0],
        structure=surface,
        phase=phase,
        hold=hold[plane],
        noise_mm=TIP_NOISE_MM * growth[phase],
    )
    return [
        mouth,
        _between_landmarks(contours, registration),
        solid,
        tip,
        empty(discs_mm - step_mm, phase, plane, surface, least_mm=0),
    ]
