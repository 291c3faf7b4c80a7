"""Carry points from ED to other phases, by inverting the motion network."""

from typing import Any, NamedTuple

import numpy as np

from myofield.arrays import Array, Padded, grown, lengths
from myofield.backends.interface import Backend, Work
from myofield.errors import TopologyError
from myofield.surface import sizes

CHECK_EVERY = 16
"""Of the vertices. A fold spans more than this many."""
TOLERANCE = 0.002
"""Of the way there and back, in ED-space units: about 0.1 mm."""
MOST_REPLAYED = 2**21
"""Points times phases. A recording of more would hold too much of a GPU's memory."""
BLEND_MM = 0.01
"""How far a probe may lie from a blend of other phases, for its phase to be that blend."""
FEW_PHASES = 8
"""A beat has at least about this many that are no blends of the others."""


class Carrying(NamedTuple):
    """V points on their way to T phases, as an argument of a backend's work."""

    ed_points: Array
    codes: Array
    tau: Array
    ed_to_patient: Array

    def moved(self, backend: Backend, every: int = CHECK_EVERY) -> tuple[Array, Array]:
        """The points (T, V, 3); and for some of them, how far the way back misses its start."""
        xp, (ed_points, codes, tau, matrix) = backend.xp, self
        starts = xp.broadcast_to(ed_points, (codes.shape[0], *ed_points.shape))
        motion = {"motion_codes": codes, "tau": tau}
        (points,) = backend.run_in_batches("motion_inverse", points=starts, **motion)
        (returned,) = backend.run_in_batches("motion", points=points[:, ::every, :], **motion)
        # The origin is repeated for each point, so that the sum runs along a long axis.
        origin = xp.concat([xp.broadcast_to(matrix[3, :], ed_points.shape)])
        return points @ matrix[:3, :] + origin, lengths(returned - starts[:, ::every, :])

    def moved_mesh(self, backend: Backend) -> tuple[Array, Array]:
        """`moved`, to within about `BLEND_MM`, for the evenly spread vertices of a mesh.

        A beat has few independent shapes. So some vertices probe every phase, and all go only to
        the phases of which the rest are blends. A GPU takes all sooner than it could wait for that.
        """
        xp, count = backend.xp, self.tau.shape[0]
        if backend.pads or count <= FEW_PHASES:
            return self.moved(backend)
        probing = self._replace(ed_points=self.ed_points[::CHECK_EVERY, :])
        probes_mm, missed = probing.moved(backend, 1)
        keys, weights = _key_phases(np.nan_to_num(backend.to_host(probes_mm)))
        index = backend.to_device(np.array([0, *keys]))
        keyed = self._replace(
            codes=xp.take(self.codes, index, axis=0), tau=xp.take(self.tau, index)
        )
        keys_mm, _ = keyed.moved(backend, self.ed_points.shape[0])
        moves_mm = xp.tensordot(
            backend.to_device(weights), keys_mm[1:, ...] - keys_mm[:1, ...], axes=1
        )
        return keys_mm[:1, ...] + moves_mm, missed


def carried(
    backend: Backend, carrying: Carrying, work: Work, *arguments: Any
) -> tuple[Array, list[Array]]:
    """Do `work` on the backend with these numpy arrays, once padded, and any further `arguments`.

    Its first two results are those of `Carrying.moved`. Returns the points (T, V, 3) and the other
    results, or raises `TopologyError` if the motion folds.
    """
    ed_points, codes, tau, matrix = carrying
    count, points = len(tau), len(ed_points)
    room = backend.capacity(count, sizes.PHASES), backend.capacity(points, sizes.VERTICES)
    run = backend.replayed
    if room[0] * room[1] > MOST_REPLAYED:
        run, room = backend.computed, (count, points)
    padded = Carrying(
        Padded(ed_points, room[1]), grown(codes, room[0]), grown(tau, room[0]), matrix
    )
    moved, missed, *others = run(work, padded, *arguments)
    if not (missed[:count, : -(-points // CHECK_EVERY)] < TOLERANCE).all():
        raise TopologyError("the best fit's motion folds the wall over itself")
    return np.ascontiguousarray(moved[:count, :points]), others


def _moved(backend: Backend, carrying: Carrying) -> tuple[Array, Array]:
    return carrying.moved(backend)


def carry(
    backend: Backend, ed_points: Array, codes: Array, tau: Array, ed_to_patient: Array = None
) -> Array:
    """The points (T, V, 3) that Eq. 1 takes to `ed_points` (V, 3), for codes (T, Km) at tau (T,).

    All are numpy arrays. With `ed_to_patient` (4, 3), the result is in the patient's coordinates.
    The shipped network has an exact inverse. A bundle's own may only search for one.
    """
    matrix = np.eye(4, 3) if ed_to_patient is None else ed_to_patient
    return carried(backend, Carrying(ed_points, codes, tau, matrix), _moved)[0]


def _key_phases(probes_mm: Array) -> tuple[list[int], Array]:
    """K phases of points (T, N, 3), and weights (T, K) that blend their moves into every phase's.

    Moves are from the first phase.
    """
    moves = (probes_mm - probes_mm[0]).reshape(len(probes_mm), -1).astype(float)
    keys, unexplained = list[int](), moves.copy()
    while (worst_mm := np.abs(unexplained).max(axis=1)).max() > BLEND_MM:
        keys.append(int(worst_mm.argmax()))
        direction = unexplained[keys[-1]] / np.linalg.norm(unexplained[keys[-1]])
        unexplained -= np.outer(unexplained @ direction, direction)
    return keys, np.linalg.lstsq(moves[keys].T, moves.T)[0].T
