"""The motion of the mitral annulus."""

from myofield.arrays import lengths
from myofield.surface import Meshes


def mitral_descent_mm(meshes: Meshes, ed_phase: int, es_phase: int | None) -> float | None:
    """How far the cavity's rim moves towards the apex from ED to ES, on average round it."""
    if es_phase is None:
        return None
    rim = meshes.rims[meshes.rims < meshes.inner_count]
    at_ed_mm, at_es_mm = meshes.vertices_mm[[[ed_phase], [es_phase]], rim].mean(axis=1)
    spokes_mm = meshes.vertices_mm[ed_phase, : meshes.inner_count] - at_ed_mm
    lengths_mm = lengths(spokes_mm)
    return float((at_es_mm - at_ed_mm) @ spokes_mm[lengths_mm.argmax()] / lengths_mm.max())
