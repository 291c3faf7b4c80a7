"""The motion of the mitral annulus."""

import numpy as np

from myofield.geometry.ed_space import ENDO
from myofield.surface import Meshes, cavity_rim


def mitral_descent_mm(meshes: Meshes, ed_phase: int, es_phase: int | None) -> float | None:
    """How far the cavity's rim moves towards the apex from ED to ES, on average round it."""
    if es_phase is None:
        return None
    inner = np.unique(meshes.faces[meshes.face_surfaces == ENDO])
    rim = cavity_rim(meshes.faces, meshes.face_surfaces)
    at_ed_mm, at_es_mm = meshes.vertices_mm[[ed_phase, es_phase]][:, rim].mean(axis=1)
    spokes_mm = meshes.vertices_mm[ed_phase, inner] - at_ed_mm
    lengths_mm = np.linalg.norm(spokes_mm, axis=1)
    return float((at_es_mm - at_ed_mm) @ spokes_mm[lengths_mm.argmax()] / lengths_mm.max())
