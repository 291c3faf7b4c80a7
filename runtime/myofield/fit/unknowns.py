"""What the fit solves for, and what is believed of it beforehand.

A phase's motion code is the PCA's (Eq. 9) plus a free part. All else is shared by the phases.
"""

from dataclasses import dataclass, replace

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.bundle.priors import Priors
from myofield.fit.residuals import POSE_GENERATORS, Model
from myofield.fit.shifts import ShiftPrior
from myofield.geometry.cycle import cyclic_weights

INDEPENDENT_PHASES = 3
POSE_SPREAD = np.array([0.1, 0.1, 0.1, 0.003, 0.02, 0.05, 0.05])
FREE_MOTION_AT_ED = 0.7


@dataclass(frozen=True)
class Unknowns:
    """For T phases, on the backend."""

    shared: Array
    """The shape code, the pose correction, the shifts' first then second components, and beta."""
    free_motion: Array
    """(T, Km)"""
    misfit_mm: Array
    """The targets' root mean square distance at the last joint step."""


class Problem:
    """The layout and the priors of one study's unknowns, at the phases tau (T,).

    `shift_axes` (2, S, 3) take a plane's shift in mm to ED-space. `stiffness` narrows the priors:
    the motion's by that factor, and the shape's by its root.
    """

    def __init__(
        self,
        backend: Backend,
        priors: Priors,
        tau: Array,
        *,
        shift_axes: Array,
        shifts: ShiftPrior,
        unit_mm: Array,
        stiffness: float,
    ) -> None:
        self.backend, self.xp = backend, backend.xp
        self._priors, self._stiffness = priors, stiffness
        modes = priors.motion_modes.shape[2]
        sizes = [len(priors.shape_mean), len(POSE_SPREAD), 2 * shift_axes.shape[1], modes]
        edges = np.cumsum([0, *sizes]).tolist()
        self.shape, self.pose, self.shifts, self.beta = map(slice, edges[:-1], edges[1:])
        self.size = edges[-1]
        # A contour's errors last through the cycle, so many phases say little more than a few.
        repeats = max(1, len(tau) / INDEPENDENT_PHASES)

        diagonal = np.zeros(self.size)
        diagonal[self.pose], diagonal[self.beta] = POSE_SPREAD**-2, stiffness**2
        precision = np.diag(diagonal)
        precision[self.shape, self.shape] = stiffness * priors.shape_precision
        precision[self.shifts, self.shifts] = np.kron(np.eye(2), shifts.precision)

        put = backend.to_device
        self.centre = put(np.pad(priors.shape_mean, (0, self.size - sizes[0])))
        self.shared_precision = put(repeats * precision)
        self._motion_precision = put(priors.free_motion_precision)
        self.generators = put(POSE_GENERATORS.reshape(len(POSE_SPREAD), -1))
        self.shift_axes, self._unit_mm = put(shift_axes), put(unit_mm)
        self._set_phases(tau)

    def _set_phases(self, tau: Array) -> None:
        # The model is at rest at ED, and gains its freedom over the first phases on either side.
        freedom = np.clip(np.minimum(tau, 1 - tau) * 8, FREE_MOTION_AT_ED, 1) / self._stiffness
        self._host_tau = tau
        self._tau, self._freedom, self._mean, self.modes = map(
            self.backend.to_device, (tau, freedom, *self._priors.motion_at(tau))
        )

    def start(self, shifts_mm: Array) -> Unknowns:
        """The mean heart, with these shifts (2, S)."""
        guess = np.zeros(self.size)
        guess[self.shifts] = shifts_mm.ravel()
        put = self.backend.to_device
        return Unknowns(self.centre + put(guess), self.xp.zeros_like(self._mean), put(np.zeros(())))

    def move_to(self, tau: Array, unknowns: Unknowns) -> Unknowns:
        """Go on with other phases, whose free motion starts between that of the present ones."""
        weights = self.backend.to_device(cyclic_weights(tau, self._host_tau))
        self._set_phases(tau)
        return replace(unknowns, free_motion=weights @ unknowns.free_motion)

    def model(self, unknowns: Unknowns) -> Model:
        xp, shared = self.xp, unknowns.shared
        return Model(
            shape_code=shared[None, self.shape],
            motion_codes=self._mean + self.modes @ shared[self.beta] + unknowns.free_motion,
            tau=self._tau,
            correction=xp.reshape(shared[self.pose] @ self.generators, (4, 3)),
            shifts=xp.sum(xp.reshape(shared[self.shifts], (2, -1, 1)) * self.shift_axes, axis=0),
            unit_mm=self._unit_mm,
        )

    def motion_precision(self, phases: slice) -> Array:
        """(n, Km, Km), of some phases' free motion."""
        return self._motion_precision / self._freedom[phases, None, None] ** 2
