"""Any closed mesh of the wall, resampled onto the grid of `walls`, so that subjects correspond."""

import numpy as np
import trimesh
from scipy.spatial import KDTree

from myofield.arrays import Array
from myofield.data.study import Plane
from myofield.errors import InputError
from myofield.geometry.slices import plane_axes
from myofield_training.walls import AZIMUTH, ROW_FRACTION

RIM_COSINES = (0.95, 0.9, 0.8, 0.7, 0.55, 0.4)
"""How squarely a face must look at the base to be the rim's: the first that parts the wall."""


def find_opening(mesh: trimesh.Trimesh) -> Plane:
    """The base, with its normal outwards: where the convex hull spans empty space."""
    hull = mesh.convex_hull
    points, faces = trimesh.sample.sample_surface(hull, 4000, seed=0)[:2]
    weights = KDTree(mesh.vertices).query(points)[0] ** 6
    return Plane(np.average(points, 0, weights), np.average(hull.face_normals[faces], 0, weights))


def _cups(mesh: trimesh.Trimesh, up: Array) -> list[Array]:
    """The faces of the endocardium and of the epicardium: what the rim keeps apart."""
    height = mesh.triangles_center @ up
    upper = height > (height.min() + height.max()) / 2
    for cosine in RIM_COSINES:
        sides = np.flatnonzero(~(upper & (mesh.face_normals @ up > cosine)))
        pieces = trimesh.graph.connected_components(mesh.face_adjacency, nodes=sides)
        pieces = sorted(pieces, key=lambda piece: mesh.area_faces[piece].sum())[-2:]
        if len(pieces) == 2 and mesh.area_faces[pieces[0]].sum() > 0.05 * mesh.area:
            return pieces
    raise InputError("it is not a cup with an inner and an outer surface")


def _rim(faces: Array) -> Array:
    """The vertices of a surface's longest border."""
    edges = np.sort(trimesh.geometry.faces_to_edges(faces), axis=1)
    border = edges[trimesh.grouping.group_rows(edges, require_count=1)]
    return max(trimesh.graph.connected_components(border), key=len)


def _grid(vertices: Array, faces: Array, up: Array, followers: Array) -> Array:
    """(T, ROWS, COLUMNS, 3): one surface's grid, carried by the vertices `followers` (T, V, 3)."""
    own, rim = np.unique(faces), _rim(faces)
    apex = vertices[
        own[np.linalg.norm(vertices[own] - vertices[rim].mean(axis=0), axis=1).argmax()]
    ]
    from_apex = np.linalg.norm(vertices - apex, axis=1)
    level = from_apex / (from_apex + KDTree(vertices[rim]).query(vertices)[0])
    start, end = trimesh.geometry.faces_to_edges(faces).T
    across = plane_axes(up).T @ np.array([1, 1j])
    stacked = np.concatenate([vertices[None], followers]).transpose(1, 0, 2)
    rows = []
    for fraction in ROW_FRACTION * (1 - 1e-9):
        crossing = (level[start] < fraction) & (level[end] >= fraction)
        low, high = start[crossing], end[crossing]
        share = ((fraction - level[low]) / (level[high] - level[low]))[:, None, None]
        ring = stacked[low] + share * (stacked[high] - stacked[low])
        flat = ring[:, 0] @ across
        angle = np.angle(flat - flat.mean())
        columns = [
            np.interp(AZIMUTH, angle, c, period=2 * np.pi)
            for c in ring[:, 1:].reshape(len(ring), -1).T
        ]
        rows.append(np.reshape(columns, (len(followers), 3, -1)))
    return np.transpose(rows, (1, 0, 3, 2))


def walls_from_mesh(mesh: trimesh.Trimesh, up: Array, followers: Array | None = None) -> Array:
    """Walls (T, 2, ROWS, COLUMNS, 3): the mesh's own, or those of its vertices at T other times."""
    followers = mesh.vertices[None] if followers is None else followers
    return np.stack(
        [_grid(mesh.vertices, mesh.faces[cup], up, followers) for cup in _cups(mesh, up)], axis=1
    )
