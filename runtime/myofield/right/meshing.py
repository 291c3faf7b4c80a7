"""The right ventricle's closed mesh: its dome, by Marching Cubes, and the floor beneath it."""

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.data.model import Cycle
from myofield.data.reconstruction import CavityMesh
from myofield.geometry.ed_space import BASE_Z
from myofield.right.unrolling import Unrolling, dome_pose
from myofield.surface.cups import mesh_cups
from myofield.surface.tracking import carry

FLOOR_RINGS = 9
"""From the rim to the middle. Their faces are then too small to cut into the curved septum."""


def floored(dome: Array, faces: Array, rim: Array) -> tuple[Array, Array]:
    """Close domes (T, V, 3) in ED-space with rings from the `rim` (R,) to the floor's middle."""
    middle = np.array([0, 0, BASE_Z], dome.dtype)
    shares = np.arange(FLOOR_RINGS - 1, 0, -1, dtype=dome.dtype)[:, None, None] / FLOOR_RINGS
    rings = (middle + shares * (dome[:, None, rim] - middle)).reshape(len(dome), -1, 3)
    added = dome.shape[1] + np.arange(rings.shape[1] + 1)
    here = np.vstack([rim, added[:-1].reshape(-1, len(rim))])
    beside = np.roll(here, -1, axis=1)
    corners = [
        (here[:-1], beside[:-1], beside[1:]),
        (here[:-1], beside[1:], here[1:]),
        (here[-1], beside[-1], np.full(len(rim), added[-1])),
    ]
    vertices = np.concatenate([dome, rings, np.tile(middle, (len(dome), 1, 1))], axis=1)
    return vertices, np.vstack([faces, *(np.stack(c, axis=-1).reshape(-1, 3) for c in corners)])


def rolled_mesh(flat_mm: Array, faces: Array, unrolling: Unrolling) -> CavityMesh:
    """A closed mesh (T, V, 3) in unrolled space, with the faces of its ED-space, in the patient."""
    vertices_mm = unrolling.roll(flat_mm, np.arange(len(flat_mm))[:, None])
    # ED-space's z points down at the floor, which is one mirroring.
    return CavityMesh(vertices_mm, faces[:, ::-1] if np.linalg.det(unrolling.axes) > 0 else faces)


def mesh_right(
    backend: Backend, shape_code: Array, unit_mm: Array, unrolling: Unrolling, cycle: Cycle
) -> CavityMesh:
    """The cavity at each phase of a cycle that has the right ventricle's codes.

    Raises `TopologyError` unless it is one closed surface.
    """
    (cup,) = mesh_cups(backend, shape_code, 1)
    moved = carry(backend, cup.vertices, cycle.motion_codes, cycle.tau)
    vertices, faces = floored(moved, cup.faces, cup.rim)
    return rolled_mesh(dome_pose(unit_mm).ed_to_patient(vertices), faces, unrolling)
