"""Wall thickness and strain at every vertex, on the backend.

Each vertex stands for the largest triangle that it belongs to. Vectors are (3, phases, V).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, crossed
from myofield.backends.interface import Backend
from myofield.geometry.ed_space import BASE
from myofield.measure.volumes import BATCH_COST
from myofield.surface import Meshes

PARTNER_STRIDE = 3
"""Thickness is taken along the normals, so a partner a millimetre to the side does as well."""


class Deformation(NamedTuple):
    """Thickness and two stretches L / L0, each (T, V), as numpy arrays."""

    thickness_mm: Array
    circumferential: Array
    longitudinal: Array


@dataclass(frozen=True)
class Patches:
    """The piece of surface that each vertex stands for, at ED."""

    corners: Array
    """(V, 3), each vertex's triangle."""
    area_mm2: Array
    """(V,), a third of that of every triangle round the vertex."""


def find_patches(meshes: Meshes, ed_phase: int) -> Patches:
    faces, count = meshes.faces[meshes.face_surfaces != BASE], meshes.vertices_mm.shape[1]
    a, b, c = (meshes.vertices_mm[ed_phase].T[:, corner] for corner in faces.T)
    areas = np.linalg.norm(crossed(b - a, c - a), axis=0) / 2
    owner, ascending = np.zeros(count, int), np.argsort(areas)
    owner[faces[ascending].ravel()] = np.repeat(ascending, 3)
    return Patches(faces[owner], np.bincount(faces.ravel(), np.repeat(areas, 3), count) / 3)


def _partners(backend: Backend, points: Array, inner_count: int) -> Array:
    """(V,), the nearest vertex of the other surface. The endocardium's come first."""
    xp, points = backend.xp, points - backend.xp.mean(points, axis=1, keepdims=True)
    inner, outer = range(inner_count), range(inner_count, points.shape[1])

    def nearest(pair: tuple[range, range]) -> Array:
        own, other = pair
        others = points[:, other.start : other.stop : PARTNER_STRIDE]
        squared = points[:, own.start : own.stop].T @ (-2 * others)
        squared += xp.sum(others * others, axis=0)
        return other.start + PARTNER_STRIDE * xp.argmin(squared, axis=1)

    size = backend.batch_points // 4  # so that a table of distances stays in a processor's cache
    sides = ((inner, outer), (outer, inner))
    pairs = [(own[i : i + size], other) for own, other in sides for i in range(0, len(own), size)]
    return xp.concat(backend.map(nearest, pairs))


def measure_deformation(
    backend: Backend,
    meshes: Meshes,
    patches: Patches,
    *,
    ed_phase: int,
    axis: Array,
    inner_count: int,
) -> Deformation:
    xp, corners = backend.xp, backend.to_device(patches.corners.T.copy())
    partners = _partners(backend, meshes.coordinates[:, ed_phase, :], inner_count)

    def dot(u: Array, v: Array) -> Array:
        return xp.sum(u * v, axis=0)

    def unit(u: Array) -> Array:
        return u / xp.sqrt(dot(u, u) + 1e-12)

    def edges(phases: slice) -> tuple[Array, Array]:
        a, b, c = (
            xp.take(meshes.coordinates[:, phases, :], corners[i, :], axis=2) for i in range(3)
        )
        return b - a, c - a

    # The two directions at ED, each as a sum of its triangle's edges, which carry it from there.
    first, second = edges(slice(ed_phase, ed_phase + 1))
    normal = crossed(first, second)
    # At the very apex every direction is as good as another, and the first edge decides.
    around = unit(crossed(backend.to_device(axis[:, None, None]), normal) + 1e-3 * first)
    duals = crossed(second, normal), crossed(normal, first)
    shares = [
        [dot(direction, dual) / dot(normal, normal) for dual in duals]
        for direction in (around, crossed(unit(normal), around))
    ]

    def measure(phases: slice) -> Array:
        first, second = edges(phases)
        points, outward = meshes.coordinates[:, phases, :], unit(crossed(first, second))
        across = unit(xp.take(outward, partners, axis=2) - outward)
        thickness_mm = xp.abs(dot(xp.take(points, partners, axis=2) - points, across))
        carried = (u * first + v * second for u, v in shares)
        return xp.stack([thickness_mm, *(xp.sqrt(dot(own, own)) for own in carried)])

    parts = backend.map(measure, backend.phase_batches(len(meshes.vertices_mm), BATCH_COST))
    return Deformation(*backend.to_host(xp.concat(parts, axis=1)))
