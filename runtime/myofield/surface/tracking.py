"""Carry points from ED to other phases, by inverting the motion network."""

from myofield.arrays import Array, lengths
from myofield.backends.interface import Backend
from myofield.errors import TopologyError

CHECK_EVERY = 16
"""Of the vertices. A fold spans more than this many."""
TOLERANCE = 0.002
"""Of the way there and back, in ED-space units: about 0.1 mm."""


def carry(backend: Backend, ed_points: Array, codes: Array, tau: Array) -> Array:
    """The points (T, V, 3) that Eq. 1 takes to `ed_points` (V, 3), for codes (T, Km) at tau (T,).

    The shipped network has an exact inverse. A bundle's own may only search for one.
    """
    xp = backend.xp
    starts = xp.broadcast_to(ed_points, (codes.shape[0], *ed_points.shape))
    (points,) = backend.run_in_batches("motion_inverse", points=starts, motion_codes=codes, tau=tau)
    (returned,) = backend.run_in_batches(
        "motion", points=points[:, ::CHECK_EVERY, :], motion_codes=codes, tau=tau
    )
    if not xp.all(lengths(returned - starts[:, ::CHECK_EVERY, :]) < TOLERANCE):
        raise TopologyError("the best fit's motion folds the wall over itself")
    return points
