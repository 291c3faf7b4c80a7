"""The wall's meshes, and what follows from their faces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from myofield.arrays import Array, Padded
from myofield.backends.interface import Backend
from myofield.geometry.ed_space import BASE, ENDO
from myofield.surface import sizes


@dataclass(frozen=True)
class Meshes:
    """The wall in every phase. They are numpy arrays, as in `Reconstruction`."""

    vertices_mm: Array
    faces: Array
    face_surfaces: Array

    @cached_property
    def inner_count(self) -> int:
        """How many vertices the endocardium has. They come first."""
        return int(self.faces.compress(self.face_surfaces == ENDO, axis=0).max()) + 1

    @cached_property
    def rims(self) -> Array:
        """The indices of the vertices at which either surface meets the base."""
        return np.unique(self.faces.compress(self.face_surfaces == BASE, axis=0))


def padded_vertices(backend: Backend, vertices_mm: Array) -> Array:
    """Vertices (T, V, 3), at the size that `backend` replays."""
    phases, count, _ = vertices_mm.shape
    room = backend.capacity(phases, sizes.PHASES), backend.capacity(count, sizes.VERTICES)
    return Padded(vertices_mm, *room)


def cavity_rim(faces: Array, face_surfaces: Array) -> Array:
    """The indices of the vertices at which the endocardium meets the base."""
    inner = np.zeros(faces.max() + 1, bool)
    inner[faces.compress(face_surfaces == ENDO, axis=0)] = True
    base = np.unique(faces.compress(face_surfaces == BASE, axis=0))
    return base[inner[base]]
