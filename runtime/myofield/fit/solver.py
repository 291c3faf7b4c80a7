"""Gauss-Newton over the codes, the pose and the slice shifts (section 3.4 of Yuan et al.).

Only the free motion belongs to one phase, so each phase's is eliminated by its Schur complement,
and the cost is linear in the phases.
"""

from dataclasses import dataclass, replace

from myofield.arrays import Array
from myofield.fit.residuals import Linearised, Model, Points, linearise
from myofield.fit.schedule import Step
from myofield.fit.unknowns import Problem, Unknowns

NOISE_PER_MISFIT = 0.8
"""Contours that disagree with one another are trusted less than the schedule says."""
MOST_NOISE_MM = 3.0


@dataclass(frozen=True)
class _Iteration:
    """One step's work on a batch of n phases."""

    problem: Problem
    unknowns: Unknowns
    model: Model
    targets: Points
    step: Step

    def _weigh(self, at: Linearised, phases: slice) -> tuple[Array, Array, Array]:
        """The targets' distances and weights (n, P), and the factors (n, P, 1) that make their
        residuals standard normal."""
        xp, targets, step = self.problem.xp, self.targets, self.step
        distance_mm = at.value / at.slope
        active = xp.astype(targets.side[phases, :] * distance_mm <= 0, xp.float32)
        weight = active * targets.weight[phases, :] / (1 + (distance_mm / step.outlier_mm) ** 2)
        noise_mm = xp.minimum(NOISE_PER_MISFIT * self.unknowns.misfit_mm, MOST_NOISE_MM)
        scale = xp.sqrt(weight) / (at.slope * xp.maximum(noise_mm, step.noise_mm))
        return distance_mm, weight, scale[..., None]

    def _free_motion_system(self, phases: slice, own: Array, columns: Array) -> tuple[Array, Array]:
        """The right-hand sides (n, Km, C) of the phases' own normal equations, and the solutions.

        `own` (n, P, Km) are the residuals' derivatives, and the last of `columns` the residuals.
        """
        precision = self.problem.motion_precision(phases)
        coupling = own.mT @ columns
        coupling[..., -1:] += precision @ self.unknowns.free_motion[phases, :, None]
        normal = own.mT @ own + (1 + self.step.damping) * precision
        return coupling, self.problem.xp.linalg.solve(normal, coupling)

    def eliminate(self, phases: slice) -> tuple[Array, Array, Array]:
        """The phases' part of the shared unknowns' normal equations, with the gradient as a last
        column; how their free motion then follows from the shared step; and the weighted sum of
        their squared distances, with the sum of the weights."""
        problem, xp = self.problem, self.problem.xp
        at = linearise(problem.backend, self.model, self.targets, phases, with_shape=True)
        distance_mm, weight, scale = self._weigh(at, phases)
        products = [at.points[..., i : i + 1] * at.by_corrected for i in range(3)]
        by_pose = xp.concat([*products, at.by_corrected], axis=-1) @ problem.generators.T
        by_shifts = [
            self.targets.plane[phases, ...] * (at.by_points @ problem.shift_axes[i, ...].T)
            for i in range(2)
        ]
        by_beta = at.by_motion @ problem.modes[phases, ...]
        shared = xp.concat(
            [at.by_shape, by_pose, *by_shifts, by_beta, at.value[..., None]], axis=-1
        )
        shared *= scale
        coupling, follows = self._free_motion_system(phases, at.by_motion * scale, shared)
        rows, left, right = (
            xp.reshape(a, (-1, problem.size + 1)) for a in (shared, coupling, follows)
        )
        misfit = xp.stack([xp.sum(weight * distance_mm**2), xp.sum(weight)])
        return rows.T @ rows - left.T @ right, follows, misfit

    def motion_change(self, phases: slice) -> Array:
        """(n, Km), with the shared unknowns held."""
        at = linearise(self.problem.backend, self.model, self.targets, phases)
        *_, scale = self._weigh(at, phases)
        own, residuals = at.by_motion * scale, at.value[..., None] * scale
        return -self._free_motion_system(phases, own, residuals)[1][..., 0]


def joint_step(problem: Problem, unknowns: Unknowns, targets: Points, step: Step) -> Unknowns:
    """In every unknown."""
    backend, xp = problem.backend, problem.xp
    iteration = _Iteration(problem, unknowns, problem.model(unknowns), targets, step)
    parts = backend.map(iteration.eliminate, backend.phase_batches(*targets.weight.shape))
    systems, follows, sums = zip(*parts, strict=True)
    system, precision = sum(systems[1:], systems[0]), problem.shared_precision
    gradient = system[:-1, -1] + precision @ (unknowns.shared - problem.centre)
    change = -xp.linalg.solve(system[:-1, :-1] + (1 + step.damping) * precision, gradient)
    extended = xp.concat([change, xp.ones(1, dtype=change.dtype)])
    free_change = -xp.concat([part @ extended for part in follows])
    total = sum(sums[1:], sums[0])
    return Unknowns(
        unknowns.shared + change, unknowns.free_motion + free_change, xp.sqrt(total[0] / total[1])
    )


def motion_step(problem: Problem, unknowns: Unknowns, targets: Points, step: Step) -> Unknowns:
    """In the free motion alone.

    Shape and motion can stand in for each other, so a joint step may go far along a curved valley
    and end up on its side. This one is short and nearly linear, so a fit ends with it.
    """
    backend = problem.backend
    iteration = _Iteration(problem, unknowns, problem.model(unknowns), targets, step)
    changes = backend.map(iteration.motion_change, backend.phase_batches(*targets.weight.shape))
    return replace(unknowns, free_motion=unknowns.free_motion + problem.xp.concat(changes))
