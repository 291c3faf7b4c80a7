"""The endocardium or the epicardium at ED, as a surface that is open at the base."""

from dataclasses import dataclass
from itertools import count as counting
from itertools import pairwise

import numpy as np

from myofield.arrays import Array, as_number, components
from myofield.backends.interface import Backend
from myofield.backends.kernels import listed, scattered
from myofield.errors import TopologyError
from myofield.geometry.ed_space import BASE
from myofield.surface import sizes
from myofield.surface.cubes import zero_surface
from myofield.surface.grid import sample_grid

RELAXATIONS = 3
"""Enough to open a sliver, and too few to shrink the surface by more than a projection undoes."""
NOT_ONE_WALL = "the best fit is not one closed wall round one cavity"
STEPS_PER_UNIT = 2**22
"""Of ED-space, in which neighbours are summed as whole numbers."""


@dataclass(frozen=True)
class Cup:
    """One surface's open mesh, as numpy arrays."""

    vertices: Array
    """(V, 3) in ED-space."""
    faces: Array
    """(F, 3), facing away from the cavity."""
    rim: Array
    """(R,), the vertices on the base, anticlockwise."""


def _relaxed(
    backend: Backend, places: Array, source: Array, target: Array, counted: Array
) -> Array:
    """Move vertices (3, V) towards their neighbours, which removes Marching Cubes' slivers.

    Slivers would turn over when the wall contracts. Each edge (E,) that is `counted` draws its
    source to its target.
    """
    xp, count = backend.xp, places.shape[1]
    source = xp.where(counted, source, count)

    def summed(values: Array) -> Array:
        sums = backend.on_raw(scattered, source, values, count + 1)
        return xp.astype(sums[:, :-1], xp.float32)

    pull = 0.7 / STEPS_PER_UNIT / xp.maximum(summed(xp.astype(counted[None, :], xp.int32)), 1.0)
    for _ in range(RELAXATIONS):
        steps = xp.astype(places * STEPS_PER_UNIT, xp.int32)
        places = 0.3 * places + pull * summed(xp.take(steps, target, axis=1))
    return places


def _projected(
    backend: Backend, vertices: Array, field: Array, rim: Array, rank: Array, shape_code: Array
) -> Array:
    """Newton's method puts every vertex on its surface, and the `rim` (R,) on the base as well.

    `field` (V + R, 3) picks each vertex's surface and then the base, and `rank` (V,) is a vertex's
    place on the rim, or -1.
    """
    xp, count = backend.xp, vertices.shape[0]

    def points() -> Array:
        return xp.concat([vertices, xp.take(vertices, rim, axis=0)])[None, ...]

    upward = xp.astype(rank > -1, xp.float32)[:, None] * backend.to_device(np.array([0.0, 0, 1]))
    rank = xp.maximum(rank, 0)
    value, slope = backend.run_in_batches(
        "shape_gradient", points=points(), field=field[None, ...], shape_code=shape_code
    )
    rise, level = slope[0, :count, 2], slope[0, :count, :] * (1 - upward)
    inward = level / (xp.sum(level * level, axis=1, keepdims=True) + 1e-3)

    def step(value: Array) -> Array:
        sink = upward * xp.take(value[0, count:] / slope[0, count:, 2], rank)[:, None]
        return sink + inward * (value[0, :count] - rise * sink[:, 2])[:, None]

    vertices = vertices - step(value)
    # The fields are nearly linear over a cell, so a second step with the same slopes suffices.
    (fields,) = backend.run_in_batches("shape", points=points(), shape_code=shape_code)
    return vertices - step(xp.sum(fields * field, axis=2))


