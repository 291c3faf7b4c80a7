"""Leave out slices that were triggered at the wrong moment, and so beat out of step."""

from dataclasses import replace

import numpy as np

from myofield.arrays import Array
from myofield.contours.extraction import Contours
from myofield.contours.rings import Rings
from myofield.contours.table import NO_SURFACE
from myofield.contours.tracing import Source
from myofield.errors import InputError
from myofield.geometry.ed_space import ENDO

LEAST_PHASES = 8
"""With fewer, one curve turned round the cycle looks like any other."""
LEAST_LAG = 0.14
"""Of the cycle. The latest wall in a bundle branch block lags by less."""
LEAST_AMPLITUDE = 0.5
"""Of the median slice's. A scarred slice may bulge in systole, but only slightly."""
WIDE_SHARE, LEAST_APICAL_BEAT = 0.75, 0.2
"""A ring narrower than the first, of the widest, must change by the second, of its own radius. A
failing apex widens a little in systole, as the wall slides through its slice."""
LEAST_MATCH, LEAST_GAIN = 0.85, 0.25
"""The correlation with the other slices once the lag is undone, and how much of it that gains."""
MOST_SHARE = 1 / 3
"""Of the slices. With more out of step, the rest no longer say which is the true beat."""


def _out_of_step(radii_mm: Array) -> Array:
    """(S,), from each slice's radius (T, S) through the cycle."""
    curves = radii_mm - radii_mm.mean(axis=0)
    amplitudes = np.linalg.norm(curves, axis=0).clip(1e-6)
    curves /= amplitudes
    # The slice that is most like the others stands for the beat.
    usual = curves[:, np.maximum(curves.T @ curves, 0).sum(axis=0).argmax()]
    match = usual[np.arange(len(usual)) - np.arange(len(usual))[:, None]] @ curves
    lags = match.argmax(axis=0) / len(usual)
    mean_mm = radii_mm.mean(axis=0)
    wide = mean_mm > WIDE_SHARE * mean_mm.max()
    return (
        (wide | (np.ptp(radii_mm, axis=0) > LEAST_APICAL_BEAT * mean_mm))
        & (np.minimum(lags, 1 - lags) > LEAST_LAG)
        & (amplitudes > LEAST_AMPLITUDE * np.median(amplitudes))
        & (match.max(axis=0) > np.maximum(LEAST_MATCH, match[0] + LEAST_GAIN))
    )


def in_step(contours: Contours) -> tuple[Contours, tuple[str, ...]]:
    """The contours with such slices unseen, and a sentence that names each.

    Raises `InputError` if too many are out of step.
    """
    rings = contours.rings
    whole = rings.closed[..., ENDO] & contours.short_axis
    planes = np.flatnonzero(whole.mean(axis=0) > 0.8)
    if len(whole) < LEAST_PHASES or len(planes) < 3:
        return contours, ()
    phases = np.arange(len(whole))
    radii_mm = [
        radius_mm
        if seen.all()
        else np.interp(phases, phases[seen], radius_mm[seen], period=len(phases))
        for seen, radius_mm in zip(whole.T[planes], rings.radius_mm.T[ENDO, planes], strict=True)
    ]
    late = planes[_out_of_step(np.transpose(radii_mm))]
    if len(late) > MOST_SHARE * len(planes):
        raise InputError(
            f"slices {', '.join(map(str, late))} beat out of step with the others, as when the "
            "ECG triggers on the wrong wave: acquire them again"
        )
    if not len(late):
        return contours, ()
    seen = ~np.isin(np.arange(whole.shape[1]), late)
    table = contours.table
    remaining = replace(
        contours,
        table=replace(table, surface=np.where(seen[table.plane, None], table.surface, NO_SURFACE)),
        rings=Rings(*(values * seen[:, None] for values in vars(rings).values())),
        tracing=replace(
            contours.tracing, source=np.where(seen, contours.tracing.source, Source.UNSEEN)
        ),
    )
    return remaining, tuple(
        f"Slice {n} beats out of step with the others, and was left out." for n in late
    )
