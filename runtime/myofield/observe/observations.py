"""The kinds of observation. Each says something of one point's distance from one surface."""

from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np

from myofield.arrays import Array

NO_HOLD = -1
"""The breath-hold of a point that was acquired with the whole heart, and so cannot shift."""


class Kind(IntEnum):
    CONTOUR = 0
    """The mean of one sector of a contour on a plane."""
    SURFACE = 1
    """A point on a surface and on no plane."""
    LANDMARK = 2
    """A point on the base or at the tip."""
    BRACKET = 3
    """The middle of the range in which slices leave the base."""
    EMPTY = 4
    """A place that is known to lie on one side of a surface."""


@dataclass(frozen=True)
class Observations:
    """N observations of a signed distance in mm, which is positive outside and above a surface."""

    kind: Array
    points_mm: Array
    """(N, 3), where they were acquired."""
    structure: Array
    """ENDO, EPI or BASE."""
    phase: Array
    hold: Array
    other_hold: Array
    """The breath-holds whose mean shift moves the point: one twice, unless it lies between two
    slices; or `NO_HOLD`."""
    noise_mm: Array
    """The spread of the distance about zero; infinite if only its bounds are known."""
    least_mm: Array
    most_mm: Array
    """Bounds on the distance, which may be infinite."""
    bound_noise_mm: Array
    """The spread by which the distance may pass a bound."""
    reach_mm: Array
    """A distance that is no sign of an outlier: half of a bracket."""
    bias_mm: Array
    """(N, 2): the spread of the error that all points of this structure and source share, and of
    what that error gains by ES."""
    rank: Array
    """A whole number. Those whose rank is a multiple of any stride are spread evenly."""

    @classmethod
    def of(
        cls,
        kind: Kind,
        points_mm: Array,
        *,
        structure: Array,
        phase: Array,
        hold: Array,
        other_hold: Array | None = None,
        noise_mm: Array = np.inf,
        least_mm: Array = -np.inf,
        most_mm: Array = np.inf,
        bound_noise_mm: Array = np.inf,
        reach_mm: Array = 0.0,
        bias_mm: Array = 0.0,
        rank: Array = 0,
    ) -> "Observations":
        """Observations at points (..., 3). Every other argument is broadcast against those."""
        shape = points_mm.shape[:-1]
        other_hold = hold if other_hold is None else other_hold
        columns = (structure, phase, hold, other_hold, noise_mm)
        bounds = (least_mm, most_mm, bound_noise_mm, reach_mm)
        flat = [
            np.full(shape, kind.value).ravel(),
            points_mm.reshape(-1, 3),
            *(np.broadcast_to(values, shape).ravel() for values in (*columns, *bounds)),
            np.broadcast_to(bias_mm, (*shape, 2)).reshape(-1, 2),
            np.broadcast_to(rank, shape).ravel(),
        ]
        return cls(*flat)

    @staticmethod
    def joined(parts: "list[Observations]") -> "Observations":
        names = (field.name for field in fields(Observations))
        return Observations(*(np.concatenate([vars(p)[name] for p in parts]) for name in names))

    def take(self, index: Array) -> "Observations":
        """Those at an index of any shape."""
        return Observations(*(values.take(index, axis=0) for values in vars(self).values()))
