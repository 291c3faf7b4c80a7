"""The ventricle as a pump: what follows from its volume curve, the heart rate and the body."""

import numpy as np

from myofield.arrays import Array
from myofield.data.model import Cycle
from myofield.data.reconstruction import Function
from myofield.data.study import Subject

HARMONICS = 6
"""Enough for the atrial kick, and too few to follow a step where the base crosses a slice."""
WIDEST_GAP = 0.105
"""Of the cycle, between observed phases: ten of them resolve those harmonics."""


def peak_rates(times: Array, cavity_ml: Array) -> tuple[float, float] | None:
    """The steepest fall and rise of a Fourier series through the volumes, in ml per cycle."""
    if np.diff(np.sort(times), append=times.min() + 1).max() > WIDEST_GAP:
        return None
    angular = 2j * np.pi * np.arange(1, HARMONICS + 1)
    waves = np.exp(np.outer(times, angular))
    weights = np.linalg.lstsq(np.column_stack([waves.real, waves.imag, times**0]), cavity_ml)[0]
    slopes = angular * np.exp(np.outer(np.arange(360) / 360, angular))
    rate = np.hstack([slopes.real, slopes.imag]) @ weights[:-1]
    return float(-rate.min()), float(rate.max())


def _times(value: float | None, factor: float | None) -> float | None:
    return None if value is None or factor is None else value * factor


def measure_function(cycle: Cycle, cavity_ml: Array, mass_g: float, subject: Subject) -> Function:
    """From the input's own phases, so that it does not depend on how many are shown."""
    edv_ml = float(cavity_ml[cycle.ed_phase])
    esv_ml = None if cycle.es_phase is None else float(cavity_ml[cycle.es_phase])
    stroke_ml = None if esv_ml is None else edv_ml - esv_ml
    observed, bpm = cycle.observed > 0, subject.heart_rate_bpm
    ejection, filling = peak_rates(cycle.times[observed], cavity_ml[observed]) or (None, None)
    output, per_s = _times(stroke_ml, _times(bpm, 1e-3)), _times(bpm, 1 / 60)
    per_m2 = subject.body_surface_m2 and 1 / subject.body_surface_m2
    return Function(
        stroke_ml,
        ejection,
        filling,
        bpm,
        output,
        _times(ejection, per_s),
        _times(filling, per_s),
        subject.body_surface_m2,
        *(_times(value, per_m2) for value in (edv_ml, esv_ml, stroke_ml, mass_g, output)),
    )
