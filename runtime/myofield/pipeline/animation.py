"""A model to its meshes: at the input's phases, which settle ED and ES, then at any others."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array, handed_over
from myofield.backends.interface import Backend
from myofield.bundle.priors import Priors
from myofield.data.model import Cycle, HeartModel
from myofield.data.reconstruction import CavityMesh
from myofield.geometry.cycle import even_phases
from myofield.measure.volumes import Cones, Volumes, extreme_phases, wall_cones
from myofield.motion.completion import completed
from myofield.surface import Meshes
from myofield.surface.tracking import Carrying, carried
from myofield.surface.wall import Wall, mesh_wall


class Animation(NamedTuple):
    model: HeartModel
    wall: Wall
    meshes: Meshes
    volumes: Volumes
    right: CavityMesh | None = None
    """The right ventricle at the same phases, once it has been meshed."""


def _moved_and_measured(backend: Backend, carrying: Carrying, cones: Cones) -> list[Array]:
    vertices_mm, missed = carrying.moved_mesh(backend)
    return [vertices_mm, missed, cones.summed_ml(backend, vertices_mm)]


def _through(
    backend: Backend, wall: Wall, ed_to_patient: Array, cycle: Cycle
) -> tuple[Meshes, Volumes]:
    """The wall at each phase of a cycle, and its volumes."""
    mirrored = np.linalg.det(ed_to_patient[:3]) < 0  # which turns the faces inside out
    faces = wall.faces[:, ::-1].copy() if mirrored else wall.faces
    vertices_mm, (volumes_ml,) = carried(
        backend,
        Carrying(wall.vertices, cycle.motion_codes, cycle.tau, ed_to_patient),
        _moved_and_measured,
        wall_cones(backend, faces, wall.face_surfaces),
    )
    meshes = Meshes(handed_over(vertices_mm), faces, wall.face_surfaces)
    return meshes, Volumes(*volumes_ml[: len(vertices_mm)].T.astype(float))


def animate(backend: Backend, priors: Priors, model: HeartModel, *, complete: bool) -> Animation:
    """Mesh a model at its acquired phases. A new fit must first `complete` the inferred ones."""
    wall, cycle = mesh_wall(backend, model.shape_code), model.acquired
    if complete:
        cycle = completed(backend, priors, wall, model.shape_code, cycle, cycle)
    meshes, volumes = _through(backend, wall, model.ed_to_patient, cycle)
    ed, es = extreme_phases(
        volumes.cavity_ml, cycle.observed, ed_phase=cycle.ed_phase, es_phase=cycle.es_phase
    )
    cycle = replace(cycle, ed_phase=ed, es_phase=es)
    model = replace(model, acquired=cycle, shown=cycle if complete else model.shown)
    return Animation(model, wall, meshes, volumes)


def at_output_phases(
    backend: Backend, priors: Priors, acquired: Animation, phases: int | None
) -> Animation:
    """Mesh the same wall at this many phases, or else at those of the model's result."""
    model, wall = acquired.model, acquired.wall
    if phases is not None:
        wanted = even_phases(model.acquired, phases)
        model = replace(
            model, shown=completed(backend, priors, wall, model.shape_code, model.acquired, wanted)
        )
    if np.array_equal(model.shown.motion_codes, model.acquired.motion_codes):
        return acquired._replace(model=model)
    return Animation(model, wall, *_through(backend, wall, model.ed_to_patient, model.shown))
