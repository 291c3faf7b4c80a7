"""How near the stack comes to the apex."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.geometry.ed_space import ENDO, EPI
from myofield.register.stack import Stack

OPEN_TAPER = 0.7
"""A last contour wider than this share of the widest is over a slice from an ellipsoid's tip."""


@dataclass(frozen=True)
class LastRings:
    """The most apical short-axis contour of each of T phases."""

    plane: Array
    surface: Array
    """(T,), EPI if that is drawn there."""
    taper: Array
    """(T,), its radius over the widest. It is small when the stack reaches the apex."""


def find_last_rings(contours: Contours, stack: Stack) -> LastRings:
    rings, phases = contours.rings, np.arange(len(contours.rings.drawn))
    plane = stack.order[rings.drawn[:, stack.order].any(axis=2).argmax(axis=1)]
    surface = np.where(rings.drawn[phases, plane, EPI], EPI, ENDO)
    widest_mm = (rings.radius_mm * rings.closed)[:, stack.order].max(axis=1)[phases, surface]
    return LastRings(plane, surface, rings.radius_mm[phases, plane, surface] / widest_mm.clip(1e-6))
