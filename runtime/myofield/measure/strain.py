"""Wall thickness and strain at every vertex, on the backend.

Each vertex stands for the largest triangle that it belongs to. Vectors are (3, phases, V).
"""

from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, components, crossed, taken
from myofield.backends.interface import Backend, slices
from myofield.backends.kernels import scattered
from myofield.measure.volumes import BATCH_COST
from myofield.surface.sizes import VERTICES

PARTNER_STRIDE = 3
"""Thickness is taken along the normals, so a partner a millimetre to the side does as well."""
STEPS_PER_MM2 = 2**16
"""In which areas are summed as whole numbers."""


class Side(NamedTuple):
    """The vertices of one surface, and those of the other among which their partners are sought."""

    vertices: Array
    others: Array


class Sides(NamedTuple):
    """Both surfaces, as an argument of a backend's work."""

    inner: Side
    outer: Side
    slots: Array
    """(V,), where each vertex is among those of the one and then of the other."""

    @classmethod
    def of(cls, backend: Backend, inner_count: int, count: int) -> "Sides":
        """For `count` vertices, of which the first are the endocardium's."""

        def padded(first: int, stop: int, stride: int = 1) -> Array:
            room = backend.capacity(stop - first, VERTICES[-1:])
            index = np.arange(first, first + room, stride, dtype=np.int32)
            index[-(-(stop - first) // stride) :] = first
            return index

        inner = Side(padded(0, inner_count), padded(inner_count, count, PARTNER_STRIDE))
        outer = Side(padded(inner_count, count), padded(0, inner_count, PARTNER_STRIDE))
        slots = np.arange(backend.capacity(count, VERTICES), dtype=np.int32)
        slots[inner_count:count] += len(inner.vertices) - inner_count
        return cls(inner, outer, slots)


def find_patches(
    backend: Backend, at_ed: Array, faces: Array, counted: Array
) -> tuple[Array, Array]:
    """The piece of surface that each vertex stands for, among the faces (F, 3) that are `counted`.

    Returns its triangle (3, V), and a third of the area (V,) of every triangle round it, in mm².
    """
    xp, count, corners = (
        backend.xp,
        at_ed.shape[1],
        backend.xp.astype(components(faces), backend.xp.int32),
    )
    a, b, c = (xp.take(at_ed, corners[i, :], axis=1) for i in range(3))
    normals = crossed(b - a, c - a)
    areas = xp.sqrt(xp.sum(normals * normals, axis=0)) * (STEPS_PER_MM2 / 2)
    areas, index = xp.astype(areas * counted, xp.int32), xp.reshape(corners, (-1,))

    def at_corners(values: Array, how: str) -> Array:
        spread = xp.reshape(xp.broadcast_to(values, corners.shape), (1, -1))
        return backend.on_raw(scattered, index, spread, count, how)[0, :]

    numbers = backend.to_device(np.arange(faces.shape[0], dtype=np.int32))
    is_largest = taken(at_corners(areas, "maximum"), corners) == areas
    owner = at_corners(xp.where(is_largest, numbers, 0), "maximum")
    area_mm2 = xp.astype(at_corners(areas, "add"), xp.float32) / (3 * STEPS_PER_MM2)
    return xp.take(corners, owner, axis=1), area_mm2


def _partners(backend: Backend, at_ed: Array, sides: tuple[Side, Side]) -> Array:
    """For each vertex of one side and then of the other, the nearest of its `others`."""
    xp = backend.xp
    size = backend.batch_points // 4  # so that a table of distances stays in a processor's cache

    def nearest(side: Side) -> list[Array]:
        points, others = (xp.take(at_ed, index, axis=1) for index in side)
        # One product gives each squared distance, less what is the same for a whole row.
        points = xp.concat([points, xp.ones((1, points.shape[1]), dtype=xp.float32)])
        others = xp.concat([-2 * others, xp.sum(others * others, axis=0, keepdims=True)])
        return [
            xp.take(side.others, xp.argmin(points[:, run].T @ others, axis=1))
            for run in slices(points.shape[1], size)
        ]

    return xp.concat([part for parts in backend.map(nearest, sides) for part in parts])


def deformation(
    backend: Backend, vertices_mm: Array, at_ed: Array, corners: Array, axis: Array, sides: Sides
) -> Array:
    """(3, T, V): thickness in mm, and the circumferential and longitudinal stretches L / L0.

    `at_ed` (3, V) is about a point near the wall, and `axis` (3,) points to the base.
    """
    xp = backend.xp
    partners = xp.take(_partners(backend, at_ed, sides[:2]), sides.slots)

    def dot(u: Array, v: Array) -> Array:
        return xp.sum(u * v, axis=0)

    def unit(u: Array) -> Array:
        return u / xp.sqrt(dot(u, u) + 1e-12)

    def edges(points: Array) -> tuple[Array, Array]:
        a, b, c = (xp.take(points, corners[i, :], axis=2) for i in range(3))
        return b - a, c - a

    # The two directions at ED, each as a sum of its triangle's edges, which carry it from there.
    first, second = edges(at_ed[:, None, :])
    normal = crossed(first, second)
    # At the very apex every direction is as good as another, and the first edge decides.
    around = unit(crossed(axis[:, None, None], normal) + 1e-3 * first)
    duals = crossed(second, normal), crossed(normal, first)
    shares = [
        [dot(direction, dual) / dot(normal, normal) for dual in duals]
        for direction in (around, crossed(unit(normal), around))
    ]

    def measure(phases: slice) -> Array:
        first, second = edges(points := components(vertices_mm[phases, ...]))
        outward = unit(crossed(first, second))
        across = unit(xp.take(outward, partners, axis=2) - outward)
        thickness_mm = xp.abs(dot(xp.take(points, partners, axis=2) - points, across))
        carried = (u * first + v * second for u, v in shares)
        return xp.stack([thickness_mm, *(xp.sqrt(dot(own, own)) for own in carried)])

    batches = backend.phase_batches(vertices_mm.shape[0], BATCH_COST)
    return xp.concat(backend.map(measure, batches), axis=1)
