"""The volumes of the cavity and the wall, measured on the meshes."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array, crossed
from myofield.backends.interface import Backend
from myofield.geometry.ed_space import ENDO
from myofield.surface import Meshes, cavity_rim

DENSITY_G_PER_ML = 1.05
"""Of myocardium, by the convention of cardiac imaging."""
BATCH_COST = 512
"""Of one phase's measures, in a backend's points."""


@dataclass(frozen=True)
class Volumes:
    cavity_ml: Array
    """(T,), within the endocardium and a fan from its rim to the rim's centre."""
    wall_ml: Array


def measure_volumes(backend: Backend, meshes: Meshes) -> Volumes:
    xp, put, inner = backend.xp, backend.to_device, meshes.face_surfaces == ENDO
    rim = cavity_rim(meshes.faces, meshes.face_surfaces)
    corners, signs = (
        put(meshes.faces.T.copy()),
        put(np.stack([-1.0 * inner, np.ones(len(inner))], 1)),
    )
    centres_mm = put(meshes.vertices_mm[:, rim].mean(axis=1).T[..., None])

    def volumes(phases: slice) -> Array:
        # Cones from the rim's centre: the fan that closes the cavity then adds nothing.
        points = meshes.coordinates[:, phases, :] - centres_mm[:, phases, :]
        a, b, c = (xp.take(points, corners[i, :], axis=2) for i in range(3))
        return xp.sum(a * crossed(b, c), axis=0) @ signs / 6000

    parts = backend.map(volumes, backend.phase_batches(len(meshes.vertices_mm), BATCH_COST))
    return Volumes(*backend.to_host(xp.concat(parts)).T.astype(float))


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
