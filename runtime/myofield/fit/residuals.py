"""Distances from target points to the model's surfaces, and their derivatives, on the backend."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array, lengths
from myofield.backends.interface import Backend
from myofield.fit.targets import Targets
from myofield.geometry.ed_space import Pose

POSE_GENERATORS = np.zeros((7, 4, 3))
"""A pose correction p takes an ED-space point y to y + [y, 1] @ (p . POSE_GENERATORS)."""
POSE_GENERATORS[[0, 1, 2], 3, [0, 1, 2]] = 1  # translation
POSE_GENERATORS[[3, 3, 4], [0, 1, 2], [0, 1, 2]] = 1  # width and length
POSE_GENERATORS[[5, 6], 2, [0, 1]], POSE_GENERATORS[[5, 6], [0, 1], 2] = 1, -1  # tilt

LEAST_SLOPE = 0.3
"""Of a field, against a true distance's. A flat spot must not make a point seem far away."""


@dataclass(frozen=True)
class Points:
    """Targets on the backend, padded to P for each of T phases. Padding has no weight."""

    points: Array
    """(T, P, 3) in the first guess of ED-space."""
    field: Array
    """(T, P, 3), one-hot."""
    plane: Array
    """(T, P, S), the share that a point takes of each plane's shift."""
    weight: Array
    side: Array


def pack(
    backend: Backend, targets: Targets, weight: Array, pose: Pose, phases: Array, movable: Array
) -> Points:
    """The targets of `phases` (T,) that have any `weight`. The planes `movable` (S,) can shift."""
    order = np.flatnonzero(weight > 0)
    order = order[np.argsort(targets.phase[order], kind="stable")]
    starts, stops = np.searchsorted(targets.phase[order], [phases, phases + 1])
    index = starts[:, None] + np.arange((stops - starts).max())
    real, index = index < stops[:, None], order[np.minimum(index, len(order) - 1)]
    halves = np.float32(0.5) * (np.arange(targets.planes.max() + 1)[:, None] == movable)
    arrays = (
        pose.patient_to_ed(targets.points_mm.take(index, axis=0)),
        np.eye(3, dtype=np.float32).take(targets.field[index], axis=0),
        sum(halves.take(own[index], axis=0) for own in targets.planes.T),
        weight[index] * real,
        targets.side[index].astype(float),
    )
    return Points(*map(backend.to_device, arrays))


@dataclass(frozen=True)
class Model:
    """What places a point in the model, for the current value of every unknown."""

    shape_code: Array
    """(1, Ks)"""
    motion_codes: Array
    """(T, Km)"""
    tau: Array
    correction: Array
    """(4, 3), the pose correction as a matrix."""
    shifts: Array
    """(S, 3), in the first guess of ED-space."""
    unit_mm: Array
    """(3,), of that guess."""


@dataclass(frozen=True)
class Linearised:
    """A field's value (n, P) at the points of n phases, and its derivatives (n, P, ...)."""

    points: Array
    """With their planes' shifts."""
    value: Array
    slope: Array
    """Per mm, so that value / slope is a distance in the patient."""
    by_corrected: Array
    by_points: Array
    by_motion: Array
    by_shape: Array | None = None


def linearise(
    backend: Backend, model: Model, targets: Points, phases: slice, *, with_shape: bool = False
) -> Linearised:
    xp = backend.xp
    points = targets.points[phases, ...] + targets.plane[phases, ...] @ model.shifts
    linear, translation = model.correction[:3, :], model.correction[3, :]
    value, by_corrected, *by_codes = backend.run(
        "fit_gradient" if with_shape else "motion_gradient",
        points=points + points @ linear + translation,
        field=targets.field[phases, ...],
        shape_code=model.shape_code,
        motion_codes=model.motion_codes[phases, ...],
        tau=model.tau[phases],
    )
    by_points = by_corrected + by_corrected @ linear.T
    slope = xp.maximum(lengths(by_points / model.unit_mm), LEAST_SLOPE / xp.max(model.unit_mm))
    return Linearised(points, value, slope, by_corrected, by_points, *by_codes)
