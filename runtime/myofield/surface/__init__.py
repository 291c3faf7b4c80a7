"""Mesh the fitted wall once, at ED, and carry its vertices through the phases."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.errors import TopologyError
from myofield.fit import Fit
from myofield.priors import Priors
from myofield.surface.tracking import carry
from myofield.surface.wall import mesh_wall


@dataclass(frozen=True)
class Meshes:
    """On the host, as in `Reconstruction`."""

    vertices_mm: Array
    faces: Array
    face_surfaces: Array


def _check_sphere(faces: Array, vertices: int) -> None:
    """Raise unless every edge has one face on either side, and the genus is 0."""
    source, target = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    forward, backward = np.sort(source * vertices + target), np.sort(target * vertices + source)
    closed = np.array_equal(forward, backward) and (np.diff(forward) > 0).all()
    if not closed or 2 * vertices - len(faces) != 4:
        raise TopologyError("the best fit is not one closed wall round one cavity")


def build_meshes(backend: Backend, priors: Priors, fit: Fit, tau: Array) -> Meshes:
    """The wall at each of the phases tau (T,)."""
    put = backend.to_device
    wall = mesh_wall(backend, put(fit.shape_code))
    moved = carry(backend, wall.vertices, put(fit.motion_codes(priors, tau)), put(tau))
    vertices_mm = moved @ put(fit.ed_to_patient[:3]) + put(fit.ed_to_patient[3])
    meshes = Meshes(*map(backend.to_host, (vertices_mm, wall.faces, wall.face_surfaces)))
    _check_sphere(meshes.faces, vertices_mm.shape[1])
    return meshes
