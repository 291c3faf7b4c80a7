"""Fit the dome's codes with the left ventricle's solver."""

from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.backends.views import Staging
from myofield.bundle.priors import Priors
from myofield.fit.residuals import at_rows
from myofield.fit.rows import Choice, choose, rows_of, uploaded
from myofield.fit.schedule import Step, selection
from myofield.fit.solver import gauss_newton_step, normal_equations
from myofield.fit.unknowns import POSE_SPREAD, Problem
from myofield.observe import Observations, Scene
from myofield.observe.shifts import no_breath_holds
from myofield.register.timing import Timing
from myofield.right.observing import Seen
from myofield.right.unrolling import dome_pose

STEPS = (Step(True, 5, 20.0, 0), Step(False, 1, 5.0, 0), Step(False, 1, 4.0, 0))
"""Fewer than the left's, since the dome's field is linear in its codes."""
HELD_POSE = 1e-4 * POSE_SPREAD
"""The floor is the left ventricle's wall, and must stay where it is."""
JUDGED_POINTS = 60
"""Of each phase."""


class RightFit(NamedTuple):
    shape_code: Array
    """(1, Ks)"""
    motion_codes: Array
    """(T, Km). Those of phases without contours mean nothing."""
    distance_mm: float
    """The mean, from the contours to the dome."""


def _solution(
    backend: Backend, problem: Problem, seen: Observations, choices: tuple[Choice, ...]
) -> list[Array]:
    """The shape code, the motion codes, and the mean distance of the judged points.

    The `choices` are those of the fine steps, of the coarse one, and of the points to judge by.
    """
    *rows, judged = (rows_of(problem, seen, choice) for choice in choices)
    unknowns, turn, misfit_mm = problem.start, *map(backend.to_device, (np.eye(3), np.zeros(())))
    for step in STEPS:
        state = problem.state(unknowns, turn)
        system = normal_equations(problem, state, rows[step.coarse], step, misfit_mm)
        unknowns, misfit_mm = gauss_newton_step(problem, unknowns, system, step), system.misfit_mm
    state, xp = problem.state(unknowns, turn), backend.xp
    at, real = at_rows(problem, state, judged), xp.sign(judged.weight)
    distance_mm = xp.sum(real * xp.abs(at.value / at.slope)) / xp.sum(real)
    return [state.shape_code, state.motion_codes, distance_mm]


def fit_right(backend: Backend, priors: Priors, seen: Seen, timing: Timing) -> RightFit:
    """Minimise the objective of `fit.solver`. `backend` runs the right ventricle's networks."""
    phases, contours, host = np.flatnonzero(timing.observed), seen.contours, Staging(backend)
    scene = Scene(
        seen.observations, contours, no_breath_holds(), timing, dome_pose(seen.unit_mm), True
    )
    problem = Problem(host, priors, scene, 1, HELD_POSE)
    stride = len(contours.rank) // (JUDGED_POINTS * len(phases)) + 1
    judged = np.flatnonzero(contours.rank % stride == 0)
    chosen = [selection(scene, coarse=coarse) for coarse in (False, True)]
    chosen.append((phases, judged, np.ones(len(judged))))
    choices = tuple(choose(host, seen.observations.phase, *some) for some in chosen)
    shape_code, codes, distance_mm = backend.replayed(
        _solution, problem, uploaded(host, seen.observations), choices
    )
    return RightFit(shape_code, codes[: len(timing.tau)], float(distance_mm))
