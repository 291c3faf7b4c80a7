"""What the training codes say about the codes of a new heart."""

import numpy as np

from myofield.arrays import Array
from myofield.bundle.priors import Priors
from myofield.geometry.cycle import cyclic_weights
from myofield_training.cohort import Cohort
from myofield_training.shape_model import principal_axes

VARIANCE_FLOOR = 0.02
"""Of each entry's own variance. Keeps a covariance invertible when subjects are few."""


def _covariance(deviations: Array, spread: Array) -> Array:
    floor = VARIANCE_FLOOR * spread**2 + 1e-8
    return (deviations.T @ deviations / len(deviations) + np.diag(floor)).astype(np.float32)


def _code_sequences(codes: Array, cohort: Cohort, phases: int) -> Array:
    """The paper's Seq, as (S, phases, K) at even steps of tau round the cycle."""
    grid = np.arange(phases) / phases
    starts = cohort.ed_index[1:]
    sequences = []
    for tau, own in zip(np.split(cohort.tau, starts), np.split(codes, starts), strict=True):
        sequences.append(cyclic_weights(grid, tau) @ own)
    return np.array(sequences, dtype=np.float32)


def estimate_priors(
    shape_codes: Array, motion_codes: Array, cohort: Cohort, *, phases: int, modes: int
) -> Priors:
    """A Gaussian over shape codes, and the PCA of motion-code sequences behind Eq. 8 and 9."""
    sequences = _code_sequences(motion_codes, cohort, phases)
    mean = sequences.mean(axis=0)
    rows = (sequences - mean).reshape(len(sequences), -1)
    axes, spread = principal_axes(rows, modes)
    unexplained = (rows - rows @ axes.T @ axes).reshape(-1, motion_codes.shape[1])
    return Priors(
        shape_mean=shape_codes.mean(axis=0),
        shape_covariance=_covariance(
            shape_codes - shape_codes.mean(axis=0), shape_codes.std(axis=0)
        ),
        motion_mean=mean,
        motion_modes=np.ascontiguousarray((axes.T * spread).reshape(phases, -1, modes)),
        motion_covariance=_covariance(unexplained, motion_codes.std(axis=0)),
    )
