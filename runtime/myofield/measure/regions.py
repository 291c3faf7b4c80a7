"""Divide the wall at ED into the AHA's 17 segments (Cerqueira et al., 2002), or into rings.

All is on a backend, and vectors are (3, V).
"""

import math
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, as_number, crossed
from myofield.backends.interface import Backend
from myofield.register.septum import LEAST_SEPTUM_MM

SIX = ("anterior", "anteroseptal", "inferoseptal", "inferior", "inferolateral", "anterolateral")
FOUR = ("anterior", "septal", "inferior", "lateral")
SEGMENTS = (
    *(f"{level} {wall}" for level in ("basal", "mid") for wall in SIX),
    *(f"apical {wall}" for wall in FOUR),
    "apex",
)
RINGS = ("basal", "mid", "apical", "apex")
LEVELS = (2 / 3, 1 / 3, 0.05)
"""Where each ring ends, as shares of the cavity's length from its tip."""
TIP_MM = 2.0
"""Of the deepest endocardium that is averaged, so that no one vertex sets the axis."""


class Regions(NamedTuple):
    segmented: Array
    """1 if the regions are `SEGMENTS`, and 0 if they are `RINGS`."""
    index: Array
    """(V,), into those, as floats."""
    axis: Array
    """(3,), from the cavity's tip to the middle of the rim."""
    radius_mm: Array
    """(V,), from that axis."""


def find_regions(
    backend: Backend, at_ed_mm: Array, *, inner: Array, rims: Array, septum: Array
) -> Regions:
    """For vertices of which masks (V,) mark those on the endocardium, and those on the `rims`.

    `septum` (4,) is a point beyond it; and then 1, or -1 in a mirror image, or 0 if it is unknown.
    """
    xp = backend.xp

    def lengths(vectors: Array) -> Array:
        return xp.sqrt(xp.sum(vectors * vectors, axis=0))

    base_mm = at_ed_mm @ rims / xp.sum(rims)
    depth_mm = lengths(at_ed_mm - base_mm[:, None]) * inner
    deepest = as_number(depth_mm > xp.max(depth_mm) - TIP_MM) * inner
    tip_mm = at_ed_mm @ deepest / xp.sum(deepest)
    axis = (base_mm - tip_mm) / lengths(base_mm - tip_mm)

    def split(points_mm: Array) -> tuple[Array, Array]:
        offsets_mm = points_mm - tip_mm[:, None]
        height_mm = axis @ offsets_mm
        return height_mm, offsets_mm - axis[:, None] * height_mm

    height_mm, spokes_mm = split(at_ed_mm)
    # The rings follow an oblique base. The axis passes through the rims' middle, so a spoke plus
    # the axis spans both that plane's tilt and its height.
    design = spokes_mm + axis[:, None] * lengths(base_mm - tip_mm)
    weighted = design * rims
    plane = backend.solve_positive(weighted @ design.T, weighted @ height_mm[:, None])
    levels_mm = backend.to_device(np.array(LEVELS)[:, None]) * (plane.T @ design)
    ring = xp.sum(as_number(height_mm < levels_mm), axis=0)

    toward = split(septum[:3, None])[1]
    segmented = as_number(lengths(toward)[0] * xp.abs(septum[3]) >= LEAST_SEPTUM_MM)
    anterior = crossed(axis[:, None], toward) * septum[3]
    degrees = xp.atan2(anterior.T @ spokes_mm, toward.T @ spokes_mm)[0, :] * (180 / math.pi)

    def counted(first: int, parts: int) -> Array:
        """Each ring starts at its anterior segment, and goes on towards the septum."""
        part = xp.floor((first - degrees) / (360 / parts))
        return xp.where(part < 0, part + parts, part)

    apical = xp.where(ring < 3, 12 + counted(135, 4), 16.0)
    segment = xp.where(ring < 2, 6 * ring + counted(120, 6), apical)
    return Regions(segmented, xp.where(segmented > 0, segment, ring), axis, lengths(spokes_mm))
