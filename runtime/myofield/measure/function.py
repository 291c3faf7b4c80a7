"""The ventricle as a pump: what follows from its volume curve, the heart rate and the body."""

import numpy as np

from myofield.arrays import Array
from myofield.data.model import Cycle
from myofield.data.reconstruction import Function
from myofield.data.study import Subject
from myofield.geometry.cycle import near_r_wave

MOST_HARMONICS = 6
"""Four miss the peaks of generated beats by up to 19 %, and six by under 9 %."""
WIDEST_GAP = 0.105
"""Of the cycle, between observed phases: ten of them resolve four harmonics."""


def peak_rates(times: Array, cavity_ml: Array) -> tuple[float, float] | None:
    """The steepest fall and rise of a Fourier series through the volumes, in ml per cycle."""
    if (widest := np.diff(np.sort(times), append=times.min() + 1).max()) > WIDEST_GAP:
        return None
    angular = 2j * np.pi * np.arange(1, min(MOST_HARMONICS, int(0.45 / widest)) + 1)
    waves = np.exp(np.outer(times, angular))
    weights = np.linalg.lstsq(np.column_stack([waves.real, waves.imag, times**0]), cavity_ml)[0]
    cosines, sines = weights[:-1].reshape(2, -1)
    rate = np.fft.irfft(np.append(0, angular * (cosines - 1j * sines)), 360, norm="forward") / 2
    return float(-rate.min()), float(rate.max())


def has_ed(cycle: Cycle) -> bool:
    """False for a single phase that is known to lie away from end-diastole."""
    return len(cycle.times) > 1 or bool(near_r_wave(cycle.times[0]))


def _times(value: float | None, factor: float | None) -> float | None:
    return None if value is None or factor is None else value * factor


def measure_function(cycle: Cycle, cavity_ml: Array, mass_g: float, subject: Subject) -> Function:
    """Measure the pump on the input's own phases, so that it does not depend on the result's."""
    edv_ml = float(cavity_ml[cycle.ed_phase])
    esv_ml = None if cycle.es_phase is None else float(cavity_ml[cycle.es_phase])
    stroke_ml = None if esv_ml is None else edv_ml - esv_ml
    observed, bpm = cycle.observed > 0, subject.heart_rate_bpm
    ejection, filling = peak_rates(cycle.times[observed], cavity_ml[observed]) or (None, None)
    output, per_s = _times(stroke_ml, _times(bpm, 1e-3)), _times(bpm, 1 / 60)
    per_m2 = subject.body_surface_m2 and 1 / subject.body_surface_m2
    indexed = (edv_ml if has_ed(cycle) else None, esv_ml, stroke_ml, mass_g, output)
    return Function(
        stroke_ml,
        ejection,
        filling,
        bpm,
        output,
        _times(ejection, per_s),
        _times(filling, per_s),
        subject.body_surface_m2,
        *(_times(value, per_m2) for value in indexed),
    )
