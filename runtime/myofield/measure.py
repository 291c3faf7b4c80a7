"""Volumes, ejection fraction and mass, measured on the meshes."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.ed_space import BASE, ENDO
from myofield.surface import Meshes

DENSITY_G_PER_ML = 1.05


@dataclass(frozen=True)
class Volumes:
    cavity_ml: Array
    """(T,), within the endocardium and a fan from its rim to the rim's centre."""
    wall_ml: Array


def measure_volumes(meshes: Meshes) -> Volumes:
    inner = meshes.face_surfaces == ENDO
    rim = np.intersect1d(meshes.faces[inner], meshes.faces[meshes.face_surfaces == BASE])
    corners = np.ascontiguousarray(meshes.faces.T)
    cavity_ml, wall_ml = [], []
    for vertices_mm in meshes.vertices_mm:
        # Cones from the rim's centre: the fan that closes the cavity then adds nothing.
        x, y, z = (column[corners] for column in (vertices_mm - vertices_mm[rim].mean(axis=0)).T)
        cones = sum(x[i] * (y[i - 2] * z[i - 1] - y[i - 1] * z[i - 2]) for i in range(3))
        cones_ml = np.asarray(cones, np.float64) / 6000
        cavity_ml.append(-cones_ml[inner].sum())
        wall_ml.append(cones_ml.sum())
    return Volumes(np.array(cavity_ml), np.array(wall_ml))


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
