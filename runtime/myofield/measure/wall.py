"""Thickness and strain by region, and as maps, as far as the input shows them."""

from operator import mul
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, Padded, as_number, components, lengths
from myofield.backends.interface import Backend
from myofield.data.model import Evidence
from myofield.data.reconstruction import Region, WallMaps
from myofield.geometry.ed_space import BASE, ENDO, EPI
from myofield.measure.regions import RINGS, SEGMENTS, find_regions
from myofield.measure.strain import Sides, deformation, find_patches
from myofield.surface import Meshes
from myofield.surface.meshes import padded_vertices
from myofield.surface.sizes import FACES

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


class _Wall(NamedTuple):
    """The meshes and what is known of them, as an argument of a backend's work."""

    vertices_mm: Array
    faces: Array
    off_base: Array
    """(F,), a mask."""
    inner: Array
    rims: Array
    """(V,), masks."""
    sides: Sides
    ed_phase: Array
    """(1,)"""
    septum: Array
    """As in `find_regions`."""
    seen_above: Array
    """(4,): slices reach a point whose product with the first three exceeds the last."""

    @classmethod
    def of(cls, backend: Backend, meshes: Meshes, evidence: Evidence, ed_phase: int) -> "_Wall":
        vertices_mm = padded_vertices(backend, meshes.vertices_mm)
        inner, rims = np.zeros((2, vertices_mm.shape[1]), np.float32)
        inner[: meshes.inner_count] = rims[meshes.rims] = 1
        room, limit = backend.capacity(len(meshes.faces), FACES), evidence.unseen_below
        side = (-1.0 if evidence.mirrored else 1.0) * bool(evidence.septum_mm)
        return cls(
            vertices_mm,
            Padded(meshes.faces, room),
            Padded((meshes.face_surfaces != BASE).astype(np.float32), room),
            inner,
            rims,
            Sides.of(backend, meshes.inner_count, meshes.vertices_mm.shape[1]),
            np.array([ed_phase]),
            np.array([*(evidence.septum_mm or (0, 0, 0)), side]),
            np.array([*limit.normal, limit.origin_mm @ limit.normal] if limit else [0, 0, 0, -1.0]),
        )


def _measured(backend: Backend, wall: _Wall) -> list[Array]:
    """Four maps (T, V), as in `WallMaps`; each vertex's region, and whether it was seen; the means
    (3, T, 18) of `deformation` and the share (18,) that was seen; and `Regions.segmented`.

    Those 18 are the whole wall, and then each region.
    """
    xp = backend.xp
    at_ed_mm = components(xp.take(wall.vertices_mm, wall.ed_phase, axis=0)[0, ...])
    regions = find_regions(backend, at_ed_mm, inner=wall.inner, rims=wall.rims, septum=wall.septum)
    seen = as_number(wall.seen_above[:3] @ at_ed_mm > wall.seen_above[3])
    at_ed = at_ed_mm - (at_ed_mm @ wall.inner / xp.sum(wall.inner))[:, None]
    corners, area = find_patches(backend, at_ed, wall.faces, wall.off_base)
    found = deformation(backend, wall.vertices_mm, at_ed, corners, regions.axis, wall.sides)
    thickness_mm, around, along = (found[part, ...] for part in range(3))

    columns = backend.to_device(np.arange(-1.0, len(SEGMENTS)))
    members = as_number((regions.index[:, None] == columns) | (columns < 0))

    def means(values: Array, weights: Array) -> Array:
        shares = members * weights[:, None]
        return values @ shares / xp.maximum(weights @ members, 1e-12)

    # The epicardium counts only in a region that has no endocardium.
    area = area * xp.maximum(wall.inner, 1e-6)
    seen_share, area = means(seen, area), area * xp.maximum(seen, 1e-6)
    # Area is a sum of rings' lengths, and area over radius a sum of meridians'.
    meridians = area / xp.maximum(regions.radius_mm, LEAST_RADIUS_MM)
    around, along = 100 * (around - 1), 100 * (along - 1)
    radial = 100 * (
        thickness_mm / xp.maximum(xp.take(thickness_mm, wall.ed_phase, axis=0), 0.1) - 1
    )
    curves = xp.stack([means(thickness_mm, area), means(around, area), means(along, meridians)])
    maps = [thickness_mm, around, radial, along]
    return [*maps, regions.index, seen, curves, seen_share, regions.segmented]


