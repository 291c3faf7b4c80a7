"""Evenly spaced phases that complete a cycle (section 4.1.2 of Yuan et al.)."""

import numpy as np

from myofield.arrays import Array
from myofield.errors import InputError
from myofield.study import MOST_PHASES

USUAL_ES_FRACTION = 0.37
"""Of the cycle, at a resting rate. Used when the input is only ED and ES."""


def cyclic_distances(tau: Array, other_tau: Array) -> Array:
    """(N, K): the shorter way round the cycle, from phases (N,) to phases (K,)."""
    return np.abs((tau[:, None] - other_tau + 0.5) % 1 - 0.5)


def cyclic_weights(tau: Array, known_tau: Array) -> Array:
    """(N, K): linear interpolation round the cycle, from phases (K,) to phases (N,)."""
    return np.transpose(
        [np.interp(tau, known_tau, row, period=1) for row in np.eye(len(known_tau))]
    )


def check_phase_count(count: int, input_phases: int) -> None:
    if not 2 <= count <= MOST_PHASES:
        raise InputError(f"a cycle needs 2 to {MOST_PHASES} phases, not {count}")
    if input_phases < 2:
        raise InputError("a cycle cannot be completed from one phase: give at least ED and ES")


def even_phases(tau: Array, count: int, *, ed_phase: int, es_phase: int) -> tuple[Array, int]:
    """Tau (count,) of a cycle from ED, and which of them is ES, given the input's tau (T,).

    ES moves to the nearest output phase, so that the ejection fraction does not depend on `count`.
    """
    known = np.roll(tau, -ed_phase)
    known = known[0] + np.append((known - known[0]) % 1, 1)
    es_index = (es_phase - ed_phase) % len(tau)
    fraction = USUAL_ES_FRACTION if len(tau) == 2 else es_index / len(tau)
    new_es = int(np.clip(round(fraction * count), 1, count - 1))
    position = np.interp(np.arange(count), [0, new_es, count], [0, es_index, len(tau)])
    return np.interp(position, np.arange(len(known)), known) % 1, new_es
