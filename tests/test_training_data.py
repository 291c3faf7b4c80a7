"""The generator, the shape model, and folders of meshes."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from benchmarks import metrics
from myofield import InputError
from myofield.geometry.ed_space import APEX_Z, BASE_Z, RADIUS
from myofield_training.generator.shapes import DIAGNOSES
from myofield_training.mesh_folders import read_subject
from myofield_training.shape_model import ShapeModel
from myofield_training.slicing import heart_of
from myofield_training.walls import ed_pose
from tests import hearts


@given(st.sampled_from(list(DIAGNOSES)), st.integers(0, 10**6))
def test_generated_walls_are_sound_and_beat_as_diagnosed(diagnosis, seed):
    walls = hearts.ed_and_es(diagnosis, seed)
    assert all(metrics.is_sound(heart_of(wall).wall) for wall in walls)
    edv, esv = hearts.cavity_ml(walls)
    low, high = DIAGNOSES[diagnosis].ejection_fraction
    assert low - 0.25 < 1 - esv / edv < high + 0.2


@given(st.integers(0, 10**6))
def test_ed_space_is_the_same_from_any_pose(seed):
    wall = hearts.cycle()[0]
    moved = 1.3 * wall @ Rotation.random(rng=seed).as_matrix() + 100
    canonical = ed_pose(moved).patient_to_ed(moved)
    np.testing.assert_allclose(canonical, ed_pose(wall).patient_to_ed(wall), atol=1e-6)
    assert canonical[1, [0, -1], :, 2].mean(axis=1) == pytest.approx([APEX_Z, BASE_Z])
    assert np.linalg.norm(canonical[1, ..., :2], axis=-1).mean(axis=1).max() == pytest.approx(
        RADIUS, abs=0.03
    )


def test_the_shape_model_spans_its_shapes_and_keeps_their_variance():
    shapes = np.array([hearts.cycle(seed=seed)[0] for seed in range(12)], "f")
    model = ShapeModel.from_shapes(shapes, 20)
    alpha = model.parameters(shapes)
    np.testing.assert_allclose(model.shapes(alpha), shapes, atol=1e-2)
    drawn = model.sample(np.random.default_rng(0), alpha, 4000, 0.5)
    np.testing.assert_allclose(drawn.std(axis=0)[:11], alpha.std(axis=0)[:11], rtol=0.05)


@pytest.mark.parametrize("diagnosis", DIAGNOSES)
@pytest.mark.parametrize("tracked", [False, True])
def test_a_vendors_meshes_are_resampled_from_any_pose(tmp_path, diagnosis, tracked):
    walls = hearts.ed_and_es(diagnosis, 2) @ Rotation.random(rng=1).as_matrix() + 50
    for name, wall in zip(
        ("2.ply", "1.ply") if tracked else ("2.stl", "1.obj"), walls, strict=True
    ):
        heart_of(wall).wall.export(tmp_path / name)
    found = read_subject(tmp_path, tracked=tracked)
    assert hearts.distance_mm(*([heart_of(w).wall for w in own] for own in (found, walls))) < 0.25
    assert hearts.cavity_ml(found) == pytest.approx(hearts.cavity_ml(walls), rel=0.04)


@pytest.mark.parametrize(
    ("mesh", "cause"),
    [
        (trimesh.creation.icosphere(radius=30), "not a cup"),
        (trimesh.creation.torus(30, 5), "handles"),
    ],
)
def test_a_mesh_that_is_no_wall_is_named(tmp_path, mesh, cause):
    for name in ("0.ply", "1.ply"):
        mesh.export(tmp_path / name)
    with pytest.raises(InputError, match=rf"0\.ply.*{cause}"):
        read_subject(tmp_path, tracked=False)
