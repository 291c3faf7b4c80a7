"""Points that have been sorted into image planes: what label maps and point sets have in common."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.data.study import Plane, PointKind
from myofield.geometry.slices import best_normal


class Septum(NamedTuple):
    point_mm: Array
    """(3,), beyond its middle."""
    lean: float
    """How far the right ventricle's bulk lies anticlockwise of that about the first plane's normal,
    as a share of its arc. In a patient the bulk lies towards the diaphragm."""


@dataclass(frozen=True)
class Tracing:
    """N points of all phases, on S planes."""

    points_mm: Array
    """(N, 3)"""
    kinds: Array
    """(N,) of `PointKind`."""
    phase: Array
    """(N,)"""
    plane: Array
    """(N,)"""
    planes: tuple[Plane, ...]
    volume_slices: tuple[Plane, ...] = ()
    """The input's own slices, if it was a 3D volume that was cut afresh along the heart's axis."""
    septum: Septum | None = None

    @cached_property
    def valves(self) -> Array:
        """The indices of the valve points."""
        return np.flatnonzero(self.kinds >= PointKind.MITRAL_VALVE.value)


def best_plane(points_mm: Array) -> Plane:
    """By least squares, through the centroid of points (N, 3)."""
    normal = best_normal(points_mm)
    return Plane(points_mm.mean(axis=0), normal * np.sign(normal[np.abs(normal).argmax()]))
