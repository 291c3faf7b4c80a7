"""Weak observations halfway between neighbouring rings.

The networks hold detail down to about two slices. Left free between them, and most of all across a
missing slice, they buy a closer fit to the rings with a bulge in between.
"""

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.contours.groups import group_mean
from myofield.geometry.ed_space import ENDO
from myofield.observe.accuracy import bias_mm, holds, lasting
from myofield.observe.observations import Kind, Observations
from myofield.register import Registration

NARROWEST_GAP_MM = 7
"""No bulge fits between rings that are nearer than this."""
BRIDGE_MM2 = 8
"""Over the gap, this is a bridge's noise: 0.8 mm at 10 mm. A wider gap needs a firmer hold."""
SEMI_AXIS = 1.2
"""Of the ellipsoid that a ventricle is cut from, in ED-space units along the axis."""


def bridge_observations(
    contours: Contours, registration: Registration, offsets: Array, around: Array
) -> Observations:
    """Join rings by their `offsets` (T, S, 2, sectors): complex, from its centre, or NaN.

    `around` (sectors,) is each sector's place round the axis.
    """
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
    sides = offsets[phase, planes, surface]
    radius_mm = np.sqrt(np.square(np.abs(sides)).mean(axis=0) + sag_mm[:, None] ** 2)
    outline = radius_mm * np.exp(1j * np.angle(sides.sum(axis=0)))
    outline = outline + rings.centre[phase, planes, surface][..., None]
    contour = np.ravel_multi_index(
        (contours.phase, contours.plane, contours.surface), rings.drawn.shape
    )
    weight = group_mean(contours.weight, contour, rings.drawn.size).reshape(rings.drawn.shape)
    growth = lasting(contours, registration.timing.observed)[phase, planes].max(axis=0)
    growth = growth / np.sqrt(weight[phase, planes, surface].min(axis=0))
    hold = holds(contours)[planes]
    bridges = Observations.of(
        Kind.SURFACE,
        contours.to_patient(outline, planes[..., None]).mean(axis=0),
        structure=surface[:, None],
        phase=phase[:, None],
        hold=hold[0, :, None],
        other_hold=hold[1, :, None],
        noise_mm=(BRIDGE_MM2 / gaps_mm[wide] * growth)[:, None],
        bias_mm=bias_mm(contours.tracing.source[phase, planes[0]], surface)[:, None],
        rank=around + registration.timing.steps[phase, None],
    )
    return bridges.take(np.flatnonzero(np.isfinite(radius_mm)))
