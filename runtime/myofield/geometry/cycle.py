"""Time round the cardiac cycle."""

import numpy as np

from myofield.arrays import Array
from myofield.data.limits import MOST_PHASES
from myofield.data.model import Cycle
from myofield.errors import InputError
from myofield.geometry.ed_space import ES_TAU

NEAR_R_WAVE = 0.12
"""Of the cycle. Earlier than that, the atrium has not yet filled the ventricle."""
SAME_MOMENT = 0.04
"""Of the cycle: half a step of the coarsest clinical cine."""
RESTING_BPM = 63
"""Taken where no heart rate is known. It puts ES at 0.40 of the cycle."""
USUAL_BEAT = np.array(
    [[0, 0.15, 0.5, 0.75, 1, 1.12, 1.45, 1.75, 2], [0, 0.03, 0.6, 0.88, 1, 0.95, 0.3, 0.22, 0]]
)
"""Times, with ES at 1 and the next ED at 2, and the share of the stroke volume that is out: an
isovolumic start, fast then slow ejection, relaxation, fast filling, diastasis, the atrial kick."""


def cyclic_distances(tau: Array, other_tau: Array) -> Array:
    """(N, K): the shorter way round the cycle, from phases (N,) to phases (K,)."""
    return np.abs((tau[:, None] - other_tau + 0.5) % 1 - 0.5)


def matching_phases(times: Array, other_times: Array) -> dict[int, int]:
    """For each of these fractions of the cycle, the nearest of a view's, if it shows that moment.

    A view with fewer phases leaves some unseen: none of its images stands for two.
    """
    apart = cyclic_distances(times, other_times).round(9)
    nearest = enumerate(apart.argmin(axis=1).tolist())
    return {
        phase: other
        for phase, other in nearest
        if apart[phase, other] <= SAME_MOMENT and apart[:, other].argmin() == phase
    }


def cyclic_weights(tau: Array, known_tau: Array) -> Array:
    """(N, K): linear interpolation round the cycle, from phases (K,) to phases (N,)."""
    return np.transpose(
        [np.interp(tau, known_tau, row, period=1) for row in np.eye(len(known_tau))]
    )


def near_r_wave(times: Array) -> Array:
    """Whether these fractions of the cycle from the R wave may be taken as end-diastole."""
    return np.minimum(times, 1 - times) <= NEAR_R_WAVE


def check_phase_count(count: int, input_phases: int) -> None:
    if not 2 <= count <= MOST_PHASES:
        raise InputError(f"a cycle needs 2 to {MOST_PHASES} phases, not {count}")
    if input_phases < 2:
        raise InputError("a cycle cannot be completed from one phase: give at least ED and ES")


def usual_es_fraction(heart_rate_bpm: float | None) -> float:
    """Of the cycle. Weissler's systole (1968) is 546 - 2.1 x rate ms from Q, and R is 30 ms in."""
    bpm = min(heart_rate_bpm or RESTING_BPM, 120)
    return (516 - 2.1 * bpm) * bpm / 60_000


def ejected_share(tau: Array) -> Array:
    """Of the stroke volume, at any phases, in a usual resting beat."""
    knots = np.interp(USUAL_BEAT[0], [0, 1, 2], [0, ES_TAU, 1])
    return np.mean(
        [np.interp(tau + step, knots, USUAL_BEAT[1], period=1) for step in (-0.01, 0.01)], 0
    )


def even_phases(cycle: Cycle, count: int) -> Cycle:
    """`count` phases from ED. Those that were not observed still lack their codes.

    ES moves to the nearest of them, so that the ejection fraction does not depend on `count`.
    """
    ed, es = cycle.ed_phase or 0, cycle.es_phase or 0
    times, tau = (
        np.append((np.roll(own, -ed) - own[ed]) % 1, 1) for own in (cycle.times, cycle.tau)
    )
    es_time = (cycle.times[es] - cycle.times[ed]) % 1
    new_es = int(np.clip(round(es_time * count), 1, count - 1))
    moments = np.interp(np.arange(count), [0, new_es, count], [0, es_time, 1])
    tau = (cycle.tau[ed] + np.interp(moments, times, tau)) % 1
    same = cyclic_distances(tau, cycle.tau) < 1e-6
    nearest, observed = same.argmax(axis=1), same @ (cycle.observed > 0)
    tau = np.where(same.any(axis=1), cycle.tau[nearest], tau)
    return Cycle(tau, np.arange(count) / count, cycle.motion_codes[nearest], observed, 0, new_es)
