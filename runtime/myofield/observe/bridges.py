"""Weak observations halfway between neighbouring rings.

The networks hold detail down to about two slices. Left free between them, and most of all across a
missing slice, they buy a closer fit to the rings with a bulge in between.
"""

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.geometry.ed_space import ENDO
from myofield.observe.accuracy import bias_mm, holds
from myofield.observe.observations import Kind, Observations
from myofield.observe.sectors import SECTORS, Sectors
from myofield.register import Registration

NARROWEST_GAP_MM = 7
"""No bulge fits between rings that are nearer than this."""
BRIDGE_MM2 = 8
"""Over the gap, this is a bridge's noise: 0.8 mm at 10 mm. A wider gap needs a firmer hold."""
SEMI_AXIS = 1.2
"""Of the ellipsoid that a ventricle is cut from, in ED-space units along the axis."""


def bridge_observations(
    contours: Contours, registration: Registration, sectors: Sectors, growth: Array
) -> Observations:
    """Join the sectors of neighbouring rings. `growth` (T, S) is of `lasting`."""
    rings, stack, order = contours.rings, registration.stack, registration.stack.order
    whole = (rings.closed & (stack.ringed | ~rings.drawn[..., ENDO])[..., None])[:, order]
    phase, surface, level = np.nonzero((whole & ~registration.lengthwise[:, None, None]).mT)
    gaps_mm = np.diff(stack.height_mm[order[level]])
    same = (np.diff(phase) == 0) & (np.diff(surface) == 0)
    wide = np.flatnonzero(same & (gaps_mm > NARROWEST_GAP_MM))
    phase, surface, planes = phase[wide], surface[wide], order[level[[wide, wide + 1]]]

    # Along an ellipsoid the squared radius is a parabola, which the chord falls short of.
    widest_mm = (rings.radius_mm[:, order] * whole).max(axis=1)[phase, surface]
    sag_mm = widest_mm * gaps_mm[wide] / (2 * SEMI_AXIS * registration.pose.unit_mm[2])
    table, row_of = contours.table, np.zeros(rings.drawn.shape[:2], int)
    row_of[table.phase[: table.images], table.plane[: table.images]] = np.arange(table.images)
    rows = row_of[phase, planes]
    sides = sectors.offsets[:, rows, surface, :SECTORS]
    weights = sectors.weight[rows, surface, :SECTORS]
    squared_mm2 = np.square(sides).sum(axis=(0, 1)) / 2 + np.square(sag_mm, dtype="f")[:, None]
    directions = sides[:, 0] + sides[:, 1]
    outline = directions * np.sqrt(squared_mm2 / (np.square(directions).sum(axis=0) + 1e-12))
    ends_mm = (
        contours.in_patient(outline + sectors.centres[:, row, surface], table.plane[row])
        for row in rows
    )
    weight = weights.sum(axis=2) / np.count_nonzero(weights, axis=2).clip(1)
    growth = growth[phase, planes].max(axis=0) / np.sqrt(weight.min(axis=0).clip(1e-12))
    hold = holds(contours)[planes]
    bridges = Observations.of(
        Kind.SURFACE,
        np.add(*ends_mm).transpose(1, 2, 0) / 2,
        structure=surface[:, None],
        phase=phase[:, None],
        hold=hold[0, :, None],
        other_hold=hold[1, :, None],
        noise_mm=(BRIDGE_MM2 / gaps_mm[wide] * growth)[:, None],
        bias_mm=bias_mm(contours.tracing.source[phase, planes[0]], surface)[..., None],
        rank=sectors.around[:SECTORS] + registration.timing.steps[phase, None],
    )
    return bridges.where(weights.all(axis=0))
