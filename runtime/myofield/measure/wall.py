"""Thickness and strain by region, and as maps, as far as the input shows them."""

from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.data.model import Evidence
from myofield.data.reconstruction import Region, WallMaps
from myofield.geometry.ed_space import BASE, ENDO, EPI
from myofield.measure.regions import SEGMENTS, Regions, find_regions
from myofield.measure.strain import find_patches, measure_deformation
from myofield.surface import Meshes

LEAST_RADIUS_MM = 3.0
"""From the axis. Nearer, a vertex would stand for ever more meridians."""
SEEN_SHARE = 0.5
"""Of a region's area, that slices must reach for it to have values."""
RIM_CLEARANCE_MM = 3
"""The wall nearer to the rim lies above the top slice, and is extrapolated."""


class Thickest(NamedTuple):
    thickness_mm: float
    region: str
    point_mm: tuple[float, ...]


def _thickest(
    vertices_mm: Array, thickness_mm: Array, regions: Regions, rim: Array, seen: Array
) -> Thickest:
    """The thickest of the vertices that are `seen` (V,), away from the rim and from the tip."""
    candidates = np.flatnonzero(seen & (regions.index < len(regions.names) - 1))
    candidates = candidates[np.argsort(-thickness_mm[candidates])]
    clear = (
        vertex
        for vertex in candidates
        if np.linalg.norm(vertices_mm[rim] - vertices_mm[vertex], axis=1).min() > RIM_CLEARANCE_MM
    )
    vertex = next(clear, candidates[0])
    region = regions.names[regions.index[vertex]]
    return Thickest(float(thickness_mm[vertex]), region, tuple(vertices_mm[vertex].tolist()))


def _means(values: Array, weights: Array, regions: Regions) -> Array:
    """(1 + regions, T): of values (T, V), over the whole wall and then over each region."""
    shares = np.eye(len(regions.names), dtype=np.float32)[regions.index] * weights[:, None]
    sums, totals = (values @ shares).T.astype(float), shares.sum(axis=0)[:, None]
    return np.vstack([sums.sum(axis=0) / totals.sum(), sums / np.maximum(totals, 1e-12)])


def measure_wall(
    backend: Backend, meshes: Meshes, evidence: Evidence, ed_phase: int
) -> tuple[list[Region], WallMaps, Thickest]:
    """Measure the whole wall and then its regions from the endocardium, and map the vertices."""
    inner_count = int(meshes.faces[meshes.face_surfaces == ENDO].max()) + 1
    inner = np.arange(meshes.vertices_mm.shape[1]) < inner_count
    rim = np.unique(meshes.faces[meshes.face_surfaces == BASE])
    regions = find_regions(meshes.vertices_mm[ed_phase], inner=inner, rim=rim, evidence=evidence)
    patches = find_patches(meshes, ed_phase)
    thickness_mm, around, along = measure_deformation(
        backend, meshes, patches, ed_phase=ed_phase, axis=regions.axis, inner_count=inner_count
    )
    # The epicardium counts only in a region that has no endocardium.
    area = (patches.area_mm2 * np.where(inner, 1, 1e-6)).astype(np.float32)
    seen = np.ones(len(inner), bool)
    if limit := evidence.unseen_below:
        seen = (meshes.vertices_mm[ed_phase] - limit.origin_mm) @ limit.normal > 0
    has_values = np.append(True, _means(seen[None], area, regions)[1:, 0] > SEEN_SHARE)
    area *= np.where(seen, 1, 1e-6).astype(np.float32)
    # Area is a sum of rings' lengths, and area over radius a sum of meridians'.
    meridians = area / np.maximum(regions.radius_mm, LEAST_RADIUS_MM).astype(np.float32)
    thickness = _means(thickness_mm, area, regions)
    at_ed = thickness[:, ed_phase, None]
    moves, thickens = len(thickness_mm) > 1, evidence.shows_thickening
    lengthens = moves and evidence.shows_length

    def strain(stretch: Array, weights: Array) -> Array:
        means = _means(stretch, weights, regions)
        return 100 * (means / means[:, ed_phase, None] - 1)

    # The apex thickens along the axis, where a stack places each surface only to within a slice.
    has_thickening = has_values & (moves and thickens)
    has_thickening[-1] &= evidence.shows_length
    curves = [
        (thickness, has_values),
        (thickness - at_ed, has_thickening),
        (100 * (thickness / at_ed - 1), has_thickening),
        (strain(around, area), has_values & moves),
        (strain(along, meridians), has_values & lengthens),
    ]
    found = []
    for row, name in enumerate(("whole wall", *regions.names)):
        values = (tuple(c[row].tolist()) * bool(known[row]) for c, known in curves)
        own, thickening, radial, *strains = values
        segment = row if row and regions.names == SEGMENTS else None
        found.append(Region(name, segment, own, thickening, strains[0], radial, strains[1]))
    radial = 100 * (thickness_mm / np.maximum(thickness_mm[ed_phase], 0.1) - 1)
    thickest = _thickest(
        meshes.vertices_mm[ed_phase], thickness_mm[ed_phase], regions, rim, seen & inner
    )
    maps = WallMaps(
        np.where(inner, ENDO, EPI).astype(np.uint8),
        regions.index.astype(np.uint8),
        thickness_mm,
        100 * (around - 1) if moves else None,
        radial if moves and thickens else None,
        100 * (along - 1) if lengthens else None,
    )
    return found, maps, thickest
