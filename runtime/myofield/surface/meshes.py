"""Mesh the fitted wall once, at ED, and carry its vertices through the phases."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.data.model import Cycle
from myofield.errors import TopologyError
from myofield.geometry.ed_space import BASE, ENDO
from myofield.surface.tracking import carry
from myofield.surface.wall import Wall


@dataclass(frozen=True)
class Meshes:
    """The wall in every phase. The first three are numpy arrays, as in `Reconstruction`."""

    vertices_mm: Array
    faces: Array
    face_surfaces: Array
    coordinates: Array
    """(3, T, V), the vertices again, on the backend."""


def cavity_rim(faces: Array, face_surfaces: Array) -> Array:
    """The indices of the vertices at which the endocardium meets the base."""
    return np.intersect1d(faces[face_surfaces == ENDO], faces[face_surfaces == BASE])


def _check_sphere(faces: Array, vertices: int) -> None:
    """Raise unless every edge has one face on either side, and the genus is 0."""
    source, target = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    forward, backward = np.sort(source * vertices + target), np.sort(target * vertices + source)
    closed = np.array_equal(forward, backward) and (np.diff(forward) > 0).all()
    if not closed or 2 * vertices - len(faces) != 4:
        raise TopologyError("the best fit is not one closed wall round one cavity")


def build_meshes(backend: Backend, wall: Wall, ed_to_patient: Array, cycle: Cycle) -> Meshes:
    """The wall at each phase of the cycle."""
    xp, put = backend.xp, backend.to_device
    moved = carry(backend, wall.vertices, put(cycle.motion_codes), put(cycle.tau))
    vertices_mm = moved @ put(ed_to_patient[:3]) + put(ed_to_patient[3])
    coordinates = xp.stack([vertices_mm[..., axis] for axis in range(3)])
    vertices_mm, faces, surfaces = map(
        backend.to_host, (vertices_mm, wall.faces, wall.face_surfaces)
    )
    _check_sphere(faces, vertices_mm.shape[1])
    if np.linalg.det(ed_to_patient[:3]) < 0:  # a mirror turns the faces inside out
        faces = faces[:, ::-1]
    return Meshes(vertices_mm, faces, surfaces, coordinates)
