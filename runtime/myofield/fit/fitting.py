"""Run the solver's steps, and bring the result to the host."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.backends.views import Staging
from myofield.bundle.priors import Priors
from myofield.fit.conservation import Conservation
from myofield.fit.facing import face_septum
from myofield.fit.residuals import at_rows
from myofield.fit.rows import Choice, Rows, choose, choose_all, rows_of, uploaded
from myofield.fit.schedule import STEPS, selection
from myofield.fit.solver import (
    NormalEquations,
    gauss_newton_step,
    normal_equations,
)
from myofield.fit.unknowns import POSE_GENERATORS, Problem, State
from myofield.fit.volumes import Gauge
from myofield.observe import Observations, Scene
from myofield.observe.observations import Kind


@dataclass(frozen=True)
class Fit:
    """The solution, as numpy arrays."""

    shape_code: Array
    """(1, Ks)"""
    motion_codes: Array
    """(T, Km), of every phase; zero for those that were not observed."""
    ed_to_patient: Array
    """(4, 3): a point y lies at [y, 1] @ ed_to_patient."""
    shifts_mm: Array
    """(S, 3), for each of the scene's breath-holds."""
    distances_mm: Array
    """From each of the scene's judged points to its surface, signed."""
    biases_mm: Array
    """The part of those distances that the fit puts down to their source's bias."""
    brackets: Observations
    bracket_distances_mm: Array
    """The base's brackets, and how far the middle of each lies above the fitted base."""
    volumes_ml: Array
    """(4,), rough, as in `Volumes`."""
    covariance_ml2: Array
    """(4, 4), of those volumes, if the base were known to be where the fit put it."""


class Iterate(NamedTuple):
    """Where a step ends, on the backend."""

    unknowns: Array
    swelling: Array
    system: NormalEquations
    """The equations that the step solved."""


def measured_of(scene: Scene) -> Observations:
    """What a fit's distances are taken of: the judged points, and then the base's brackets."""
    seen = scene.observations
    return Observations.joined([scene.judged, seen.where(seen.kind == Kind.BRACKET.value)])


class Fitting:
    """One fit's arrays on a backend, and the work on them. `stiffness` narrows the priors."""

    def __init__(
        self, backend: Backend, priors: Priors, scene: Scene, stiffness: float = 1
    ) -> None:
        def choice(*chosen: Array) -> Choice:
            return Choice(*map(backend.to_device, choose(backend, seen.phase, *chosen)))

        seen, measured = scene.observations, measured_of(scene)
        self.problem = Problem(backend, priors, scene, stiffness)
        self._seen, self._measured = uploaded(backend, seen), uploaded(backend, measured)
        self._every_measured = Choice(*map(backend.to_device, choose_all(backend, measured.phase)))
        phases, chosen, gain = selection(scene, coarse=True)
        self._choices = {
            True: choice(phases, chosen, gain),
            False: choice(*selection(scene, coarse=False)),
        }
        self._at_ed = None
        if not scene.septum_known:
            on_planes = seen.kind.take(chosen) != Kind.SURFACE.value
            self._at_ed = choice(phases[:1], chosen[on_planes], gain[on_planes])
        self._gauge = Gauge(self.problem, scene)
        self._conservation = Conservation(backend, scene)

    @cached_property
    def rows(self) -> dict[bool, Rows]:
        """The observations of the coarse steps, and of the others."""
        return {key: rows_of(self.problem, self._seen, one) for key, one in self._choices.items()}

    @cached_property
    def turn(self) -> Array:
        """(3, 3), about the axis: from the first guess of ED-space to one that faces the septum."""
        if self._at_ed is None:
            return self.problem.backend.to_device(np.eye(3))
        return face_septum(self.problem, rows_of(self.problem, self._seen, self._at_ed))

    def steps(self) -> Iterator[Iterate]:
        """Take the steps of the schedule, and yield where each one ends."""
        problem, unknowns = self.problem, self.problem.start
        swelling = misfit_mm = problem.backend.to_device(np.zeros(()))
        for step in STEPS:
            if step.conserves and self._conservation.applies:
                volumes = self._gauge(problem.state(unknowns, self.turn), derivatives=False)
                swelling = self._conservation(swelling, volumes)
            state = problem.state(unknowns, self.turn, swelling)
            system = normal_equations(problem, state, self.rows[step.coarse], step, misfit_mm)
            unknowns, misfit_mm = (
                gauss_newton_step(problem, unknowns, system, step),
                system.misfit_mm,
            )
            yield Iterate(unknowns, swelling, system)

    def distances(self, state: State) -> Array:
        """(2, n, P): each measured point's signed distance, and its bias, in mm."""
        backend, xp = self.problem.backend, self.problem.xp
        rows = rows_of(self.problem, self._measured, self._every_measured)

        def measure(batch: slice) -> Array:
            some = rows.part(batch)
            at = at_rows(self.problem, state, some, with_shape=False)
            return xp.stack([at.value / at.slope, some.bias_mm @ state.biases])

        return xp.concat(backend.map(measure, backend.phase_batches(*rows.weight.shape)), axis=1)

    def solution(self) -> list[Array]:
        """The unknowns, the turn, the motion codes, the distances, the volumes and their spread."""
        problem, (*_, (unknowns, swelling, system)) = self.problem, self.steps()
        state = problem.state(unknowns, self.turn, swelling)
        volumes_ml, derivatives = self._gauge(state)
        posterior = system.matrix + problem.honest_precision
        covariance = derivatives @ problem.backend.solve_positive(posterior, derivatives.T)
        distances_mm = self.distances(state)
        return [unknowns, self.turn, state.motion_codes, distances_mm, volumes_ml, covariance]


