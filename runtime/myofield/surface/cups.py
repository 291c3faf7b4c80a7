"""The endocardium or the epicardium at ED, as a surface that is open at the base."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array, namespace
from myofield.backends.interface import Backend
from myofield.errors import TopologyError
from myofield.geometry.ed_space import BASE
from myofield.surface.cubes import zero_surface
from myofield.surface.grid import Grid

MOST_NEIGHBOURS = 10
"""That a vertex is drawn towards. Marching Cubes hardly ever gives it more."""
RELAXATIONS = 3
"""Enough to open a sliver, and too few to shrink the surface by more than a projection undoes."""
PROJECTIONS = 2
"""The fields are nearly linear over a cell, so two steps of Newton's method suffice."""


@dataclass(frozen=True)
class Cup:
    """One surface's open mesh, as arrays on the backend."""

    vertices: Array
    """(V, 3) in ED-space."""
    faces: Array
    """(F, 3), facing away from the cavity."""
    rim: Array
    """(R,), the vertices on the base, anticlockwise."""


def _relaxed(vertices: Array, faces: Array, on_rim: Array) -> Array:
    """Move vertices towards the middle of their neighbours, which removes Marching Cubes' slivers.

    Slivers would turn over when the wall contracts. The rim's vertices move along the rim.
    """
    xp = namespace(vertices)
    source, target = xp.reshape(faces, (-1,)), xp.reshape(xp.roll(faces, -1, axis=1), (-1,))
    from_rim = xp.take(on_rim, source)
    along = from_rim & xp.take(on_rim, target)
    # An edge inside the cup is listed in both directions, but an edge of the rim in only one.
    source, target = (
        xp.concat([a[along | ~from_rim], b[along]]) for a, b in ((source, target), (target, source))
    )
    order = xp.argsort(source, stable=True)
    source, target = xp.take(source, order), xp.take(target, order)
    starts = xp.searchsorted(source, xp.arange(vertices.shape[0] + 1))
    slots = starts[:-1, None] + xp.arange(MOST_NEIGHBOURS)
    weights = xp.astype(slots < starts[1:, None], xp.float32)[:, None, :]
    weights = weights / xp.sum(weights, axis=2, keepdims=True)
    neighbours = xp.take(target, xp.reshape(xp.minimum(slots, target.shape[0] - 1), (-1,)))
    for _ in range(RELAXATIONS):
        around = xp.reshape(xp.take(vertices, neighbours, axis=0), (-1, MOST_NEIGHBOURS, 3))
        vertices = 0.3 * vertices + 0.7 * (weights @ around)[:, 0, :]
    return vertices


def _projected(
    backend: Backend, vertices: Array, on_rim: Array, surface: int, shape_code: Array
) -> Array:
    """Newton's method puts every vertex on its surface, and the rim on the base as well."""
    xp, count = backend.xp, vertices.shape[0]
    rim = xp.nonzero(on_rim)[0]
    rank = xp.maximum(xp.cumulative_sum(xp.astype(on_rim, xp.int64)) - 1, 0)
    field = backend.to_device(
        np.repeat(np.eye(3)[[surface, BASE]], [count, rim.shape[0]], axis=0)[None]
    )
    upward = xp.astype(on_rim, xp.float32)[:, None] * backend.to_device(np.array([0.0, 0, 1]))
    for _ in range(PROJECTIONS):
        points = xp.concat([vertices, xp.take(vertices, rim, axis=0)])[None, ...]
        value, slope = backend.run_in_batches(
            "shape_gradient", points=points, field=field, shape_code=shape_code
        )
        sink = upward * xp.take(value[0, count:] / slope[0, count:, 2], rank)[:, None]
        value, slope = value[0, :count], slope[0, :count, :]
        value, slope = value - slope[:, 2] * sink[:, 2], slope * (1 - upward)
        vertices = vertices - sink - slope * (value / (xp.vecdot(slope, slope) + 1e-3))[:, None]
    return vertices


def _rim_in_order(faces: Array, on_rim: Array) -> Array:
    """The rim's vertices, anticlockwise. Each pass doubles the length walked along its edges."""
    xp = namespace(faces)
    source, target = xp.reshape(faces, (-1,)), xp.reshape(xp.roll(faces, -1, axis=1), (-1,))
    along = xp.take(on_rim, source) & xp.take(on_rim, target)
    order = xp.argsort(target[along])
    rim, following = xp.take(target[along], order), xp.take(source[along], order)
    if rim.shape[0] < 3:
        raise TopologyError("the best fit is closed at the base, which a left ventricle is not")
    leap = xp.searchsorted(rim, following) % rim.shape[0]
    walk = xp.zeros(1, dtype=leap.dtype)
    while walk.shape[0] < rim.shape[0]:
        walk, leap = xp.concat([walk, xp.take(leap, walk)]), xp.take(leap, leap)
    return xp.take(rim, walk[: rim.shape[0]])


def mesh_cup(backend: Backend, grid: Grid, surface: int, shape_code: Array) -> Cup:
    xp, layers = backend.xp, grid.points.shape[2]
    start, end, share, faces = zero_surface(backend, grid.fields[..., surface])
    on_rim = start % layers == layers - 1
    rim = _rim_in_order(faces, on_rim)
    start, end = (
        xp.take(xp.reshape(grid.points, (-1, 3)), nodes, axis=0) for nodes in (start, end)
    )
    vertices = _relaxed(start + (end - start) * share[:, None], faces, on_rim)
    return Cup(_projected(backend, vertices, on_rim, surface, shape_code), faces, rim)
