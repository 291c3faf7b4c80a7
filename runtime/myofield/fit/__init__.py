"""Fit the networks' codes to the contours."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.contours import Contours
from myofield.errors import FitError
from myofield.fit.residuals import Model, Points, linearise, pack
from myofield.fit.solver import SCHEDULE, Solver
from myofield.fit.targets import build_targets, sample_contours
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
        weights = [np.interp(tau, self.tau, unit, period=1) for unit in np.eye(len(self.tau))]
        return mean + modes @ self.beta + np.transpose(weights) @ self.free_motion


def _judge(backend: Backend, model: Model, sample: Points) -> float:
    """The mean distance from the contours to the surfaces, if the fit explains every phase."""

    def distances(phases: slice) -> Array:
        at = linearise(backend, model, sample, phases)
        return backend.xp.abs(at.value / at.slope)

    parts = backend.map(distances, backend.phase_batches(*sample.weight.shape))
    found, real = backend.to_host(backend.xp.concat(parts)), backend.to_host(sample.weight) > 0
    for phase in np.flatnonzero(real.any(axis=1)):
        median, worst = np.quantile(found[phase, real[phase]], [0.5, 0.8])
        if not (median <= MOST_MEDIAN_MM and worst <= MOST_WORST_FIFTH_MM):
            raise FitError(
                f"no left ventricle fits the contours of phase {phase}: half of them lie over "
                f"{median:.1f} mm from the best fit, and a fifth over {worst:.1f} mm"
            )
    return float(found[real].mean())


def _shift_trends(contours: Contours, registration: Registration, movable: Array) -> Array:
    """(S, K): an offset and a shear of the whole stack, unless a long axis shows them."""
    if contours.tracing.volume_slices or not contours.short_axis[movable].all():
        return np.zeros((len(movable), 1))
    return np.linalg.qr(np.vander(registration.stack.height_mm[movable], 2))[0]


def fit(
    backend: Backend,
    priors: Priors,
    contours: Contours,
    registration: Registration,
    *,
    stiffness: float = 1,
) -> Fit:
    """`stiffness` narrows the priors: the motion's by that factor, and the shape's by its root."""
    pose, timing, stack = registration.pose, registration.timing, registration.stack
    targets = build_targets(contours, registration)
    # A 3D volume was acquired at once, so its slices cannot have moved.
    movable = np.unique(targets.planes) if not contours.tracing.volume_slices else np.array([-1])
    axes = contours.axes[movable].transpose(1, 0, 2)
    solver = Solver(
        backend,
        priors,
        timing.tau,
        axes @ (pose.axes.T / pose.unit_mm),
        _shift_trends(contours, registration, movable),
        pose.unit_mm,
        observed=int(timing.observed.sum()),
        stiffness=stiffness,
    )

    phases = len(timing.tau)
    coarse = pack(backend, targets, targets.coarse_weight, pose, phases, movable)
    fine = pack(backend, targets, targets.weight, pose, phases, movable)
    sample = sample_contours(contours, registration, JUDGED_POINTS)
    judged = pack(backend, sample, sample.weight, pose, phases, movable)
    unknowns = solver.start(np.stack([stack.shifts.real, stack.shifts.imag])[:, movable])
    for step in SCHEDULE:
        take = solver.advance if step.joint else solver.settle
        unknowns = take(unknowns, coarse if step.coarse else fine, step)
    model = solver.model(unknowns)
    distance_mm = _judge(backend, model, judged)

    shared, correction = backend.to_host(unknowns.shared), backend.to_host(model.correction)
    undo = np.linalg.inv(np.eye(3) + correction[:3])
    origin_mm = pose.ed_to_patient(-correction[3] @ undo)
    shifts_mm = np.zeros((len(contours.normals), 3))
    shifts_mm[movable] = (shared[solver.shifts].reshape(2, -1, 1) * axes).sum(axis=0)
    return Fit(
        shape_code=shared[None, solver.shape],
        beta=shared[solver.beta],
        free_motion=backend.to_host(unknowns.free_motion)[timing.observed],
        tau=timing.tau[timing.observed],
        ed_to_patient=np.vstack([undo @ (pose.axes * pose.unit_mm[:, None]), origin_mm]),
        shifts_mm=shifts_mm,
        contour_distance_mm=distance_mm,
    )
