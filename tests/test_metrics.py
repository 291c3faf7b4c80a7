"""The measures that the benchmarks and the other tests rely on."""

import numpy as np
import pytest
import trimesh

from benchmarks import metrics


def test_distances_between_concentric_spheres():
    inner, outer = (trimesh.creation.icosphere(4, radius) for radius in (20, 22))
    assert metrics.surface_distances(inner, outer)[1] == pytest.approx(2, abs=0.03)
    assert metrics.chamfer(inner.vertices, outer.vertices) == pytest.approx(2)
    assert metrics.earth_movers(inner.vertices[:200], outer.vertices[:200][::-1]) == pytest.approx(
        2
    )


def test_a_surface_through_itself_is_not_sound():
    sphere = trimesh.creation.icosphere(3)
    assert metrics.is_sound(sphere)
    vertices = np.array(sphere.vertices)
    vertices[0] *= -1.3
    pierced = trimesh.Trimesh(vertices, sphere.faces, process=False)
    assert pierced.is_watertight
    assert not metrics.is_sound(pierced)
