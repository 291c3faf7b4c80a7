"""The volumes of the cavity and the wall, measured on the meshes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, Padded, components, crossed, grown
from myofield.backends.interface import Backend
from myofield.geometry.ed_space import ENDO
from myofield.surface import cavity_rim
from myofield.surface.meshes import padded_vertices
from myofield.surface.sizes import FACES

DENSITY_G_PER_ML = 1.05
"""Of myocardium, by the convention of cardiac imaging."""
APEXES = (512,)
"""To which a GPU pads a rim."""
BATCH_COST = 512
"""Of one phase's measures, in a backend's points."""


@dataclass(frozen=True)
class Volumes:
    cavity_ml: Array
    """(T,), within the endocardium and a fan from its rim to the rim's centre."""
    wall_ml: Array


class Cones(NamedTuple):
    """The F faces of a mesh, as cones from one point. It is an argument of a backend's work."""

    faces: Array
    signs: Array
    """(2, F), with which a cone counts towards each of two volumes."""
    apexes: Array
    shares: Array
    """(R,): the point is the sum of some vertices, each times its share."""

    @classmethod
    def of(cls, backend: Backend, faces: Array, signs: Array, apexes: Array) -> "Cones":
        """At the size that `backend` replays, from the middle of the vertices `apexes`."""
        room, few = backend.capacity(len(faces), FACES), backend.capacity(len(apexes), APEXES)
        shares = np.full(len(apexes), 1 / len(apexes))
        return cls(
            Padded(faces, room), Padded(signs, 2, room), grown(apexes, few), grown(shares, few)
        )

    def summed_ml(self, backend: Backend, vertices_mm: Array) -> Array:
        """(T, 2), for vertices (T, V, 3)."""
        xp, corners = backend.xp, components(self.faces)

        def of_phases(phases: slice) -> Array:
            points = components(vertices_mm[phases, ...])
            points = points - (xp.take(points, self.apexes, axis=2) @ self.shares)[..., None]
            a, b, c = (xp.take(points, corners[i, :], axis=2) for i in range(3))
            return xp.sum(a * crossed(b, c), axis=0) @ self.signs.T / 6000

        batches = backend.phase_batches(vertices_mm.shape[0], BATCH_COST)
        return xp.concat(backend.map(of_phases, batches))


def wall_cones(backend: Backend, faces: Array, face_surfaces: Array) -> Cones:
    """Cones that sum to `Volumes`. They start at the rim's centre, so its fan adds nothing."""
    signs = np.ones((2, len(faces)), np.float32)
    signs[0] *= face_surfaces == ENDO
    signs[0] *= -1
    return Cones.of(backend, faces, signs, cavity_rim(faces, face_surfaces))


def _summed(backend: Backend, cones: Cones, vertices_mm: Array) -> list[Array]:
    return [cones.summed_ml(backend, vertices_mm)]


def enclosed_ml(backend: Backend, vertices_mm: Array, faces: Array) -> Array:
    """(T,), within closed meshes (T, V, 3)."""
    cones = Cones.of(backend, faces, np.ones((2, len(faces))), faces[0])
    (volumes_ml,) = backend.replayed(_summed, cones, padded_vertices(backend, vertices_mm))
    return volumes_ml[: len(vertices_mm), 0].astype(float)


def extreme_phases(
    cavity_ml: Array, observed: Array, *, ed_phase: int | None, es_phase: int | None
) -> tuple[int, int | None]:
    """ED and ES: those stated, or else the observed phases of the largest and smallest cavity."""
    largest_first = [
        int(p)
        for p in np.argsort(-cavity_ml, kind="stable")
        if observed[p] and p not in (ed_phase, es_phase)
    ]
    if ed_phase is None:
        ed_phase = largest_first.pop(0)
    if es_phase is None and largest_first:
        es_phase = largest_first.pop()
    return ed_phase, es_phase
