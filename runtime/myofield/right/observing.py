"""What the right ventricle's cuts say of its dome, as the solver's typed observations."""

from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, lengths
from myofield.geometry.ed_space import ENDO
from myofield.geometry.slices import plane_axes
from myofield.observe.accuracy import INDEPENDENT_PHASES, INDEPENDENT_SPACING_MM
from myofield.observe.observations import NO_HOLD, Kind, Observations
from myofield.right.sections import Sections
from myofield.right.unrolling import FOOTPRINT, Unrolling, dome_unit_mm

CONTOUR_NOISE_MM = 0.25
"""Of one point, before the solver raises it by the misfit, which is about twofold."""
ON_FLOOR_MM = 1.5
"""A point that is no higher lies on the septum, and says only that the dome covers that place."""
DEEP_MM = 6.0
"""Under the epicardium. No error of a contour or of the left's fit puts a point so far in."""
STEP_OUT_MM = 3.0
"""Away from the left ventricle. A point on the septal side steps into the cavity."""
OVERHANG = 0.7 * FOOTPRINT
"""From the dome's middle. Farther out, the septal side lifts off the wall and is the dome's."""
COLUMN_MM = 6.0
"""Between the lines through the stack on which the surface is placed between two slices."""
BETWEEN_NOISE = 0.05
"""Of that place, in slice spacings."""
VALVE_NOISE_MM = 0.7


class Seen(NamedTuple):
    """In unrolled space."""

    observations: Observations
    contours: Observations
    """The first of them, which are contour points on the dome."""
    unit_mm: Array
    """(3,), of the dome's ED-space."""
    on_septum: float
    """The share of the contours' points that lie against the left ventricle."""
    in_left: float
    """The share that lie well within it."""
    lid_mm2: Array
    """(T,), the area of the top slice."""


def _between_slices(sections: Sections, spacing_mm: float) -> tuple[Array, Array, Array]:
    """Points (N, 3) halfway between a slice's inside and the next one's outside.

    That is where slice summation puts the surface. Beyond the last slice at either end comes an
    empty one. Also returns the cut (N,) that each belongs to, and which are above the top slice.
    """
    stack = np.flatnonzero(sections.in_stack)
    stack = stack[np.lexsort([sections.height_mm[stack], sections.phase[stack]])]
    axes, phase, height_mm = (
        plane_axes(sections.up),
        sections.phase[stack],
        sections.height_mm[stack],
    )
    corners_mm = np.quantile(sections.points.points_mm @ axes.T, [0, 1], axis=0)
    middle_mm, halves = corners_mm.mean(axis=0), np.ptp(corners_mm, axis=0) // (2 * COLUMN_MM)
    x, y = (m + COLUMN_MM * np.arange(-n, n + 1) for m, n in zip(middle_mm, halves, strict=True))
    columns = (x[:, None] + 1j * y).ravel()
    inside = sections.covers(columns, stack[:, None])

    follows = phase[1:] == phase[:-1]
    top, bottom = np.append(~follows, True), np.append(True, ~follows)
    above = np.roll(inside, -1, axis=0) & ~top[:, None]
    upper_mm = np.where(top, height_mm + spacing_mm / 2, (height_mm + np.roll(height_mm, -1)) / 2)
    (upper, column), (lower, beneath) = (
        np.nonzero(inside != above),
        np.nonzero(inside & bottom[:, None]),
    )
    position = columns[np.append(column, beneath)]
    heights_mm = np.append(upper_mm[upper], height_mm[lower] - spacing_mm / 2)
    points_mm = np.column_stack([position.real, position.imag, heights_mm]) @ np.vstack(
        [axes, sections.up]
    )
    cuts = stack[np.append(upper + ~inside[upper, column], lower)]
    return points_mm, cuts, np.append(top[upper], lower < 0)


def _on_septal_side(sections: Sections, middles_mm: Array) -> Array:
    """(N,): whether the cavity lies beyond a contour's point, seen from the left ventricle."""
    points, section = sections.points, sections.section
    outward = sections.in_plane(points.points_mm - middles_mm[points.phase], section)
    stepped = sections.in_plane(points.points_mm, section) + STEP_OUT_MM * np.sign(outward)
    return sections.encloses(stepped, section)


def observe_right(
    sections: Sections, valves_mm: list[Array], unrolling: Unrolling, spacing_mm: float, ed: int
) -> Seen:
    """Turn the cuts, and each phase's valve points, into observations. `ed` sets the units."""
    points, phases = sections.points, len(valves_mm)
    flat_mm = unrolling.unroll(points.points_mm, points.phase)
    between_mm, cuts, is_lid = _between_slices(sections, spacing_mm)
    between_phase = sections.phase[cuts]
    between_mm = unrolling.unroll(between_mm, between_phase)
    valve_phase = np.repeat(np.arange(phases), [len(valves) for valves in valves_mm])
    hinges_mm = unrolling.unroll(np.concatenate(valves_mm), valve_phase)
    raised, free = between_mm[:, 2] > ON_FLOOR_MM, hinges_mm[:, 2] > ON_FLOOR_MM
    unit_mm = dome_unit_mm(
        np.vstack([flat_mm[points.phase == ed], between_mm[raised & (between_phase == ed)]])
    )

    septal = _on_septal_side(sections, unrolling.middles_mm)
    overhangs = lengths(flat_mm[:, :2] / unit_mm[:2]) > OVERHANG
    on_dome = (flat_mm[:, 2] > ON_FLOOR_MM) & (overhangs | ~septal)
    on_floor_mm = flat_mm * [1, 1, 0]

    # A contour's errors last through the beat, and the cuts of a volume share theirs.
    repeats = max(1, len(np.unique(sections.phase)) / INDEPENDENT_PHASES)
    growth = np.sqrt(repeats * max(1, INDEPENDENT_SPACING_MM / spacing_mm))
    noise_mm = growth * CONTOUR_NOISE_MM / np.sqrt(points.weight)

    def of(kind: Kind, at_mm: Array, phase: Array, kept: Array, **how: Array) -> Observations:
        how = {name: np.broadcast_to(value, kept.shape)[kept] for name, value in how.items()}
        rank = np.arange(np.count_nonzero(kept))
        return Observations.of(
            kind, at_mm[kept], structure=ENDO, phase=phase[kept], hold=NO_HOLD, rank=rank, **how
        )

    between_noise_mm = growth * max(BETWEEN_NOISE * spacing_mm, CONTOUR_NOISE_MM)
    between_noise_mm /= np.sqrt(sections.weight[cuts])
    parts = [
        of(Kind.CONTOUR, flat_mm, points.phase, on_dome, noise_mm=noise_mm),
        of(Kind.CONTOUR, on_floor_mm, points.phase, ~on_dome, most_mm=0.0, bound_noise_mm=noise_mm),
        of(
            Kind.SURFACE,
            between_mm,
            between_phase,
            raised,
            noise_mm=between_noise_mm,
            reach_mm=spacing_mm / 2,
        ),
        of(
            Kind.LANDMARK,
            hinges_mm,
            valve_phase,
            free,
            noise_mm=growth * VALVE_NOISE_MM,
            reach_mm=spacing_mm / 2,
        ),
    ]
    return Seen(
        Observations.joined(parts),
        parts[0],
        unit_mm,
        float(np.mean(np.abs(flat_mm[:, 2]) < 2 * ON_FLOOR_MM)),
        float(np.mean(flat_mm[:, 2] < -DEEP_MM)),
        COLUMN_MM**2 * np.bincount(between_phase[is_lid & raised], minlength=phases),
    )
