"""Contours as observations: the mean of each sector to fit, and some of the points to judge by."""

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.observe.accuracy import CONTOUR_NOISE_MM, INDEPENDENT_SPACING_MM, bias_mm, holds
from myofield.observe.observations import Kind, Observations
from myofield.observe.sectors import FULL_WEIGHT_RADIUS_MM, Sectors
from myofield.register import Registration


def _observations(
    contours: Contours,
    growth: Array,
    row: Array,
    surface: Array,
    position: Array,
    weight: Array,
    rank: Array,
    share: Array = 1.0,
) -> Observations:
    """At positions (2, N, K) on N contours, which are a `surface` (N,) of a `row` (N,).

    One that repeats its neighbours counts with only a `share` of its `weight` (N, K).
    """
    phase, plane = contours.table.phase[row, None], contours.table.plane[row, None]
    noise_mm = (CONTOUR_NOISE_MM * growth[phase, plane]).astype(np.float32)
    return Observations.of(
        Kind.CONTOUR,
        contours.in_patient(position, plane[:, 0]).transpose(1, 2, 0),
        structure=surface[:, None],
        phase=phase,
        hold=holds(contours)[plane],
        noise_mm=noise_mm / np.sqrt(np.maximum(weight * share, 1e-20)),
        bias_mm=bias_mm(contours.tracing.source[phase, plane], surface[:, None], weight),
        rank=rank,
    )


def sector_observations(
    contours: Contours, registration: Registration, sectors: Sectors, growth: Array
) -> Observations:
    """The mean point of each sector of each contour. `growth` (T, S) is of `lasting`."""
    stack, table, (row, surface) = registration.stack, contours.table, np.nonzero(sectors.sizes)
    offsets, weight = sectors.offsets[:, row, surface], sectors.weight[row, surface]
    share = (np.sqrt(np.square(offsets).sum(axis=0)) / FULL_WEIGHT_RADIUS_MM).clip(0.25, 1)
    in_stack = min(1, stack.spacing_mm / INDEPENDENT_SPACING_MM)
    share *= np.where(contours.short_axis, in_stack, 1).astype(np.float32)[table.plane[row], None]
    level = np.rint((stack.height_mm - stack.height_mm[stack.order[0]]) / stack.spacing_mm)
    first = (level * contours.short_axis)[table.plane] + registration.timing.steps[table.phase]
    position = offsets + sectors.centres[:, row, surface]
    rank = sectors.around + first.astype(np.int32)[row, None]
    found = _observations(contours, growth, row, surface, position, weight, rank, share)
    return found.where(weight > 0)


def contour_sample(
    contours: Contours, sectors: Sectors, growth: Array, per_phase: int
) -> Observations:
    """Some of the contour points themselves, to judge a fit by. Their `rank` is their plane.

    They are taken evenly in `Sectors.in_order`, and so do not depend on the order of the input.
    """
    table, in_row = contours.table, sectors.sizes.sum(axis=1)
    sizes = np.bincount(table.phase, in_row).astype(int)[:, None]
    wanted, steps = np.minimum(sizes, per_phase), np.arange(per_phase)
    chosen = sizes.cumsum(axis=0) - sizes + steps * (sizes - 1) // (wanted - 1).clip(1)
    chosen, ends = chosen[steps < wanted], np.cumsum(in_row)
    row = np.repeat(np.arange(len(ends)), np.diff(np.searchsorted(chosen, ends), prepend=0))
    first = row * table.surface.shape[1]
    index = first + sectors.in_order.take(first + chosen - (ends - in_row)[row]).astype(int)
    return _observations(
        contours,
        growth,
        row,
        table.surface.take(index).astype(int),
        table.position.reshape(2, -1).take(index, axis=1)[..., None],
        table.weight.take(index)[:, None],
        table.plane[row, None],
    )
