"""Measures of meshes. Distances are in the meshes' own unit."""

import numpy as np
import trimesh
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from myofield import Reconstruction
from myofield.arrays import Array

NEAREST_FACES = 12


def meshes(reconstruction: Reconstruction) -> list[trimesh.Trimesh]:
    return [
        trimesh.Trimesh(v, reconstruction.faces, process=False) for v in reconstruction.vertices_mm
    ]


def samples(mesh: trimesh.Trimesh, count: int, seed: int = 0) -> Array:
    """Points (count, 3), even by area."""
    return trimesh.sample.sample_surface(mesh, count, seed=seed)[0]


def spread_out(points: Array, count: int) -> Array:
    """Some of the points (N, 3), each the farthest from those before it."""
    chosen, apart = [0], np.full(len(points), np.inf)
    while len(chosen) < count:
        apart = np.minimum(apart, cdist(points[chosen[-1], None], points)[0])
        chosen.append(int(apart.argmax()))
    return points[chosen]


def distances(points: Array, mesh: trimesh.Trimesh) -> Array:
    """From each point (N, 3) to the surface: an upper bound, exact on an even mesh."""
    _, faces = KDTree(mesh.triangles_center).query(points, NEAREST_FACES)
    repeated = np.repeat(points, NEAREST_FACES, axis=0)
    nearest = trimesh.triangles.closest_point(mesh.triangles[faces.ravel()], repeated)
    return np.nanmin(np.linalg.norm(nearest - repeated, axis=1).reshape(faces.shape), axis=1)


def surface_distances(
    a: trimesh.Trimesh, b: trimesh.Trimesh, count: int = 2000
) -> tuple[Array, Array]:
    """Points (2 * count, 3) of both surfaces, and the distance of each from the other surface."""
    on_a, on_b = samples(a, count), samples(b, count)
    return np.vstack([on_a, on_b]), np.concatenate([distances(on_a, b), distances(on_b, a)])


def dice(a: Array, b: Array) -> float:
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


def chamfer(a: Array, b: Array) -> float:
    """The mean distance to the nearest point of the other cloud, averaged over both ways."""
    return float(KDTree(a).query(b)[0].mean() + KDTree(b).query(a)[0].mean()) / 2


def earth_movers(a: Array, b: Array) -> float:
    """The mean distance under the best one-to-one match of two clouds of one size."""
    cost = cdist(a, b)
    return float(cost[linear_sum_assignment(cost)].mean())


def crossing_faces(mesh: trimesh.Trimesh) -> int:
    """How many pairs of faces with no common vertex pass through one another."""
    corners, centres = mesh.triangles, mesh.triangles_center
    reach = np.linalg.norm(corners - centres[:, None], axis=2).max(axis=1)
    # Of two faces that meet, the larger has the other's centre within twice its own reach.
    near = KDTree(centres).query_ball_point(centres, 2 * reach)
    first = np.repeat(np.arange(len(near)), [len(faces) for faces in near])
    second = np.concatenate(near)
    touch = np.linalg.norm(centres[first] - centres[second], axis=1) < reach[first] + reach[second]
    first, second = first[touch], second[touch]
    apart = (mesh.faces[first, :, None] != mesh.faces[second, None]).all(axis=(1, 2))
    first, second = np.unique(np.sort([first[apart], second[apart]], axis=0), axis=1)

    def side(a: Array, b: Array, c: Array, d: Array) -> Array:
        return np.sign(np.einsum("nk,nk->n", np.cross(b - a, c - a), d - a))

    crossed = np.zeros(len(first), bool)
    for edges, faces in ((first, second), (second, first)):
        a, b, c = corners[faces].transpose(1, 0, 2)
        for i in range(3):
            p, q = corners[edges, i], corners[edges, i - 1]
            through = side(a, b, c, p) * side(a, b, c, q) < 0
            turns = side(p, q, a, b) + side(p, q, b, c) + side(p, q, c, a)
            crossed |= through & (np.abs(turns) == 3)
    return int(crossed.sum())


def is_sound(mesh: trimesh.Trimesh) -> bool:
    """Closed, of genus 0, facing outwards, and nowhere through itself."""
    closed = mesh.is_watertight and mesh.is_winding_consistent and mesh.euler_number == 2
    return bool(closed and mesh.volume > 0 and not crossing_faces(mesh))
