"""Gauss-Newton over the codes, the pose and the slice shifts (section 3.4 of Yuan et al.).

A phase's motion code is the PCA's (Eq. 9) plus a free part. Only those free parts belong to one
phase, so each is eliminated by its Schur complement, and the cost is linear in the phases.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.linalg import inv

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.fit.residuals import POSE_GENERATORS, Linearised, Model, Points, linearise
from myofield.priors import Priors


class Step(NamedTuple):
    coarse: bool
    noise_mm: float
    """The error assumed in a target. While it is large, the priors keep the step short."""
    outlier_mm: float
    """The distance at which a target has lost half its weight."""
    damping: float = 0.3
    """Levenberg-Marquardt's, as a share of the priors."""
    joint: bool = True
    """Whether the unknowns that the phases share move too."""


SCHEDULE = (
    Step(True, 6.0, 20.0),
    Step(True, 3.0, 10.0),
    Step(True, 1.5, 6.0),
    Step(True, 0.9, 4.0),
    Step(False, 0.6, 3.0, 1.0),
    Step(False, 0.4, 2.0, 1.0),
    Step(False, 0.4, 2.0, 3.0),
    Step(False, 0.4, 2.0, joint=False),
)
"""Fixed, so that results are deterministic and a GPU never waits for a decision on the host."""
NOISE_PER_MISFIT = 0.8
"""Contours that disagree with one another are trusted less than the schedule says."""
MOST_NOISE_MM = 3.0
INDEPENDENT_PHASES = 3
POSE_SPREAD = np.array([0.1, 0.1, 0.1, 0.003, 0.02, 0.05, 0.05])
SHIFT_SPREAD_MM = 2.0
BAD_BREATH_HOLD_MM = 7.0
"""Beyond this a shift's prior flattens: a few slices lie ten times as far as the rest."""
TREND_SPREAD_MM = 0.1
"""Of the offset and shear that a stack's shifts share. Contours cannot show either."""
FREE_MOTION_SHARE = 0.1
"""Of the PCA's own variance, that each phase may add: real cycles are less tidy than the PCA's."""
FREE_MOTION_AT_ED = 0.7


@dataclass(frozen=True)
class Unknowns:
    """On the backend."""

    shared: Array
    """The shape code, the pose correction, the shifts' first then second components, and beta."""
    free_motion: Array
    """(T, Km)"""
    misfit_mm: Array
    """The targets' root mean square distance at the last step."""


