"""What the fit is asked to match: points at which a field should be zero, or positive."""

from dataclasses import dataclass, fields

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.contours.groups import group_mean, group_quantiles, turn_fraction
from myofield.data.study import PointKind, PointSet
from myofield.geometry.ed_space import BASE, ENDO, EPI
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
BRIDGE_WEIGHT = 1.0
CLOUD_WEIGHT = 0.15
"""Of PC-U Net's cloud, which errs about three times as much as its mask's edges."""
WIDE_GAP_MM = 12.5
MOUTH_CLEARANCE_MM = 2.0


@dataclass(frozen=True)
class Targets:
    """N points of all phases."""

    points_mm: Array
    phase: Array
    planes: Array
    """(N, 2). A point moves by the mean of these two planes' shifts."""
    field: Array
    """ENDO, EPI or BASE."""
    weight: Array
    side: Array
    """0 on the surface; 1 or -1 if the point is known only to lie outside or inside it."""
    coarse_weight: Array
    """The weight in the solver's first steps, which use fewer points."""


def _joined(parts: list[Targets]) -> Targets:
    return Targets(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Targets)))


def fitted_points(contours: Contours, registration: Registration) -> Array:
    """(N,): the contour points that lie on the two surfaces; scraps above the base do not."""
    rings, stack = contours.rings, registration.stack
    top_mm = np.zeros(len(rings.drawn))
    for phase, ends in registration.ends.items():
        top_mm[phase] = stack.height_mm[ends.top_plane]
    below_base = ~contours.short_axis | (stack.height_mm <= top_mm[:, None])
    wide_ring = rings.closed & (rings.radius_mm > FULL_WEIGHT_RADIUS_MM)
    usable = rings.drawn & (below_base[..., None] | wide_ring)
    return usable[contours.phase, contours.plane, contours.surface]


def _sectors(contours: Contours, registration: Registration) -> Targets:
    """One point for each sector of each contour, so that the cost does not grow with the input."""
    rings, stack = contours.rings, registration.stack
    kept = fitted_points(contours, registration)
    position, plane = contours.position[kept], contours.plane[kept]
    contour = np.ravel_multi_index(
        (contours.phase[kept], plane, contours.surface[kept]), rings.drawn.shape
    )
    owner = np.unravel_index(np.arange(rings.drawn.size), rings.drawn.shape)
    lengthwise = ~contours.short_axis[owner[1]]
    centre = np.where(
        lengthwise, group_mean(position, contour, rings.drawn.size), rings.centre.ravel()
    )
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
    level = np.rint(
        stack.height_mm[plane] / stack.spacing_mm
        - stack.height_mm[stack.order[0]] / stack.spacing_mm
    )
    coarse = (sector + level * contours.short_axis[plane]) % COARSE_STRIDE == 0
    points_mm = contours.to_patient(centre[contour] + mean * start[contour], plane)
    planes = np.column_stack([plane, plane])
    return Targets(
        points_mm,
        phase,
        planes,
        surface,
        weight,
        np.zeros(len(cells)),
        weight * coarse * COARSE_STRIDE,
    )


def _bridges(contours: Contours, registration: Registration, sectors: Targets) -> list[Targets]:
    """Weak targets across wide gaps in the stack, interpolated between the rings on either side.

    Left free there, the model buys a closer fit to the neighbours with a bulge in between.
    """
    rings, stack, found = contours.rings, registration.stack, []
    directions = np.exp(2j * np.pi * (np.arange(SECTORS) + 0.5) / SECTORS) * stack.across
    for phase, ends in registration.ends.items():
        for surface in () if ends.from_long_axis else (ENDO, EPI):
            planes = stack.order[rings.closed[phase, stack.order, surface]]
            planes = planes[stack.height_mm[planes] <= stack.height_mm[ends.top_plane]]
            heights = stack.height_mm[planes]
            wide = np.flatnonzero(np.diff(heights) > min(WIDE_GAP_MM, 1.5 * stack.spacing_mm))
            if not len(wide):
                continue
            centres, radii = rings.centre[phase, planes, surface], []
            own = (sectors.phase == phase) & (sectors.field == surface)
            for plane, centre in zip(planes, centres, strict=True):
                on_plane = sectors.points_mm[own & (sectors.planes[:, 0] == plane)]
                offsets = on_plane @ contours.axes[plane].T @ np.array([1, 1j]) - centre
                radii.append(
                    np.interp(
                        np.angle(directions), np.angle(offsets), np.abs(offsets), period=2 * np.pi
                    )
                )
            # Along an ellipsoid the squared radius is a parabola, which the chord falls short of.
            squared = np.square(radii)
            bend = min(0, np.polyfit(heights, squared.mean(axis=1), 2)[0]) if len(planes) > 2 else 0
            for gap in wide:
                pair = slice(gap, gap + 2)
                radius = np.sqrt(squared[pair].mean(axis=0) - bend * np.ptp(heights[pair]) ** 2 / 4)
                outline = centres[pair].mean() + radius * directions
                points_mm = np.mean(
                    [contours.to_patient(outline, plane) for plane in planes[pair]], axis=0
                )
                columns = (np.full(SECTORS, value) for value in (surface, BRIDGE_WEIGHT, 0, 0))
                found.append(
                    Targets(
                        points_mm,
                        np.full(SECTORS, phase),
                        np.tile(planes[pair], (SECTORS, 1)),
                        *columns,
                    )
                )
    return found


