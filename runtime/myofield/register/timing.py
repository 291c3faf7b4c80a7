"""Where each phase lies in the cardiac cycle, and how far the ventricle has contracted in it."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.data.study import Study
from myofield.errors import InputError
from myofield.geometry.cycle import usual_es_fraction
from myofield.geometry.ed_space import ENDO, phase_indicator
from myofield.register.stack import Stack

ALTERNATIONS = 6
"""Of the fit of one curve to all slices' radii, which is enough for it to settle."""
AMPLITUDE_RANGE = (0.2, 1.5)
"""Of one slice against the rest. More is the base passing through it, and not contraction."""
STRAY_RADIUS_MM = 0.7
"""A ring this far from the curve has lost half its weight."""


@dataclass(frozen=True)
class Timing:
    """T phases. ED and ES are those of the widest and the narrowest cavity, whatever is stated."""

    observed: Array
    """(T,), whether a phase has contours."""
    ed_phase: int
    es_phase: int | None
    tau: Array
    """(T,), the phase indicator of Eq. 1."""
    times: Array
    """(T,), as fractions of the cycle. For ED and ES alone they are the usual ones."""
    contraction: Array
    """(T,), 0 at ED and 1 at ES."""

    @property
    def extremes(self) -> list[int]:
        """ED and ES; or ED twice, if there is one phase."""
        return [self.ed_phase, self.ed_phase if self.es_phase is None else self.es_phase]

    @property
    def steps(self) -> Array:
        """(T,), how many phases after ED each one is."""
        return np.argsort(np.argsort(self.tau))


def _observed(contours: Contours, stack: Stack) -> Array:
    observed = contours.rings.drawn.any(axis=(1, 2))
    partial = observed & (contours.rings.drawn[:, stack.order, ENDO].sum(axis=1) < 2)
    if partial.any():
        raise InputError(
            f"phase {partial.argmax()} has contours on only a small part of the ventricle: "
            "complete it, or leave it empty"
        )
    if (ringless := observed & ~stack.ringed.any(axis=1)).any():
        raise InputError(
            f"the wall rings the cavity in no slice of phase {ringless.argmax()}: its labels may "
            "have other values than those of the other phases"
        )
    return observed


def narrowing_mm(radii_mm: Array, weights: Array) -> Array:
    """Fit one curve (T,) that every slice's radius (T, S) follows, each with its own amplitude.

    A slice that is missing in some phases has no weight there, so it makes no step in the curve.
    """

    def mean(values: Array, weights: Array, axis: int) -> Array:
        total = np.maximum(weights.sum(axis=axis, keepdims=True), 1e-12)
        return (values * weights).sum(axis=axis, keepdims=True) / total

    curve, amplitude, trust = np.zeros((len(radii_mm), 1)), np.ones((1, radii_mm.shape[1])), weights
    for _ in range(ALTERNATIONS):
        rest_mm = mean(radii_mm + amplitude * curve, trust, 0)
        curve = mean((rest_mm - radii_mm) / amplitude, trust * amplitude**2, 1)
        centred = curve - mean(curve, trust, 0)
        # Drawn towards 1, so that a slice seen in few phases keeps a sensible amplitude.
        spread = 0.1 * curve.var() + 1e-12
        slope = (mean(-radii_mm * centred, trust, 0) + spread) / (
            mean(centred**2, trust, 0) + spread
        )
        amplitude = slope.clip(*AMPLITUDE_RANGE)
        left_mm = radii_mm - mean(radii_mm, trust, 0) + amplitude * centred
        trust = weights / (1 + (left_mm / STRAY_RADIUS_MM) ** 2)
    return curve[:, 0]


def find_timing(study: Study, contours: Contours, stack: Stack) -> Timing:
    """Read the beat off the radii of the cavity's rings."""
    observed = _observed(contours, stack)
    for name, phase in (("ED", study.ed_phase), ("ES", study.es_phase)):
        if phase is not None and not observed[phase]:
            raise InputError(f"{name} is stated as phase {phase}, which has no contours")
    phases, known = np.arange(len(observed)), np.flatnonzero(observed)
    if len(known) == 1:
        if len(phases) > 1:
            raise InputError(
                f"only phase {known[0]} of {len(phases)} has contours, so no motion is known"
            )
        return Timing(
            observed, 0, None, np.zeros(1), np.array(study.cycle_fractions or [0.0]), np.zeros(1)
        )

    rings = contours.rings
    radii_mm, drawn, closed = (
        table[known][:, stack.order, ENDO] for table in (rings.radius_mm, rings.drawn, rings.closed)
    )
    # A wide ring holds more of the volume, and an arc gives its radius poorly.
    weights = np.median(radii_mm, axis=0).clip(1) * np.where(closed, 1, 0.01 * drawn)
    narrowing = narrowing_mm(radii_mm, weights)
    order = np.argsort(narrowing, kind="stable")
    ed, es = int(known[order[0]]), int(known[order[-1]])
    contraction = np.zeros(len(phases))
    # The motion network's codes are logarithms of stretches, and so is this.
    shrunk = (narrowing - narrowing.min()) / radii_mm[order[0]].max()
    strain = -np.log(np.maximum(1 - shrunk, 0.1))
    contraction[known] = strain / max(strain.max(), 1e-6)

    usual = usual_es_fraction(study.subject.heart_rate_bpm) * (phases == es)
    times = np.array(study.cycle_fractions or (usual if len(phases) == 2 else phases / len(phases)))
    fraction = (times - times[ed]) % 1
    tau = phase_indicator(fraction, es_fraction=fraction[es])
    return Timing(observed, ed, es, tau, times, contraction)