def _thickest(meshes: Meshes, ed_phase: int, thickness_mm: Array, candidates: Array) -> int:
    """The thickest of some vertices that lies away from the rim."""
    vertices_mm = meshes.vertices_mm[ed_phase]
    candidates, rims_mm = (
        candidates[np.argsort(-thickness_mm[candidates])],
        vertices_mm[meshes.rims],
    )
    clear = (v for v in candidates if lengths(rims_mm - vertices_mm[v]).min() > RIM_CLEARANCE_MM)
    return next(clear, candidates[0])


def _regions(
    names: tuple[str, ...], means: Array, seen: Array, evidence: Evidence, ed_phase: int
) -> list[Region]:
    """The whole wall and then each region, from their `means` (3, T, ...) and shares `seen`."""
    count = 1 + len(names)
    thickness, around, along = means[..., :count].mT.astype(float)
    has_values, at_ed = seen[:count] > SEEN_SHARE, thickness[:, ed_phase, None].clip(1e-12)
    has_values[0], moves = True, thickness.shape[1] > 1

    def strain(percent: Array) -> Array:
        return 100 * ((100 + percent) / (100 + percent[:, ed_phase, None]) - 1)

    # The apex thickens along the axis, where a stack places each surface only to within a slice.
    has_thickening = has_values & (moves and evidence.shows_thickening)
    has_thickening[-1] &= evidence.shows_length
    curves = [
        (thickness, has_values),
        (thickness - at_ed, has_thickening),
        (strain(around), has_values & moves),
        (100 * (thickness / at_ed - 1), has_thickening),
        (strain(along), has_values & (moves and evidence.shows_length)),
    ]
    columns = (map(mul, map(tuple, values.tolist()), known.tolist()) for values, known in curves)
    segments = [row if row and names == SEGMENTS else None for row in range(count)]
    return list(map(Region, ("whole wall", *names), segments, *columns))


def measure_wall(
    backend: Backend, meshes: Meshes, evidence: Evidence, ed_phase: int
) -> tuple[list[Region], WallMaps, Thickest]:
    """Measure the whole wall and then its regions from the endocardium, and map the vertices."""
    *maps, index, seen, means, seen_share, segmented = backend.replayed(
        _measured, _Wall.of(backend, meshes, evidence, ed_phase)
    )
    (phases, count, _), names = meshes.vertices_mm.shape, SEGMENTS if segmented else RINGS
    thickness_mm, around, radial, along = (values[:phases, :count] for values in maps)
    index, inner, moves = index[:count].astype(np.uint8), slice(meshes.inner_count), phases > 1
    candidates = np.flatnonzero((seen[inner] > 0) & (index[inner] < len(names) - 1))
    vertex = _thickest(meshes, ed_phase, thickness_mm[ed_phase], candidates)
    surface = np.full(count, EPI, np.uint8)
    surface[inner] = ENDO
    return (
        _regions(names, means[:, :phases], seen_share, evidence, ed_phase),
        WallMaps(
            surface,
            index,
            thickness_mm,
            around if moves else None,
            radial if moves and evidence.shows_thickening else None,
            along if moves and evidence.shows_length else None,
        ),
        Thickest(
            float(thickness_mm[ed_phase, vertex]),
            names[index[vertex]],
            tuple(meshes.vertices_mm[ed_phase, vertex].tolist()),
        ),
    )
