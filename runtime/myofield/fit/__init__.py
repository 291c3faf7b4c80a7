"""Fit the networks' codes to the contours."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.contours import Contours
from myofield.cycle import cyclic_weights
from myofield.errors import FitError
from myofield.fit.residuals import POSE_GENERATORS, Points, linearise, pack
from myofield.fit.schedule import JOINT_STEPS, MOTION_STEPS, key_phases
from myofield.fit.shifts import shift_prior
from myofield.fit.solver import joint_step, motion_step
from myofield.fit.targets import Targets, build_targets, sample_contours
from myofield.fit.unknowns import Problem, Unknowns
from myofield.priors import Priors
from myofield.register import Registration

JUDGED_POINTS = 200
MOST_MEDIAN_MM = 1.5
MOST_WORST_FIFTH_MM = 3.0
"""In any one phase. Expert contours leave about a fifth of these."""


@dataclass(frozen=True)
class Fit:
    """On the host."""

    shape_code: Array
    """(1, Ks)"""
    beta: Array
    free_motion: Array
    """(T, Km), what each observed phase adds to Eq. 9."""
    tau: Array
    """(T,), of the observed phases."""
    ed_to_patient: Array
    """(4, 3): a point y lies at [y, 1] @ ed_to_patient."""
    shifts_mm: Array
    """(S, 3), for each plane of the contours."""
    contour_distance_mm: float

    def motion_codes(self, priors: Priors, tau: Array) -> Array:
        """Codes (N, Km) at any phases, by Eq. 9. Observed phases keep their fit."""
        mean, modes = priors.motion_at(tau)
        return mean + modes @ self.beta + cyclic_weights(tau, self.tau) @ self.free_motion


class Fitting:
    """One fit, from its targets to its result. `stiffness` narrows the priors."""

    def __init__(
        self,
        backend: Backend,
        priors: Priors,
        contours: Contours,
        registration: Registration,
        stiffness: float = 1,
    ) -> None:
        pose, timing, stack = registration.pose, registration.timing, registration.stack
        self._backend, self._contours, self._registration = backend, contours, registration
        self._targets = build_targets(contours, registration)
        self._keys = key_phases(timing, self._targets)
        self._observed = np.flatnonzero(timing.observed)
        shifts = shift_prior(contours, stack, np.unique(self._targets.planes))
        self._movable = shifts.planes
        self._axes = contours.axes[self._movable].transpose(1, 0, 2)
        self.problem = Problem(
            backend,
            priors,
            timing.tau[self._keys],
            shift_axes=self._axes @ (pose.axes.T / pose.unit_mm),
            shifts=shifts,
            unit_mm=pose.unit_mm,
            stiffness=stiffness,
        )
        shifts_mm = stack.shifts[self._movable]
        self.start = self.problem.start(np.stack([shifts_mm.real, shifts_mm.imag]))

    def _pack(self, targets: Targets, weight: Array, phases: Array) -> Points:
        return pack(self._backend, targets, weight, self._registration.pose, phases, self._movable)

    def points(self, phases: Array, *, coarse: bool) -> Points:
        targets = self._targets
        return self._pack(targets, targets.coarse_weight if coarse else targets.weight, phases)

    def steps(self) -> Iterator[Unknowns]:
        """Every unknown on the key phases, then the motion of each observed phase."""
        unknowns = self.start
        points = {coarse: self.points(self._keys, coarse=coarse) for coarse in (True, False)}
        for step in JOINT_STEPS:
            yield (unknowns := joint_step(self.problem, unknowns, points[step.coarse], step))
        unknowns = self.problem.move_to(self._registration.timing.tau[self._observed], unknowns)
        points = {coarse: self.points(self._observed, coarse=coarse) for coarse in (True, False)}
        for step in MOTION_STEPS if len(self._observed) > len(self._keys) else MOTION_STEPS[-1:]:
            yield (unknowns := motion_step(self.problem, unknowns, points[step.coarse], step))

    def contour_distances(self, unknowns: Unknowns) -> list[Array]:
        """For each observed phase, from a sample of its contours to their surfaces, in mm."""
        backend, model = self._backend, self.problem.model(unknowns)
        targets = sample_contours(self._contours, self._registration, JUDGED_POINTS)
        sample = self._pack(targets, targets.weight, self._observed)

        def distances(phases: slice) -> Array:
            at = linearise(backend, model, sample, phases)
            return backend.xp.abs(at.value / at.slope)

        parts = backend.map(distances, backend.phase_batches(*sample.weight.shape))
        sizes = np.bincount(targets.phase)[self._observed]
        found = backend.to_host(backend.xp.concat(parts))
        return [row[:size] for row, size in zip(found, sizes, strict=True)]

    def result(self, unknowns: Unknowns) -> Fit:
        """Raises `FitError` unless the fit explains every phase."""
        distances = self.contour_distances(unknowns)
        for phase, own in zip(self._observed, distances, strict=True):
            median, worst = np.quantile(own, [0.5, 0.8])
            if not (median <= MOST_MEDIAN_MM and worst <= MOST_WORST_FIFTH_MM):
                raise FitError(
                    f"no left ventricle fits the contours of phase {phase}: half of them lie over "
                    f"{median:.1f} mm from the best fit, and a fifth over {worst:.1f} mm"
                )
        to_host, problem, pose = self._backend.to_host, self.problem, self._registration.pose
        shared = to_host(unknowns.shared)
        correction = np.tensordot(shared[problem.pose], POSE_GENERATORS, 1)
        undo = np.linalg.inv(np.eye(3) + correction[:3])
        origin_mm = pose.ed_to_patient(-correction[3] @ undo)
        shifts_mm = np.zeros((len(self._contours.normals), 3))
        shifts_mm[self._movable] = (shared[problem.shifts].reshape(2, -1, 1) * self._axes).sum(0)
        return Fit(
            shape_code=shared[None, problem.shape],
            beta=shared[problem.beta],
            free_motion=to_host(unknowns.free_motion),
            tau=self._registration.timing.tau[self._observed],
            ed_to_patient=np.vstack([undo @ (pose.axes * pose.unit_mm[:, None]), origin_mm]),
            shifts_mm=shifts_mm,
            contour_distance_mm=float(np.concatenate(distances).mean()),
        )


def fit(
    backend: Backend,
    priors: Priors,
    contours: Contours,
    registration: Registration,
    *,
    stiffness: float = 1,
) -> Fit:
    fitting = Fitting(backend, priors, contours, registration, stiffness)
    *_, last = fitting.steps()
    return fitting.result(last)
