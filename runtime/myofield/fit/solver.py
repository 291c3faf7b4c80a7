"""Gauss-Newton on one objective over the whole beat (after section 3.4 of Yuan et al.).

The unknowns x are the shape code, the pose, the breath-holds' shifts, the sources' biases and the
motion of all phases. With d(x) an observation's signed distance from its surface, less its bias,
the fit minimises

      sum  rho(d / noise)                           where the surface should pass through the point
    + sum  rho((d - clip(d, least, most)) / noise)  where it is only bounded
    + (x - mean)' precision (x - mean)              the priors, smoothness in time among them
    + (log(wall at ES / wall at ED) / spread)²      muscle keeps its volume

in which rho is Cauchy's loss: the square near zero, and nearly flat for an outlier. The last term
moves only the epicardium's bias, in `conservation`, by turns with the steps that are taken here.
"""

from dataclasses import dataclass
from typing import NamedTuple

from myofield.arrays import Array, taken
from myofield.fit.residuals import Linearised, at_rows, by_shared
from myofield.fit.rows import Rows
from myofield.fit.schedule import Step
from myofield.fit.unknowns import Problem, State

NOISE_PER_MISFIT = 2.0
"""Per mm. Contours that disagree with one another are trusted less than their noise says."""
MOST_INFLATION = 7.5
"""That a misfit can cause. Beyond it, a poor start would leave the priors to decide alone."""


class NormalEquations(NamedTuple):
    """Of N unknowns, without the priors."""

    matrix: Array
    """(N, N)"""
    gradient: Array
    """(N,)"""
    misfit_mm: Array
    """The root mean square distance of the contours."""


def weigh(
    problem: Problem, rows: Rows, distance_mm: Array, outlier_mm: float
) -> tuple[Array, Array]:
    """The weights (n, P) and residuals (n, P) of the squares that stand for the first two sums."""
    xp = problem.xp
    excess_mm = distance_mm - xp.minimum(xp.maximum(distance_mm, rows.least_mm), rows.most_mm)
    through = rows.weight / (1 + (distance_mm / (outlier_mm + 2 * rows.reach_mm)) ** 2)
    bounded = xp.abs(xp.sign(excess_mm)) * rows.bound_weight / (1 + (excess_mm / outlier_mm) ** 2)
    weight = through + bounded
    return weight, (through * distance_mm + bounded * excess_mm) / (weight + 1e-12)


@dataclass(frozen=True)
class _Assembly:
    """One step's work on a batch of n phases."""

    problem: Problem
    state: State
    step: Step
    inflation: Array

    def products(self, rows: Rows) -> tuple[Array, Array, Array, Array]:
        """Multiply the weighted derivatives, with the residuals as a last shared column.

        Returns shared by shared, and the motion's unknowns by shared, both summed over the phases;
        each phase's motion by motion; and the two sums that give the misfit.
        """
        problem, xp = self.problem, self.problem.xp
        at: Linearised = at_rows(problem, self.state, rows)
        distance_mm = at.value / at.slope - rows.bias_mm @ self.state.biases
        weight, residual_mm = weigh(problem, rows, distance_mm, self.step.outlier_mm)
        scale = (xp.sqrt(weight) / (self.inflation * at.slope))[..., None]
        residuals = (residual_mm * at.slope)[..., None]
        shared = xp.concat([*by_shared(problem, at, rows), residuals], axis=-1)
        shared *= scale
        motion = (at.by_motion * scale) @ problem.modes
        flat = xp.reshape(shared, (-1, problem.shared + 1))
        on_contour = weight * xp.astype(rows.bound_weight == 0, xp.float32)
        sums = xp.stack([xp.sum(on_contour * distance_mm**2), xp.sum(on_contour)])
        # A phase's code is the amounts times their curves, so its products spread over those.
        curves = xp.take(problem.curves, rows.phases, axis=0)
        mixed = curves.T @ xp.reshape(motion.mT @ shared, (curves.shape[0], -1))
        mixed = xp.take(xp.reshape(mixed, (-1, problem.shared + 1)), problem.motion_index, axis=0)
        return flat.T @ flat, mixed, motion.mT @ motion, sums


def normal_equations(
    problem: Problem, state: State, rows: Rows, step: Step, misfit_mm: Array
) -> NormalEquations:
    """Linearise the observations. `misfit_mm` is that of the step before."""
    backend, xp = problem.backend, problem.xp
    inflation = xp.maximum(xp.minimum(NOISE_PER_MISFIT * misfit_mm, MOST_INFLATION), step.inflation)
    batches = rows.batches(backend)
    parts = backend.map(_Assembly(problem, state, step, inflation).products, batches)
    shared, mixed, motion, sums = zip(*parts, strict=True)
    shared, mixed, total = (sum(terms[1:], terms[0]) for terms in (shared, mixed, sums))

    phases = xp.concat([batch.phases for batch in batches])
    curves, count = xp.take(problem.curves, phases, axis=0), phases.shape[0]
    pairs = xp.reshape(curves[:, :, None] * curves[:, None, :], (count, -1))
    pairs = xp.take(pairs, problem.curve_pairs, axis=1)
    motion = taken(pairs.T @ xp.reshape(xp.concat(motion), (count, -1)), problem.pair_index)
    upper = xp.concat([shared[:-1, :-1], mixed[:, :-1].T], axis=1)
    return NormalEquations(
        xp.concat([upper, xp.concat([mixed[:, :-1], motion], axis=1)]),
        xp.concat([shared[:-1, -1], mixed[:, -1]]),
        xp.sqrt(total[0] / total[1]),
    )


def gauss_newton_step(
    problem: Problem, unknowns: Array, system: NormalEquations, step: Step
) -> Array:
    """Take one damped step in every unknown, and return their new values."""
    gradient = system.gradient + problem.precision @ (unknowns - problem.centre)
    matrix = system.matrix + (1 + step.damping) * problem.precision
    return unknowns - problem.backend.solve_positive(matrix, gradient[:, None])[:, 0]
