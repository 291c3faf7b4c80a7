"""Fit the networks' codes to the contours."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.bundle.priors import Priors
from myofield.contours import Contours
from myofield.contours.groups import group_mean
from myofield.errors import FitError
from myofield.fit.residuals import POSE_GENERATORS, Points, linearise, pack
from myofield.fit.schedule import JOINT_STEPS, MOTION_STEPS, key_phases
from myofield.fit.shifts import shift_prior
from myofield.fit.solver import joint_step, motion_step
from myofield.fit.targets import Targets, build_targets, sample_contours
from myofield.fit.unknowns import Problem, Unknowns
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
    motion_codes: Array
    """(T, Km), of every phase; zero for those that were not observed."""
    ed_to_patient: Array
    """(4, 3): a point y lies at [y, 1] @ ed_to_patient."""
    shifts_mm: Array
    """(S, 3), for each plane of the contours."""
    contour_distance_mm: float
    plane_distances_mm: Array
    """(S,), the same for each plane; 0 for one with no contours."""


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
        self._judged = sample_contours(contours, registration, JUDGED_POINTS)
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
        targets = self._judged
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
        fitted_codes = to_host(problem.model(unknowns).motion_codes)
        codes = np.zeros((len(self._registration.timing.tau), fitted_codes.shape[1]), np.float32)
        codes[self._observed] = fitted_codes
        judged_mm = np.concatenate(distances)
        by_plane = group_mean(judged_mm, self._judged.planes[:, 0], len(shifts_mm))
        return Fit(
            shape_code=shared[None, problem.shape],
            motion_codes=codes,
            ed_to_patient=np.vstack([undo @ (pose.axes * pose.unit_mm[:, None]), origin_mm]),
            shifts_mm=shifts_mm,
            contour_distance_mm=float(judged_mm.mean()),
            plane_distances_mm=by_plane,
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