def _whole_fit(_: Backend, fitting: Fitting) -> list[Array]:
    return fitting.solution()


def in_order(measured: Observations, distances_mm: Array) -> Array:
    """`Fitting.distances`, on the host, as (2, N): the judged points', and then the brackets'."""
    counts, found = np.bincount(measured.phase), np.empty((2, len(measured.phase)), np.float32)
    real = np.arange(distances_mm.shape[2]) < counts[counts > 0, None]
    order = np.argsort(measured.phase.astype(np.int16), kind="stable")
    for row, values in zip(found, distances_mm, strict=True):
        row[order] = values[: len(real)][real]
    return found


def fit(backend: Backend, priors: Priors, scene: Scene, *, stiffness: float = 1) -> Fit:
    """Minimise the objective of `solver` for this scene."""
    fitting = Fitting(Staging(backend), priors, scene, stiffness)
    solved, turn, codes, distances_mm, volumes_ml, covariance_ml2 = backend.replayed(
        _whole_fit, fitting
    )
    problem, pose, holds = fitting.problem, scene.pose, scene.holds
    measured, judged = measured_of(scene), len(scene.judged.phase)
    distances_mm = in_order(measured, distances_mm)
    correction = np.tensordot(solved[problem.pose], POSE_GENERATORS, 1)
    undo = np.linalg.inv(turn @ (np.eye(3) + correction[:3]))
    origin_mm = pose.ed_to_patient(-correction[3] @ undo)
    shifts_mm = solved[problem.shifts].reshape(2, -1, 1)[:, : len(holds.ids)]
    return Fit(
        shape_code=solved[None, problem.shape],
        motion_codes=codes[: len(scene.timing.tau)] * scene.timing.observed[:, None],
        ed_to_patient=np.vstack([undo @ (pose.axes * pose.unit_mm[:, None]), origin_mm]),
        shifts_mm=(shifts_mm * holds.axes).sum(axis=0),
        distances_mm=distances_mm[0, :judged],
        biases_mm=distances_mm[1, :judged],
        brackets=measured.take(np.arange(judged, len(measured.phase))),
        bracket_distances_mm=distances_mm[0, judged:],
        volumes_ml=volumes_ml.astype(float),
        covariance_ml2=covariance_ml2.astype(float),
    )