def _at_ends(
    contours: Contours, registration: Registration, phase: int, ends: Ends
) -> list[Targets]:
    rings, stack = contours.rings, registration.stack

    def targets(
        points_mm: Array, plane: Array, field: int, weight: float, side: int = 0
    ) -> Targets:
        phases, planes, *rest = (
            np.full(len(points_mm), v) for v in (phase, plane, field, weight, side, weight)
        )
        return Targets(points_mm, phases, np.column_stack([planes, planes]), *rest)

    def disc(plane: int, surface: int) -> Array:
        """A ring's centre, and four points halfway out."""
        spokes = (
            np.array([0, 1, 1j, -1, -1j])
            * stack.across
            * rings.radius_mm[phase, plane, surface]
            / 2
        )
        return contours.to_patient(rings.centre[phase, plane, surface] + spokes, np.array(plane))

    found = [targets(ends.rim_mm, ends.rim_planes, BASE, RIM_WEIGHT / len(ends.rim_mm))]
    # The cavity stays open at the base, however fast it narrows below.
    mouth_mm = disc(ends.top_plane, ENDO)
    if rings.closed[phase, ends.top_plane, ENDO] and not ends.from_long_axis:
        rise_mm = (ends.rim_mm.mean(axis=0) - mouth_mm[0]) @ stack.up + MOUTH_CLEARANCE_MM
        found.append(
            targets(mouth_mm + rise_mm * stack.up, ends.top_plane, ENDO, EMPTY_WEIGHT, side=-1)
        )
    cavity = rings.drawn[phase, stack.order, ENDO]
    for plane in stack.order[: cavity.argmax()]:
        if rings.closed[phase, plane, EPI]:
            found.append(targets(disc(plane, EPI), plane, ENDO, EMPTY_WEIGHT, side=1))
    if ends.taper < OPEN_TAPER and not ends.from_long_axis:
        last = ends.last_plane
        surface = EPI if rings.drawn[phase, last, EPI] else ENDO
        points_mm, step_mm = disc(last, surface), stack.spacing_mm * stack.up
        found.append(targets(points_mm[:1] - step_mm / 2, last, surface, TIP_WEIGHT))
        found.append(targets(points_mm - step_mm, last, surface, EMPTY_WEIGHT, side=1))
    return found


def _cloud(phase: int, cloud: PointSet, plane: int) -> Targets:
    """Its valve points end the endocardium, and count in full."""
    surface = np.where(cloud.kinds == PointKind.EPICARDIUM, EPI, ENDO)
    weight = np.where(cloud.kinds == PointKind.MITRAL_VALVE, 1, CLOUD_WEIGHT)
    phases, planes, side = (np.full(len(surface), value) for value in (phase, plane, 0))
    coarse = weight * (weight == 1)
    return Targets(
        cloud.points_mm, phases, np.column_stack([planes] * 2), surface, weight, side, coarse
    )


def build_targets(contours: Contours, registration: Registration) -> Targets:
    parts = [_sectors(contours, registration)]
    parts += _bridges(contours, registration, parts[0])
    for phase, ends in registration.ends.items():
        parts += _at_ends(contours, registration, phase, ends)
        if phase in contours.clouds:
            parts.append(_cloud(phase, contours.clouds[phase], ends.top_plane))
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
    group = (contours.phase * len(contours.normals) + contours.plane)[kept] * 2 + contours.surface[
        kept
    ]
    turn = turn_fraction(
        (contours.position[kept] - contours.rings.centre.ravel()[group]) / registration.stack.across
    )
    index = kept[np.argsort(group + turn)[chosen]]
    points_mm = contours.to_patient(contours.position[index], contours.plane[index])
    ones, planes = np.ones(len(index)), np.column_stack([contours.plane[index]] * 2)
    return Targets(
        points_mm, contours.phase[index], planes, contours.surface[index], ones, 0 * ones, ones
    )
