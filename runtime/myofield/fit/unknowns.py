"""What the fit solves for, and what is believed of it beforehand."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from myofield.arrays import Array, grown
from myofield.backends.interface import Backend
from myofield.bundle.priors import Priors
from myofield.fit import sizes
from myofield.fit.motion_basis import motion_basis
from myofield.observe import Scene
from myofield.observe.observations import NO_HOLD

POSE_GENERATORS = np.zeros((7, 4, 3))
"""A pose correction p takes an ED-space point y to y + [y, 1] @ (p . POSE_GENERATORS)."""
POSE_GENERATORS[[0, 1, 2], 3, [0, 1, 2]] = 1  # translation
POSE_GENERATORS[[3, 3, 4], [0, 1, 2], [0, 1, 2]] = 1  # width and length
POSE_GENERATORS[[5, 6], 2, [0, 1]], POSE_GENERATORS[[5, 6], [0, 1], 2] = 1, -1  # tilt
POSE_SPREAD = np.array([0.1, 0.1, 0.1, 0.003, 0.02, 0.05, 0.05])
"""Of the first pose's errors, in ED-space units. The rings give the width almost exactly."""
BIASES = 4
"""The error that a source shares on each of two surfaces, and what each gains by ES."""
HELD = 1e4
"""The biases' precision in a step. Left free, they would be spent on making a real heart more like
the generated ones. The posterior gets their true spread."""


@dataclass(frozen=True)
class State:
    """What places a point in the model, for one value of the unknowns. On the backend."""

    shape_code: Array
    """(1, Ks)"""
    motion_codes: Array
    """(T, Km)"""
    turn: Array
    """(3, 3), about the axis: from the first guess of ED-space to one that faces the septum."""
    correction: Array
    """(4, 3), the pose correction that follows the turn."""
    shifts: Array
    """(S, 3), in the first guess of ED-space."""
    biases: Array
    """(BIASES,), in standard deviations."""


class Problem:
    """The layout and the priors of one study's unknowns, which form one vector on the backend.

    The shape code, the pose, the shifts and the biases are `shared` by the phases, and the motion's
    unknowns follow them. `stiffness` narrows the motion's prior by that factor, and the shape's by
    its root.
    """

    def __init__(
        self,
        backend: Backend,
        priors: Priors,
        scene: Scene,
        stiffness: float,
        pose_spread: Array = POSE_SPREAD,
    ) -> None:
        self.backend, put = backend, backend.to_device
        holds, pose, timing = scene.holds, scene.pose, scene.timing
        basis = motion_basis(priors, timing, stiffness)
        phases = backend.capacity(len(timing.tau), sizes.PHASES)
        curves, modes = backend.capacity(basis.curves.shape[1], sizes.CURVES), len(basis.modes)
        held = backend.capacity(len(holds.ids), sizes.HOLDS)
        blocks = [len(priors.shape_mean), len(POSE_SPREAD), 2 * held, BIASES]
        edges = np.cumsum([0, *blocks, len(basis.unknowns)]).tolist()
        self.shape, self.pose, self.shifts, self.biases, self.motion = map(
            slice, edges[:-1], edges[1:]
        )
        self.shared, self.size = edges[-2:]

        precision = np.eye(self.size, dtype=np.float32)
        precision[self.shape, self.shape] = stiffness * priors.shape_precision
        precision[self.pose, self.pose] = np.diag(pose_spread**-2)
        for first in (self.shifts.start, self.shifts.start + held):
            along_axis = slice(first, first + len(holds.ids))
            precision[along_axis, along_axis] = holds.precision
        precision[self.biases, self.biases] *= HELD
        centre = grown(priors.shape_mean, self.size)
        start = centre.copy()
        start[self.shifts] = grown(holds.guess_mm, 2, held).ravel()
        self.precision, self.centre, self.start = map(put, (precision, centre, start))

        self.to_ed = put(np.vstack([pose.axes.T / pose.unit_mm, pose.origin_mm]))
        """(4, 3): a point of the patient, less the last row, times the others."""
        self.holds = put(np.append(holds.ids, [NO_HOLD - 1] * held)[:held].astype(np.int32))
        self.contraction = put(grown(timing.contraction, phases))
        self.generators = put(POSE_GENERATORS.reshape(len(POSE_SPREAD), -1))
        self.shift_axes = put(grown(holds.axes @ (pose.axes.T / pose.unit_mm), 2, held))
        self.unit_mm, self.tau = put(pose.unit_mm), put(grown(timing.tau, phases))
        self.curves, self.modes = put(grown(basis.curves, phases, curves)), put(basis.modes)
        self._mean, self.motion_index = put(grown(basis.mean, phases)), put(basis.unknowns)
        self._curve_and_mode = put(np.array(np.divmod(basis.unknowns, modes), np.int32))
        self.curve_pairs = put(np.flatnonzero(np.tri(curves)))
        """In a flattened table of curves by curves, each pair once."""
        slots = np.full(curves * modes, len(basis.unknowns))
        slots[basis.unknowns] = np.arange(len(basis.unknowns))
        self._slots, self._last_bias = put(slots), put(np.eye(BIASES)[-1])

    @property
    def xp(self) -> Any:
        return self.backend.xp

    @cached_property
    def pair_index(self) -> Array:
        """(Z, Z), finds two motion unknowns in an array of `curve_pairs` by modes by modes."""
        xp, modes = self.xp, self.modes.shape[0]
        curve, mode = self._curve_and_mode[0, :], self._curve_and_mode[1, :]
        later, earlier = xp.maximum(curve[:, None], curve), xp.minimum(curve[:, None], curve)
        return ((later * (later + 1) // 2 + earlier) * modes + mode[:, None]) * modes + mode

    @property
    def honest_precision(self) -> Array:
        """`precision`, with the biases' true spread."""
        is_bias = np.zeros(self.size)
        is_bias[self.biases] = 1
        on_device = self.backend.to_device(is_bias)
        return self.precision / (1 + (HELD - 1) * on_device[:, None] * on_device)

    def state(self, unknowns: Array, turn: Array, swelling: Array = 0.0) -> State:
        """Unpack the vector of unknowns. `swelling` is the last bias, which is solved apart."""
        xp = self.xp
        padded = xp.concat([unknowns[self.motion], xp.zeros(1, dtype=unknowns.dtype)])
        amounts = xp.reshape(xp.take(padded, self._slots), (self.curves.shape[1], -1))
        shifts_mm = xp.reshape(unknowns[self.shifts], (2, -1, 1))
        return State(
            shape_code=unknowns[None, self.shape],
            motion_codes=self._mean + self.curves @ (amounts @ self.modes.T),
            turn=turn,
            correction=xp.reshape(unknowns[self.pose] @ self.generators, (4, 3)),
            shifts=xp.sum(shifts_mm * self.shift_axes, axis=0),
            biases=unknowns[self.biases] + swelling * self._last_bias,
        )