def _cups(backend: Backend, shape_code: Array, surfaces: int, room: int | None) -> list[Array]:
    """Vertices (V, 3), faces (3, F), the rims' edges (2, R), and how many of each (3, surfaces)."""
    xp, (points, fields) = backend.xp, sample_grid(backend, shape_code)
    layers, points = points.shape[2], xp.reshape(points, (-1, 3))
    # The grids lie side by side, and no surface reaches the faces at which they meet.
    field = xp.concat([fields[..., surface] for surface in range(surfaces)])
    start, end, share, corners = zero_surface(backend, field, room)
    surface, on_rim = start // points.shape[0], (start + 1) // layers > start // layers
    start, end = (
        components(xp.take(points, nodes - surface * points.shape[0], axis=0))
        for nodes in (start, end)
    )

    source = xp.reshape(corners, (-1,))
    target = xp.concat([corners[1, :], corners[2, :], corners[0, :]])
    real, from_rim = source != target, xp.take(on_rim, source)
    along = real & from_rim & xp.take(on_rim, target)
    edges = backend.on_raw(listed, along, room and room // sizes.VERTICES_PER_RIM)
    rim, ahead = xp.take(target, edges), xp.take(source, edges)
    # The rim's vertices move along the rim, whose edges are listed in only one direction.
    places = _relaxed(
        backend,
        start + (end - start) * share,
        xp.concat([source, rim]),
        xp.concat([target, ahead]),
        xp.concat([along | (real & ~from_rim), edges >= 0]),
    )

    numbers = backend.to_device(np.arange(1, edges.shape[0] + 1, dtype=np.int32)[None])
    rank = backend.on_raw(
        scattered, rim, xp.where(edges < 0, 0, numbers), share.shape[0], "maximum"
    )
    every = backend.to_device(np.arange(3, dtype=np.int32))
    picked = as_number(xp.concat([surface, 0 * edges + BASE])[:, None] == every)
    vertices = _projected(backend, places.T, picked, rim, rank[0, :] - 1, shape_code)
    owners = (
        surface,
        xp.where(real[: corners.shape[1]], xp.take(surface, corners[0, :]), -1),
        xp.where(edges < 0, -1, xp.take(surface, rim)),
    )
    counts = [xp.sum(as_number(each == every[:surfaces, None]), axis=1) for each in owners]
    indices = (xp.astype(index, xp.float32) for index in (corners, xp.stack([rim, ahead])))
    return [vertices, *indices, xp.stack(counts)]


def _rim_in_order(rim: Array, ahead: Array) -> Array:
    """A rim's vertices, anticlockwise, from the one that lies `ahead` of each."""
    if len(rim) < 3:
        raise TopologyError("the best fit is closed at the base, which a left ventricle is not")
    following = dict(zip(rim.tolist(), ahead.tolist(), strict=True))
    walk = [vertex := min(following)]
    walk += [vertex := following.get(vertex, walk[0]) for _ in range(len(rim) - 1)]
    if len(set(walk)) < len(rim) or following.get(vertex) != walk[0]:
        raise TopologyError(NOT_ONE_WALL)
    return np.array(walk, np.int32)


def mesh_cups(backend: Backend, shape_code: Array, surfaces: int) -> list[Cup]:
    """The meshes of the first so many of the shape network's `surfaces`.

    Raises `TopologyError` unless each is one cup.
    """
    for doublings in counting():
        room = sizes.VERTICES[-1] << doublings if backend.pads else None
        vertices, corners, rims, counts = backend.replayed(_cups, shape_code, surfaces, room)
        if (counts.sum(axis=1) < (len(vertices), corners.shape[1], rims.shape[1])).all():
            break
    # A rim's edges are listed by their places in their faces, and not by surface.
    rim, ahead = rims[:, : int(counts[2].sum())].astype(np.int32)
    cups, ends = [], [(0, 0), *counts[:2].T.cumsum(axis=0).astype(int).tolist()]
    for (first, first_face), (stop, face_stop) in pairwise(ends):
        faces = np.stack(
            corners[:, first_face:face_stop] - first, axis=1, dtype="i4", casting="unsafe"
        )
        own = (rim >= first) & (rim < stop)
        cups.append(Cup(vertices[first:stop], faces, _rim_in_order(rim[own], ahead[own]) - first))
        # Marching Cubes leaves no hole but the rim, so Euler's formula says whether it is a disc.
        if len(faces) != 2 * (stop - first) - len(cups[-1].rim) - 2:
            raise TopologyError(NOT_ONE_WALL)
    return cups
