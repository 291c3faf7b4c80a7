"""Divide the wall at ED into the AHA's 17 segments (Cerqueira et al., 2002), or into rings."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.data.model import Evidence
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


@dataclass(frozen=True)
class Regions:
    names: tuple[str, ...]
    index: Array
    """(V,), into the names."""
    axis: Array
    """(3,), from the cavity's tip to the middle of the rim."""
    radius_mm: Array
    """(V,), from that axis."""


def find_regions(vertices_mm: Array, *, inner: Array, rim: Array, evidence: Evidence) -> Regions:
    """For vertices (V, 3), of which some are `inner`, on the endocardium, and some on the `rim`."""
    base_mm = vertices_mm[rim].mean(axis=0)
    depth_mm = np.linalg.norm(vertices_mm[inner] - base_mm, axis=1)
    tip_mm = vertices_mm[inner][depth_mm > depth_mm.max() - TIP_MM].mean(axis=0)
    axis = (base_mm - tip_mm) / np.linalg.norm(base_mm - tip_mm)

    def split(points_mm: Array) -> tuple[Array, Array]:
        height_mm = (points_mm - tip_mm) @ axis
        return height_mm, points_mm - tip_mm - np.multiply.outer(height_mm, axis)

    height_mm, spokes_mm = split(vertices_mm)
    # The rings follow an oblique base.
    design = np.column_stack([spokes_mm, np.ones(len(spokes_mm))])
    length_mm = design @ np.linalg.lstsq(design[rim], height_mm[rim], rcond=1e-4)[0]
    ring = (height_mm[:, None] < np.outer(length_mm, LEVELS)).sum(axis=1)
    radius_mm = np.linalg.norm(spokes_mm, axis=1)
    septum = split(np.array(evidence.septum_mm or tip_mm))[1]
    if np.linalg.norm(septum) < LEAST_SEPTUM_MM:
        return Regions(RINGS, ring, axis, radius_mm)
    anterior = np.cross(axis, septum) * (-1 if evidence.mirrored else 1)
    degrees = np.degrees(np.arctan2(spokes_mm @ anterior, spokes_mm @ septum))
    # Each ring starts at its anterior segment, and goes on towards the septum.
    sixth, quarter = (120 - degrees) // 60 % 6, (135 - degrees) // 90 % 4
    index = np.choose(ring, [sixth, 6 + sixth, 12 + quarter, 16]).astype(int)
    return Regions(SEGMENTS, index, axis, radius_mm)