class Solver:
    """One study's problem. `shift_axes` (2, S, 3) take a plane's shift in mm to ED-space, and
    `shift_trends` (S, K) are orthonormal patterns of shift that are to stay at zero."""

    def __init__(
        self,
        backend: Backend,
        priors: Priors,
        tau: Array,
        shift_axes: Array,
        shift_trends: Array,
        unit_mm: Array,
        *,
        observed: int,
        stiffness: float,
    ) -> None:
        self.backend, self.xp = backend, backend.xp
        mean, modes = priors.motion_at(tau)
        sizes = [len(priors.shape_mean), len(POSE_SPREAD), 2 * shift_axes.shape[1], modes.shape[2]]
        edges = np.cumsum([0, *sizes]).tolist()
        self.shape, self.pose, self.shifts, self.beta = map(slice, edges[:-1], edges[1:])
        self.size = edges[-1]

        diagonal = np.zeros(self.size)
        diagonal[self.pose], diagonal[self.beta] = POSE_SPREAD**-2, stiffness**2
        precision = np.diag(diagonal)
        precision[self.shape, self.shape] = stiffness * inv(priors.shape_covariance)
        explained = (priors.motion_modes @ priors.motion_modes.mT).mean(axis=0)
        # The model is at rest at ED, and gains its freedom over the first phases on either side.
        freedom = np.clip(np.minimum(tau, 1 - tau) * 8, FREE_MOTION_AT_ED, 1) / stiffness

        # A contour's errors last through the cycle, so many phases say little more than a few.
        self.repeats = max(1, observed / INDEPENDENT_PHASES)

        put = backend.to_device
        self.tau, self.mean, self.modes, self.freedom = (
            put(tau),
            put(mean),
            put(modes),
            put(freedom),
        )
        self.centre = put(np.pad(priors.shape_mean, (0, self.size - sizes[0])))
        self.precision, self.identity = put(self.repeats * precision), put(np.eye(self.size))
        self.motion_precision = put(inv(priors.motion_covariance + FREE_MOTION_SHARE * explained))
        self.generators = put(POSE_GENERATORS.reshape(len(POSE_SPREAD), -1))
        trends = np.zeros((self.size, 2 * shift_trends.shape[1]))
        trends[self.shifts] = np.kron(np.eye(2), shift_trends) / TREND_SPREAD_MM
        self.shift_trends = put(trends)
        self.shift_axes, self.unit_mm = put(shift_axes), put(unit_mm)

    def start(self, shifts_mm: Array) -> Unknowns:
        """The mean heart, with these shifts (2, S)."""
        guess = np.zeros(self.size)
        guess[self.shifts] = shifts_mm.ravel()
        return Unknowns(
            self.centre + self.backend.to_device(guess),
            self.xp.zeros_like(self.mean),
            self.backend.to_device(np.zeros(())),
        )

    def model(self, unknowns: Unknowns) -> Model:
        xp, shared = self.xp, unknowns.shared
        return Model(
            shape_code=shared[None, self.shape],
            motion_codes=self.mean + self.modes @ shared[self.beta] + unknowns.free_motion,
            tau=self.tau,
            correction=xp.reshape(shared[self.pose] @ self.generators, (4, 3)),
            shifts=xp.sum(xp.reshape(shared[self.shifts], (2, -1, 1)) * self.shift_axes, axis=0),
            unit_mm=self.unit_mm,
        )

    def _weigh(
        self, model: Model, unknowns: Unknowns, targets: Points, step: Step, phases: slice
    ) -> tuple[Linearised, Array, Array]:
        """Some phases' residuals; the factors (n, P, 1) that make them standard normal; and the
        weighted sum of their squared distances, with the sum of the weights."""
        xp = self.xp
        at = linearise(self.backend, model, targets, phases)
        distance_mm = at.value / at.slope
        active = xp.astype(targets.side[phases, :] * distance_mm <= 0, xp.float32)
        weight = active * targets.weight[phases, :] / (1 + (distance_mm / step.outlier_mm) ** 2)
        noise_mm = xp.minimum(NOISE_PER_MISFIT * unknowns.misfit_mm, MOST_NOISE_MM)
        scale = xp.sqrt(weight) / (at.slope * xp.maximum(noise_mm, step.noise_mm))
        return at, scale[..., None], xp.stack([xp.sum(weight * distance_mm**2), xp.sum(weight)])

    def _free_motion_system(
        self, unknowns: Unknowns, step: Step, phases: slice, own: Array, columns: Array
    ) -> tuple[Array, Array]:
        """The right-hand sides (n, Km, C) of some phases' own normal equations, and the solutions.

        `own` (n, P, Km) are the residuals' derivatives, and the last of `columns` the residuals.
        """
        precision = self.motion_precision / self.freedom[phases, None, None] ** 2
        coupling = own.mT @ columns
        coupling[..., -1:] += precision @ unknowns.free_motion[phases, :, None]
        return coupling, self.xp.linalg.solve(
            own.mT @ own + (1 + step.damping) * precision, coupling
        )

    def _eliminate(
        self, model: Model, unknowns: Unknowns, targets: Points, step: Step, phases: slice
    ) -> tuple[Array, Array, Array]:
        """Some phases' part of the shared unknowns' normal equations, with the gradient as a last
        column; how their free motion then follows from the shared step; and their misfit."""
        xp = self.xp
        at, scale, misfit = self._weigh(model, unknowns, targets, step, phases)
        products = [at.points[..., i : i + 1] * at.by_corrected for i in range(3)]
        by_pose = xp.concat([*products, at.by_corrected], axis=-1) @ self.generators.T
        by_shifts = [
            targets.plane[phases, ...] * (at.by_points @ self.shift_axes[i, ...].T)
            for i in range(2)
        ]
        by_beta = at.by_motion @ self.modes[phases, ...]
        shared = xp.concat(
            [at.by_shape, by_pose, *by_shifts, by_beta, at.value[..., None]], axis=-1
        )
        shared *= scale
        coupling, follows = self._free_motion_system(
            unknowns, step, phases, at.by_motion * scale, shared
        )
        rows, left, right = (
            xp.reshape(a, (-1, self.size + 1)) for a in (shared, coupling, follows)
        )
        return rows.T @ rows - left.T @ right, follows, misfit

    def _shared_precision(self, shared: Array) -> Array:
        """The priors', in which a shift counts for less the further out it lies."""
        xp = self.xp
        squared = xp.sum(xp.reshape(shared[self.shifts], (2, -1)) ** 2, axis=0)
        trust = (1 + (squared / BAD_BREATH_HOLD_MM**2) ** 4) ** -0.5
        zeros = xp.zeros_like(shared)
        trust = xp.concat([zeros[: self.shifts.start], trust, trust, zeros[self.beta]])
        trends = self.shift_trends * trust[:, None]
        return self.precision + self.repeats * (self.identity * trust / SHIFT_SPREAD_MM**2 + trends @ trends.T)

    def advance(self, unknowns: Unknowns, targets: Points, step: Step) -> Unknowns:
        """One Gauss-Newton step."""
        xp = self.xp
        eliminate = partial(self._eliminate, self.model(unknowns), unknowns, targets, step)
        systems, follows, sums = zip(
            *self.backend.map(eliminate, self.backend.phase_batches(*targets.weight.shape)),
            strict=True,
        )
        system, precision = sum(systems[1:], systems[0]), self._shared_precision(unknowns.shared)
        gradient = system[:-1, -1] + precision @ (unknowns.shared - self.centre)
        change = -xp.linalg.solve(system[:-1, :-1] + (1 + step.damping) * precision, gradient)
        extended = xp.concat([change, xp.ones(1, dtype=change.dtype)])
        free_change = xp.concat([part @ extended for part in follows])
        total = sum(sums[1:], sums[0])
        return Unknowns(
            unknowns.shared + change,
            unknowns.free_motion - free_change,
            xp.sqrt(total[0] / total[1]),
        )

    def settle(self, unknowns: Unknowns, targets: Points, step: Step) -> Unknowns:
        """A step in the free motion alone.

        Shape and motion can stand in for each other, so a joint step may go far along a curved
        valley and end up on its side. This one is short, and nearly linear.
        """
        model = self.model(unknowns)

        def change(phases: slice) -> Array:
            at, scale, _ = self._weigh(model, unknowns, targets, step, phases)
            own, residuals = at.by_motion * scale, at.value[..., None] * scale
            return self._free_motion_system(unknowns, step, phases, own, residuals)[1][..., 0]

        changes = self.backend.map(change, self.backend.phase_batches(*targets.weight.shape))
        return replace(unknowns, free_motion=unknowns.free_motion - self.xp.concat(changes))
