"""The kinds of observation. Each says something of one point's distance from one surface."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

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


def _row(table: str, index: int | slice, doc: str) -> Any:
    return property(lambda self: getattr(self, table)[index, ...], doc=doc)


@dataclass(frozen=True)
class Observations:
    """Observations (...) of a signed distance in mm, which is positive outside and above a surface.

    They are two tables, so that they can be joined, picked and uploaded in a few calls.
    """

    whole: Array
    """(6, ...) of int32."""
    real: Array
    """(10, ...) of float32."""

    kind = _row("whole", 0, "Of `Kind`.")
    structure = _row("whole", 1, "ENDO, EPI or BASE.")
    phase = _row("whole", 2, "Of the input.")
    hold = _row("whole", 3, "The breath-hold whose shift moves the point, or `NO_HOLD`.")
    other_hold = _row("whole", 4, "The same; but between two slices each moves it by half.")
    rank = _row("whole", 5, "Those whose rank is a multiple of any stride are spread evenly.")

    place_mm = _row("real", slice(0, 3), "(3, ...), where they were acquired.")
    bias_mm = _row(
        "real",
        slice(3, 5),
        "(2, ...): the spread of the error that all points of this structure and source share, "
        "and of what that error gains by ES.",
    )
    noise_mm = _row("real", 5, "The distance's spread about zero; infinite if it is only bounded.")
    least_mm = _row("real", 6, "A lower bound on the distance, which may be infinite.")
    most_mm = _row("real", 7, "An upper bound, likewise.")
    bound_noise_mm = _row("real", 8, "The spread by which the distance may pass a bound.")
    reach_mm = _row("real", 9, "A distance that is no sign of an outlier: half of a bracket.")

    @property
    def points_mm(self) -> Array:
        """(N, 3): `place_mm` of a list of observations, with the coordinates last."""
        return self.place_mm.T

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
        bias_mm: Array = (0.0, 0.0),
        rank: Array = 0,
    ) -> "Observations":
        """A list of those at points (..., 3). Every other argument is broadcast against (...).

        `bias_mm` is a pair of such.
        """
        shape, other_hold = points_mm.shape[:-1], hold if other_hold is None else other_hold
        whole = kind.value, structure, phase, hold, other_hold, rank
        place_mm = (points_mm[..., axis] for axis in range(3))
        real = *place_mm, *bias_mm, noise_mm, least_mm, most_mm, bound_noise_mm, reach_mm
        tables = []
        for rows, dtype in ((whole, np.int32), (real, np.float32)):
            table = np.empty((len(rows), *shape), dtype)
            for index, values in enumerate(rows):
                table[index] = values
            tables.append(table.reshape(len(rows), -1))
        return cls(*tables)

    @staticmethod
    def joined(parts: "list[Observations]") -> "Observations":
        whole, real = zip(*((part.whole, part.real) for part in parts), strict=True)
        return Observations(np.concatenate(whole, axis=1), np.concatenate(real, axis=1))

    def take(self, index: Array) -> "Observations":
        """Those of a list at an index of any shape."""
        return Observations(self.whole.take(index, axis=1), self.real.take(index, axis=1))

    def where(self, kept: Array) -> "Observations":
        """Those of a list that a mask keeps. It may have the shape from which the list was made."""
        return self if kept.all() else self.take(np.flatnonzero(kept))
