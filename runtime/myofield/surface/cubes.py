"""Marching Cubes, in array operations on a backend.

Every cube face with two diagonal corners inside keeps them apart. Neighbouring cubes therefore
agree, and the surface has no holes.
"""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, taken
from myofield.backends.interface import Backend
from myofield.backends.kernels import listed, scattered

MOST_TRIANGLES = 5
"""That any of the 256 cases has."""
Edge = frozenset[int]
"""Two corners. Bit `axis` of a corner's number says which end of that axis it is at."""


class Crossings(NamedTuple):
    """V vertices, each on the grid's edge between two nodes, and the F faces that join them.

    Both lists end in padding, unless they had too little room.
    """

    start: Array
    end: Array
    """(V,), indices into the flattened grid. Those of padding are -1."""
    share: Array
    """(V,), of the way from start to end."""
    corners: Array
    """(3, F), of faces that look towards positive values. Those of padding are 0."""


def _sides() -> list[list[int]]:
    """The corners of each face of the cube, anticlockwise from outside."""
    sides = []
    for axis, high in product(range(3), (0, 1)):
        u, v = 1 << (axis + 1) % 3, 1 << (axis + 2) % 3
        sides.append([high << axis | corner for corner in (0, u, u | v, v)][:: 1 if high else -1])
    return sides


def _triangles(case: int, sides: list[list[int]]) -> list[tuple[Edge, Edge, Edge]]:
    """For the cube whose inside corners are the bits of `case`."""
    following: dict[Edge, Edge] = {}
    for side in sides:
        edges = [(side[i - 1], side[i]) for i in range(4)]
        cut = [(a, b) for a, b in edges if (case >> a ^ case >> b) & 1]
        for entering, leaving in zip(cut, cut[1:] + cut[:1], strict=True):
            if case >> entering[1] & 1:
                following[frozenset(entering)] = frozenset(leaving)
    triangles = []
    while following:
        loop = [next(iter(following))]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        # A diagonal that lay in a face of the cube could be the neighbour's as well.
        while any(loop[0] | far <= set(side) for far in loop[2:-1] for side in sides):
            loop.append(loop.pop(0))
        triangles += [(loop[0], loop[i], loop[i + 1]) for i in range(1, len(loop) - 1)]
    return triangles


@cache
def _table() -> Array:
    """(256, MOST_TRIANGLES, 3, 2): the corners of each vertex's edge, or -1."""
    table, sides = np.full((256, MOST_TRIANGLES, 3, 2), -1), _sides()
    for case in range(256):
        for slot, triangle in enumerate(_triangles(case, sides)):
            table[case, slot] = [sorted(edge) for edge in triangle]
    return table


@cache
def _edge_offsets(rows: int, layers: int) -> Array:
    """(3, 256, MOST_TRIANGLES): `_table` as numbers of edges in a grid's first cube, or -1.

    An edge's number is 3 times its first node, plus its axis.
    """
    low, high = _table().transpose(3, 2, 0, 1)
    nodes = (low[..., None] >> np.arange(3) & 1) @ (rows * layers, layers, 1)
    return np.where(low < 0, -1, 3 * nodes + (high - low) // 2).astype(np.int32, order="C")


@cache
def _has_next(shape: tuple[int, ...]) -> Array:
    """(3, nodes): whether a node of a grid has a neighbour further along each axis."""
    return np.indices(shape).reshape(3, -1) < np.subtract(shape, 1)[:, None]


def zero_surface(backend: Backend, field: Array, room: int | None = None) -> Crossings:
    """Of a field (X, Y, Z). The surface is open where it meets the grid's faces.

    A backend that pads needs the `room` for vertices. Faces get twice that.
    """
    xp, (_, rows, layers) = backend.xp, field.shape
    strides, has_next = (rows * layers, layers, 1), backend.to_device(_has_next(field.shape))

    def following(values: Array, axis: int) -> Array:
        return xp.concat([values[strides[axis] :], values[: strides[axis]]])

    inside = xp.reshape(field, (-1,)) < 0
    crossed = [(inside != following(inside, axis)) & has_next[axis, :] for axis in range(3)]
    edges = backend.on_raw(listed, xp.stack(crossed, axis=1), room)
    start = edges // 3
    steps = xp.take(backend.to_device(np.array(strides, np.int32)), edges - 3 * start)
    end = xp.where(edges < 0, start, start + steps)
    here, there = taken(field, start), taken(field, end)

    case = xp.astype(inside, xp.uint8)
    for axis in range(3):
        case = case + 2**2**axis * following(case, axis)
    is_cube = has_next[0, :] & has_next[1, :] & has_next[2, :]
    cubes = backend.on_raw(listed, (case > 0) & (case < 255) & is_cube, room and 2 * room)
    case = xp.where(cubes < 0, 0, xp.astype(xp.take(case, cubes), xp.int32))
    offsets = xp.take(backend.to_device(_edge_offsets(rows, layers)), case, axis=1)
    triangles = backend.on_raw(listed, offsets[0, ...] >= 0, room and 2 * room)
    corners = xp.take(xp.reshape(offsets, (3, -1)), triangles, axis=1)
    corners = corners + 3 * xp.take(cubes, triangles // MOST_TRIANGLES)

    # Edges count from 1 here, so that padding has a place of its own.
    numbers = backend.to_device(np.arange(edges.shape[0], dtype=np.int32)[None])
    numbers = xp.where(edges < 0, 0, numbers)
    vertex_of = backend.on_raw(scattered, edges + 1, numbers, 3 * inside.shape[0] + 1)
    corners = taken(vertex_of, xp.where(triangles < 0, 0, corners + 1))
    return Crossings(start, end, here / xp.where(edges < 0, 1.0, here - there), corners)
