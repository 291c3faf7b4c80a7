"""Run the solver's steps, and bring the result to the host."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.bundle.priors import Priors
from myofield.fit.conservation import Conservation
from myofield.fit.facing import face_septum
from myofield.fit.residuals import at_rows
from myofield.fit.rows import Rows, pack, padded
from myofield.fit.schedule import STEPS, selection
from myofield.fit.solver import (
    NormalEquations,
    gauss_newton_step,
    normal_equations,
    schur_solve,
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


class Fitting:
    """One fit, from its observations to its result. `stiffness` narrows the priors."""

    def __init__(
        self, backend: Backend, priors: Priors, scene: Scene, stiffness: float = 1
    ) -> None:
        self._backend, self._scene = backend, scene
        self.problem = Problem(backend, priors, scene, stiffness)
        self.rows = {
            coarse: pack(backend, scene, scene.observations, *selection(scene, coarse=coarse))
            for coarse in (True, False)
        }
        self.turn = backend.to_device(np.eye(3))
        if not scene.septum_known:
            phases, gain = selection(scene, coarse=True)
            gain = gain * (scene.observations.kind != Kind.SURFACE)
            at_ed = pack(backend, scene, scene.observations, phases[:1], gain)
            self.turn = face_septum(self.problem, at_ed)
        self._gauge = Gauge(self.problem, scene)
        self._conservation = Conservation(scene)

    def steps(self) -> Iterator[Iterate]:
        """Take the steps of the schedule, and yield where each one ends."""
        problem, unknowns = self.problem, self.problem.start
        swelling = misfit_mm = self._backend.to_device(np.zeros(()))
        for step in STEPS:
            if step.conserves and self._conservation.applies:
                volumes = self._gauge(problem.state(unknowns, self.turn))
                swelling = self._conservation(swelling, volumes)
            state = problem.state(unknowns, self.turn, swelling)
            system = normal_equations(problem, state, self.rows[step.coarse], step, misfit_mm)
            unknowns, misfit_mm = (
                gauss_newton_step(problem, unknowns, system, step),
                system.misfit_mm,
            )
            yield Iterate(unknowns, swelling, system)

    def distances(self, state: State, observations: Observations) -> Array:
        """(2, N) on the backend: each observation's signed distance, and its bias, in mm."""
        backend, xp, phases = self._backend, self._backend.xp, np.unique(observations.phase)
        rows = pack(backend, self._scene, observations, phases, np.ones(len(observations.phase)))

        def measure(own: Rows) -> Array:
            at = at_rows(self.problem, state, own, with_shape=False)
            return xp.stack([at.value / at.slope, own.bias_mm @ state.biases])

        batches = [rows.part(batch) for batch in backend.phase_batches(*rows.weight.shape)]
        table = xp.reshape(xp.concat(backend.map(measure, batches), axis=1), (2, -1))
        index, real = padded(observations.phase, phases)
        slots = np.flatnonzero(real)[np.argsort(index[real])]
        return xp.take(table, backend.to_device(slots), axis=1)

    def result(self, unknowns: Array, swelling: Array, system: NormalEquations) -> Fit:
        """Measure the solution, and download it in one piece."""
        problem, xp, scene = self.problem, self._backend.xp, self._scene
        state, seen = problem.state(unknowns, self.turn, swelling), scene.observations
        brackets = seen.take(np.flatnonzero(seen.kind == Kind.BRACKET))
        volumes = self._gauge(state)
        spread = schur_solve(
            problem, system.matrix + problem.honest_precision, volumes.derivatives.T
        )
        parts = [
            unknowns,
            self.turn,
            state.motion_codes,
            self.distances(state, Observations.joined([scene.judged, brackets])),
            volumes.ml,
            volumes.derivatives @ spread,
        ]
        flat = self._backend.to_host(xp.concat([xp.reshape(part, (-1,)) for part in parts]))
        pieces = np.split(flat, np.cumsum([np.prod(part.shape) for part in parts[:-1]]))
        solved, turn, codes, distances_mm, volumes_ml, covariance_ml2 = (
            piece.reshape(part.shape) for piece, part in zip(pieces, parts, strict=True)
        )

        pose, judged = scene.pose, len(scene.judged.phase)
        correction = np.tensordot(solved[problem.pose], POSE_GENERATORS, 1)
        undo = np.linalg.inv(turn @ (np.eye(3) + correction[:3]))
        origin_mm = pose.ed_to_patient(-correction[3] @ undo)
        return Fit(
            shape_code=solved[None, problem.shape],
            motion_codes=codes * scene.timing.observed[:, None],
            ed_to_patient=np.vstack([undo @ (pose.axes * pose.unit_mm[:, None]), origin_mm]),
            shifts_mm=(solved[problem.shifts].reshape(2, -1, 1) * scene.holds.axes).sum(axis=0),
            distances_mm=distances_mm[0, :judged],
            biases_mm=distances_mm[1, :judged],
            brackets=brackets,
            bracket_distances_mm=distances_mm[0, judged:],
            volumes_ml=volumes_ml.astype(float),
            covariance_ml2=covariance_ml2.astype(float),
        )


def fit(backend: Backend, priors: Priors, scene: Scene, *, stiffness: float = 1) -> Fit:
    """Minimise the objective of `solver` for this scene."""
    fitting = Fitting(backend, priors, scene, stiffness)
    *_, last = fitting.steps()
    return fitting.result(*last)
