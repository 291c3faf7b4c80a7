"""What the fit is asked to match: points at which a field should be zero, or positive."""

from dataclasses import dataclass, fields

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.contours.groups import group_mean, group_quantiles, turn_fraction
from myofield.ed_space import BASE, ENDO, EPI
from myofield.register import OPEN_TAPER, Registration
from myofield.register.ends import Ends

SECTORS = 24
"""Of a short-axis ring, and twice as many along a long-axis contour: two to the finest wave."""
COARSE_STRIDE = 3
STRAY_MM = 2.0
FULL_WEIGHT_RADIUS_MM = 15
"""Sectors of a smaller ring share their pixels, and count for less."""
# Weights are relative to one sector of a contour.
RIM_WEIGHT = 6.0
"""Shared among a phase's rim points."""
TIP_WEIGHT = 0.1
EMPTY_WEIGHT = 0.5


@dataclass(frozen=True)
class Targets:
    """N points of all phases."""

    points_mm: Array
    phase: Array
    plane: Array
    field: Array
    """ENDO, EPI or BASE."""
    weight: Array
    at_least: Array
    """The field need only be positive: the point is known to lie outside that surface."""
    coarse_weight: Array
    """The weight in the solver's first steps, which use fewer points."""


def _joined(parts: list[Targets]) -> Targets:
    return Targets(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Targets)))


def fitted_points(contours: Contours, registration: Registration) -> Array:
    """(N,): the contour points that lie on the two surfaces; scraps above the base do not."""
    stack = registration.stack
    top_mm = np.zeros(len(contours.rings.drawn))
    for phase, ends in registration.ends.items():
        top_mm[phase] = stack.height_mm[ends.top_plane]
    usable = ~contours.short_axis | (stack.height_mm <= top_mm[:, None])
    usable = (usable[..., None] | (contours.rings.closed & (contours.rings.radius_mm > FULL_WEIGHT_RADIUS_MM))) & contours.rings.drawn
    return usable[contours.phase, contours.plane, contours.surface]


def _sectors(contours: Contours, registration: Registration) -> Targets:
    """One point for each sector of each contour, so that the cost does not grow with the input."""
    rings, stack = contours.rings, registration.stack
    kept = fitted_points(contours, registration)
    position, plane = contours.position[kept], contours.plane[kept]
    contour = np.ravel_multi_index((contours.phase[kept], plane, contours.surface[kept]), rings.drawn.shape)
    owner = np.unravel_index(np.arange(rings.drawn.size), rings.drawn.shape)
    lengthwise = ~contours.short_axis[owner[1]]
    centre = np.where(lengthwise, group_mean(position, contour, rings.drawn.size), rings.centre.ravel())
    up = contours.axes @ stack.up @ np.array([1, 1j])
    start = np.where(contours.short_axis, stack.across, up / np.maximum(np.abs(up), 1e-9))[owner[1]]
    # A long-axis contour is widened until it is about round.
    widening = np.where(lengthwise, 1.8, 1)
    sectors = SECTORS * (1 + lengthwise)

    offsets = (position - centre[contour]) * start.conj()[contour]
    offsets.imag *= widening[contour]
    sector = (turn_fraction(offsets) * sectors[contour]).astype(int)
    cell, count = contour * 2 * SECTORS + sector, rings.drawn.size * 2 * SECTORS
    radius = np.abs(offsets)
    (median,) = group_quantiles(radius, cell, count, 0.5)
    near = (np.abs(radius - median[cell]) < STRAY_MM).astype(float)
    cells = np.flatnonzero(np.isfinite(median))
    # Radius and direction are averaged apart: the mean of points on an arc lies inside it.
    direction = group_mean(offsets, cell, count, near)[cells]
    mean = group_mean(radius, cell, count, near)[cells] * np.exp(1j * np.angle(direction))

    contour, sector = np.divmod(cells, 2 * SECTORS)
    phase, plane, surface = (index[contour] for index in owner)
    mean.imag /= widening[contour]
    weight = np.clip(np.abs(mean) / FULL_WEIGHT_RADIUS_MM, 0.25, 1)
    level = np.rint(stack.height_mm[plane] / stack.spacing_mm - stack.height_mm[stack.order[0]] / stack.spacing_mm)
    coarse = (sector + level * contours.short_axis[plane]) % COARSE_STRIDE == 0
    points_mm = contours.to_patient(centre[contour] + mean * start[contour], plane)
    return Targets(points_mm, phase, plane, surface, weight, np.zeros(len(cells), bool), weight * coarse * COARSE_STRIDE)


def _at_ends(contours: Contours, registration: Registration, phase: int, ends: Ends) -> list[Targets]:
    rings, stack = contours.rings, registration.stack

    def targets(points_mm: Array, plane: Array, field: int, weight: float, at_least: bool = False) -> Targets:
        columns = (phase, plane, field, weight, at_least, weight)
        return Targets(points_mm, *(np.full(len(points_mm), value) for value in columns))

    def disc(plane: int, surface: int) -> Array:
        """A ring's centre, and four points halfway out."""
        spokes = np.array([0, 1, 1j, -1, -1j]) * stack.across * rings.radius_mm[phase, plane, surface] / 2
        return contours.to_patient(rings.centre[phase, plane, surface] + spokes, np.array(plane))

    found = [targets(ends.rim_mm, ends.rim_planes, BASE, RIM_WEIGHT / len(ends.rim_mm))]
    cavity = rings.drawn[phase, stack.order, ENDO]
    for plane in stack.order[: cavity.argmax()]:
        if rings.closed[phase, plane, EPI]:
            found.append(targets(disc(plane, EPI), plane, ENDO, EMPTY_WEIGHT, at_least=True))
    if ends.taper < OPEN_TAPER and not ends.from_long_axis:
        last = ends.last_plane
        surface = EPI if rings.drawn[phase, last, EPI] else ENDO
        points_mm, step_mm = disc(last, surface), stack.spacing_mm * stack.up
        found.append(targets(points_mm[:1] - step_mm / 2, last, surface, TIP_WEIGHT))
        found.append(targets(points_mm - step_mm, last, surface, EMPTY_WEIGHT, at_least=True))
    return found


def build_targets(contours: Contours, registration: Registration) -> Targets:
    parts = [_sectors(contours, registration)]
    for phase, ends in registration.ends.items():
        parts += _at_ends(contours, registration, phase, ends)
    return _joined(parts)


def sample_contours(contours: Contours, registration: Registration, per_phase: int) -> Targets:
    """Some of the contour points themselves, to judge a fit by."""
    kept = np.flatnonzero(fitted_points(contours, registration))
    sizes = np.bincount(contours.phase[kept])
    chosen = np.concatenate(
        [
            start + np.unique(np.linspace(0, size - 1, min(size, per_phase)).astype(int))
            for start, size in zip(np.cumsum(sizes) - sizes, sizes, strict=True)
        ]
    )
    # Sorted by geometry, so that the sample does not depend on the order of the input.
    group = (contours.phase * len(contours.normals) + contours.plane)[kept] * 2 + contours.surface[kept]
    turn = turn_fraction((contours.position[kept] - contours.rings.centre.ravel()[group]) / registration.stack.across)
    index = kept[np.argsort(group + turn)[chosen]]
    points_mm = contours.to_patient(contours.position[index], contours.plane[index])
    ones = np.ones(len(index))
    return Targets(points_mm, contours.phase[index], contours.plane[index], contours.surface[index], ones, ones < 0, ones)
