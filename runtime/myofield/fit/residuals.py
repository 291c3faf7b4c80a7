"""Distances from points to the model's surfaces, and their derivatives, on the backend."""

from dataclasses import dataclass

from myofield.arrays import Array, lengths
from myofield.fit.rows import Rows
from myofield.fit.unknowns import Problem, State

LEAST_SLOPE = 0.3
"""Of a field, against a true distance's. A flat spot must not make a point seem far away."""


@dataclass(frozen=True)
class Linearised:
    """A field's value (n, P) at the points of n phases, and its derivatives (n, P, ...)."""

    turned: Array
    """The points, shifted and turned, before the pose correction."""
    value: Array
    slope: Array
    """Per mm, so that value / slope is a distance in the patient."""
    by_corrected: Array
    by_points: Array
    """By the points in the first guess of ED-space."""
    by_motion: Array
    by_shape: Array | None = None


def in_ed_space(state: State, points: Array) -> tuple[Array, Array]:
    """Points (..., 3) of the first guess, once turned, and once the pose is corrected too."""
    turned = points @ state.turn
    return turned, turned + turned @ state.correction[:3, :] + state.correction[3, :]


def linearise(
    problem: Problem, state: State, phases: Array, points: Array, field: Array, *, with_shape: bool
) -> Linearised:
    """Evaluate the one-hot `field` (n, P, 3) at points (n, P, 3) of `phases` (n,)."""
    xp = problem.xp
    turned, corrected = in_ed_space(state, points)
    value, by_corrected, *by_codes = problem.backend.run(
        "fit_gradient" if with_shape else "motion_gradient",
        points=corrected,
        field=field,
        shape_code=state.shape_code,
        motion_codes=xp.take(state.motion_codes, phases, axis=0),
        tau=xp.take(problem.tau, phases),
    )
    by_points = (by_corrected + by_corrected @ state.correction[:3, :].T) @ state.turn.mT
    slope = xp.maximum(lengths(by_points / problem.unit_mm), LEAST_SLOPE / xp.max(problem.unit_mm))
    return Linearised(turned, value, slope, by_corrected, by_points, *by_codes)


def at_rows(problem: Problem, state: State, rows: Rows, *, with_shape: bool = True) -> Linearised:
    """`linearise` at observations, each moved by its breath-hold's shift."""
    points = rows.points + rows.hold @ state.shifts
    return linearise(problem, state, rows.phases, points, rows.field, with_shape=with_shape)


def by_shape_and_pose(problem: Problem, at: Linearised) -> list[Array]:
    """The value's derivatives by the shape code (n, P, Ks), and by the pose (n, P, 7)."""
    products = [at.turned[..., i : i + 1] * at.by_corrected for i in range(3)]
    by_pose = problem.xp.concat([*products, at.by_corrected], axis=-1) @ problem.generators.T
    return [at.by_shape, by_pose]


def by_shared(problem: Problem, at: Linearised, rows: Rows) -> list[Array]:
    """The value's derivatives (n, P, ...) by each block of the shared unknowns, in their order."""
    by_shifts = [rows.hold * (at.by_points @ problem.shift_axes[i, ...].T) for i in range(2)]
    return [*by_shape_and_pose(problem, at), *by_shifts, -rows.bias_mm * at.slope[..., None]]
