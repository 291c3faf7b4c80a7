"""Generated hearts that no training run has seen, and studies made of them."""

from functools import cache

import numpy as np
import trimesh

from benchmarks import metrics
from myofield import LabelMap, Phase, PointSet, Study
from myofield_training.generator.motion import random_cycle
from myofield_training.generator.shapes import random_anatomy
from myofield_training.slicing import heart_of, planned_stack
from myofield_training.walls import enclosed_volume


@cache
def cycle(diagnosis="healthy", seed=0, phases=8):
    rng = np.random.default_rng([2027, seed])
    return random_cycle(rng, random_anatomy(rng, diagnosis), phases)


def cavity_ml(walls):
    return enclosed_volume(walls[:, 0]) / 1000


def ed_and_es(diagnosis="healthy", seed=0):
    walls = cycle(diagnosis, seed)
    return walls[[0, cavity_ml(walls).argmin()]]


def descending():
    """ED and ES of a heart whose base sinks through a slice, so that a stack shows it whole."""
    return ed_and_es(seed=2)


def study_of(maps, **stated):
    return Study(tuple(Phase((view,)) for view in maps), **stated)


def edited(maps, edit):
    """Copies of the maps, each after `edit(labels)` has changed it in place."""
    copies = [view.labels.copy() for view in maps]
    for labels in copies:
        edit(labels)
    return [LabelMap(a, view.voxel_to_patient) for a, view in zip(copies, maps, strict=True)]


def contour_points(walls, *, spacing_mm=10):
    """For each phase, unlabelled points on the planes of its planned stack."""
    stack = planned_stack(walls[:1], spacing_mm=spacing_mm)[0]
    heights = stack.voxel_to_patient[2, 3] + spacing_mm * np.arange(stack.labels.shape[2])
    phases = []
    for wall in walls:
        mesh = heart_of(wall).wall
        cuts = [trimesh.intersections.mesh_plane(mesh, (0, 0, 1), (0, 0, z)) for z in heights]
        segments = np.concatenate(cuts)
        phases.append(np.concatenate([segments[:, 0], segments.mean(axis=1)]))
    return phases


def study_of_points(phases, **stated):
    return Study(tuple(Phase(points=PointSet(points)) for points in phases), **stated)


def error_mm(result, walls):
    """The mean surface distance to the truth, in the worst phase."""
    pairs = zip(metrics.meshes(result), walls, strict=True)
    return max(metrics.surface_distances(m, heart_of(w).wall, 500)[1].mean() for m, w in pairs)


def distance_mm(a, b):
    """The mean surface distance between two lists of meshes, in the worst phase."""
    return max(metrics.surface_distances(*pair, 500)[1].mean() for pair in zip(a, b, strict=True))


def assert_like(result, reference, *, mm=0.05, share=0.005):
    assert distance_mm(metrics.meshes(result), metrics.meshes(reference)) < mm
    np.testing.assert_allclose(result.report.cavity_ml, reference.report.cavity_ml, rtol=share)
    np.testing.assert_allclose(result.report.mass_g, reference.report.mass_g, rtol=2 * share)


def assert_identical(a, b):
    assert a.report == b.report
    for name in ("vertices_mm", "faces", "face_surfaces"):
        assert np.array_equal(getattr(a, name), getattr(b, name))
    for name, values in vars(a.maps).items():
        assert np.array_equal(values, getattr(b.maps, name))
