"""Where each phase lies in the cardiac cycle."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.data.study import Study
from myofield.errors import InputError
from myofield.geometry.cycle import usual_es_fraction
from myofield.geometry.ed_space import ENDO, phase_indicator
from myofield.register.stack import Stack

LEAST_LENGTH_SHARE = 0.55
"""Of the longest phase. Systole shortens a ventricle by a quarter, and a stack by a slice more."""


@dataclass(frozen=True)
class Timing:
    observed: Array
    """(T,), whether a phase has contours."""
    ed_phase: int
    es_phase: int | None
    tau: Array
    """(T,), the phase indicator of Eq. 1."""
    times: Array
    """(T,), as fractions of the cycle. For ED and ES alone they are the usual ones."""


def _observed(contours: Contours, stack: Stack) -> Array:
    drawn = contours.rings.drawn[:, stack.order]
    observed = contours.rings.drawn.any(axis=(1, 2))
    heights, slices = stack.height_mm[stack.order], drawn.any(axis=2)
    low = np.where(slices, heights, np.inf).min(axis=1)
    length_mm = np.where(slices, heights, -np.inf).max(axis=1) - low + stack.spacing_mm
    partial = (length_mm + stack.spacing_mm < LEAST_LENGTH_SHARE * length_mm.max()) | (
        drawn[..., ENDO].sum(axis=1) < 2
    )
    if (observed & partial).any():
        raise InputError(
            f"phase {(observed & partial).argmax()} has contours on only a small part of the "
            "ventricle: complete it, or leave it empty"
        )
    return observed


def find_timing(study: Study, contours: Contours, stack: Stack) -> Timing:
    """ED and ES are the phases of the largest and smallest cavity, by slice summation."""
    observed = _observed(contours, stack)
    for name, phase in (("ED", study.ed_phase), ("ES", study.es_phase)):
        if phase is not None and not observed[phase]:
            raise InputError(f"{name} is stated as phase {phase}, which has no contours")
    rings, heights = contours.rings, stack.height_mm[stack.order]
    areas = (rings.radius_mm**2 * (rings.drawn * 0.5 + rings.closed * 0.5))[:, stack.order, ENDO]
    sizes = np.array(
        [np.interp(heights, heights[a > 0], a[a > 0], 0, 0).sum() if a.any() else 0 for a in areas]
    )

    phases = np.arange(len(sizes))
    candidates = observed & (phases != study.es_phase)
    ed = int(np.where(candidates, sizes, -1).argmax()) if study.ed_phase is None else study.ed_phase
    others = observed & (phases != ed)
    if not others.any():
        if len(phases) > 1:
            raise InputError(
                f"only phase {ed} of {len(phases)} has contours, so no motion is known"
            )
        return Timing(observed, ed, None, np.zeros(1), np.zeros(1))
    es = int(np.where(others, sizes, np.inf).argmin()) if study.es_phase is None else study.es_phase
    usual = usual_es_fraction(study.subject.heart_rate_bpm) * (phases == es)
    even = usual if len(phases) == 2 else phases / len(phases)
    times = np.array(study.cycle_fractions or even)
    fraction = (times - times[ed]) % 1
    return Timing(observed, ed, es, phase_indicator(fraction, es_fraction=fraction[es]), times)
