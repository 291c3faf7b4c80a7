"""The right ventricle, from each kind of input, on generated hearts whose truth is known."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from benchmarks import metrics
from benchmarks.beat import MOST_JERK_MM, jerk_mm
from benchmarks.right import cavities, score_acdc, score_bivme
from myofield import (
    Image,
    InputError,
    LabelMap,
    Labels,
    Phase,
    PointKind,
    PointSet,
    Reconstructor,
    Study,
    load_model,
    read_study,
    save_model,
)
from myofield.bundle.crop_space import CAVITY, RIGHT_VENTRICLE, WALL
from myofield.bundle.loading import DEFAULT_BUNDLE
from myofield.geometry.ed_space import ENDO, EPI
from myofield.right.unrolling import CLEARANCE_MM, Unrolling
from myofield_training.cohort import generated_hearts
from myofield_training.generator.right import LOADS, random_right
from myofield_training.slicing import both_ventricles, label_maps, short_axis_grid
from tests import hearts, scans
from tests.right_hearts import beating, extremes, sliced, true_ml


@pytest.fixture(scope="module")
def maps():
    return sliced(extremes())


@pytest.fixture(scope="module")
def both(reconstructor, maps):
    return reconstructor.reconstruct(hearts.study_of(maps))


@pytest.fixture(scope="module")
def beat(reconstructor):
    return reconstructor.reconstruct(hearts.study_of(sliced(beating()[0])))


def heights_above_the_wall_mm(result, phase):
    """Of the right ventricle's vertices that lie beside the epicardium, by its own faces."""
    faces = result.faces[result.face_surfaces == EPI]
    outer = trimesh.Trimesh(result.vertices_mm[phase], faces, process=False)
    points = result.right_ventricle.vertices_mm[phase]
    nearest = metrics.KDTree(outer.triangles_center).query(points)
    beside, face = nearest[0] < 2, nearest[1]
    return np.vecdot(points - outer.triangles_center[face], outer.face_normals[face])[beside]


@pytest.mark.parametrize("load", LOADS)
def test_each_load_comes_back_from_a_stack(reconstructor, load):
    truth = extremes(load, seed=1)
    result = reconstructor.reconstruct(hearts.study_of(sliced(truth)))
    right = result.report.right_ventricle
    assert hearts.distance_mm(cavities(result), [heart.right for heart in truth]) < 1.5
    assert all(map(metrics.is_sound, cavities(result)))
    assert right.cavity_ml == pytest.approx([mesh.volume / 1000 for mesh in cavities(result)], 1e-3)
    assert right.intervals.edv_ml[0] < true_ml(truth)[0] < right.intervals.edv_ml[1]
    assert right.stroke_volume_ml == pytest.approx(right.edv_ml - right.esv_ml)


def test_it_beats_evenly_and_truly(beat):
    truth_ml = true_ml(beating()[0])
    assert beat.report.right_ventricle.cavity_ml == pytest.approx(truth_ml, abs=0.06 * truth_ml[0])
    truth_mm = np.array([heart.right.vertices for heart in beating()[0]])
    assert jerk_mm(beat.right_ventricle.vertices_mm) < jerk_mm(truth_mm)


def test_it_keeps_its_own_time_beside_a_failing_left(reconstructor):
    *_, failing = generated_hearts(2028, 11, 25)
    truth = both_ventricles(*failing)
    report = reconstructor.reconstruct(hearts.study_of(sliced(truth))).report
    assert report.ef_percent < 30
    assert report.right_ventricle.cavity_ml == pytest.approx(true_ml(truth), abs=10)


def test_it_lies_against_the_septum_and_never_in_it(reconstructor, beat, both):
    for result in (beat, reconstructor.mesh(both.model, phases=5)):
        for phase in range(len(result.vertices_mm)):
            heights_mm = heights_above_the_wall_mm(result, phase)
            assert heights_mm.min() > 0
            assert np.count_nonzero(heights_mm < 2 * CLEARANCE_MM) > 300


def test_the_left_is_the_same_without_it(reconstructor, maps, both):
    alone = reconstructor.reconstruct(hearts.study_of(maps), right_ventricle=False)
    assert np.array_equal(alone.vertices_mm, both.vertices_mm)
    assert (alone.right_ventricle, alone.report.right_ventricle) == (None, None)
    assert "switched off" in alone.report.why_no_right_ventricle
    assert "right" not in alone.stage_seconds


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_patients_frame_does_not_matter(reconstructor, maps, both, mirrored):
    frame = np.eye(4)
    frame[:3, :3] = Rotation.random(rng=1).as_matrix() * [-1 if mirrored else 1, 1, 1]
    moved = [LabelMap(view.labels, frame @ view.voxel_to_patient) for view in maps]
    result = reconstructor.reconstruct(hearts.study_of(moved, unoriented=True))
    expected_ml = both.report.right_ventricle.cavity_ml
    assert [mesh.volume / 1000 for mesh in cavities(result)] == pytest.approx(expected_ml, abs=3)


def test_its_label_is_found_or_stated(reconstructor, maps, both):
    values = np.zeros(4, int)
    values[[RIGHT_VENTRICLE, WALL, CAVITY]] = 600, 205, 500
    renamed = [LabelMap(values[view.labels], view.voxel_to_patient) for view in maps]
    for labels in (None, Labels(205, 500, 600)):
        result = reconstructor.reconstruct(hearts.study_of(renamed, labels=labels))
        assert result.report.right_ventricle == both.report.right_ventricle


def test_it_comes_from_a_volume(reconstructor):
    truth = extremes()[:1]
    grid = short_axis_grid(truth, through_mm=0, spacing_mm=1.5, pixel_mm=1.5)
    result = reconstructor.reconstruct(hearts.study_of(label_maps(truth, *grid)))
    assert hearts.distance_mm(cavities(result), [truth[0].right]) < 0.8
    assert result.report.right_ventricle.edv_ml == pytest.approx(true_ml(truth)[0], rel=0.03)
    assert result.report.right_ventricle.ef_percent is None


def contours_of(heart, *, keeps=lambda points: np.ones(len(points), bool)):
    """Labelled points every 10 mm, with those of the right ventricle that `keeps` picks."""
    parts = {PointKind.UNLABELLED: heart.wall, PointKind.RIGHT_VENTRICLE: heart.right}
    for kind, mesh in parts.items():
        cuts = [
            trimesh.intersections.mesh_plane(mesh, (0, 0, 1), (0, 0, z)) for z in range(3, 130, 10)
        ]
        parts[kind] = np.concatenate(cuts)[:, 0]
    right = parts[PointKind.RIGHT_VENTRICLE]
    parts[PointKind.RIGHT_VENTRICLE] = right[keeps(right)]
    kinds = np.repeat(list(parts), [len(points) for points in parts.values()])
    return Phase(points=PointSet(np.concatenate(list(parts.values())), kinds))


def test_it_comes_from_points_with_or_without_its_septal_side(reconstructor, both):
    def free_wall(heart):
        return contours_of(heart, keeps=lambda points: metrics.distances(points, heart.wall) > 1)

    def septum(heart):
        return contours_of(heart, keeps=lambda points: metrics.distances(points, heart.wall) < 1)

    for draw in (contours_of, free_wall):
        result = reconstructor.reconstruct(Study(tuple(map(draw, extremes()))))
        assert hearts.distance_mm(cavities(result), cavities(both)) < 1
    result = reconstructor.reconstruct(Study(tuple(map(septum, extremes()))))
    assert "not the free wall" in result.report.why_no_right_ventricle


def erased(view, where):
    labels = view.labels.copy()
    labels[where][labels[where] == RIGHT_VENTRICLE] = 0
    return LabelMap(labels, view.voxel_to_patient)


def cut_off(view):
    rows = np.flatnonzero((view.labels == WALL).any(axis=(1, 2)))
    return LabelMap(view.labels[: rows[-1] + 12], view.voxel_to_patient)


PARTS = {
    "does not show it": lambda maps: [erased(view, ...) for view in maps],
    "do not show it at ES": lambda maps: [maps[0], erased(maps[1], ...)],
    "short of its base": lambda maps: [erased(view, np.s_[..., 7:]) for view in maps],
    "short of its apex": lambda maps: [erased(maps[0], np.s_[..., :5]), maps[1]],
    "have a gap": lambda maps: [erased(maps[0], np.s_[..., 4:6]), maps[1]],
    "leaves the field of view": lambda maps: list(map(cut_off, maps)),
}


@pytest.mark.parametrize("reason", PARTS)
def test_a_part_of_it_gives_none_and_the_reason(reconstructor, maps, both, reason):
    labels = Labels(WALL, CAVITY, RIGHT_VENTRICLE)
    result = reconstructor.reconstruct(hearts.study_of(PARTS[reason](maps), labels=labels))
    assert (result.right_ventricle, result.report.right_ventricle) == (None, None)
    assert reason in result.report.why_no_right_ventricle
    assert result.report.ef_percent == pytest.approx(both.report.ef_percent, abs=1)


def test_images_that_cut_it_off_give_none(data, reconstructor):
    study = read_study(*(data / f"acdc/003/003_{phase}.nii.gz" for phase in ("ED", "ES")))
    labels = read_study(data / "acdc/003/003_ED_seg.nii.gz").phases[0].label_maps[0].labels
    first = np.flatnonzero((labels == WALL).any(axis=(1, 2)))[0] - 10
    assert (labels[:first] == RIGHT_VENTRICLE).sum() > 0.2 * (labels == RIGHT_VENTRICLE).sum()
    images = (phase.images[0] for phase in study.phases)
    cut = scans.study_of([Image(image.pixels[first:], image.voxel_to_patient) for image in images])
    assert "field of view" in reconstructor.reconstruct(cut).report.why_no_right_ventricle


@settings(max_examples=12)
@given(st.integers(0, 2**32), st.sampled_from([0.01, 3, 30, 300]), st.sampled_from([2, 5, 60]))
def test_no_scribble_costs_the_left_ventricle(reconstructor, maps, both, seed, spread_mm, count):
    rng, phases = np.random.default_rng(seed), []
    for view in maps:
        ids = np.repeat(np.arange(rng.integers(2, 9)), count)
        across_mm = rng.normal(rng.uniform(-60, 60, 2), spread_mm, (len(ids), 2))
        kinds = rng.choice([5, 6, 7], len(ids), p=[0.9, 0.05, 0.05])
        points = PointSet(np.column_stack([across_mm, 3 + 10 * ids]), kinds, ids)
        phases.append(Phase((erased(view, ...),), points))
    report = reconstructor.reconstruct(Study(tuple(phases))).report
    assert report.ef_percent == pytest.approx(both.report.ef_percent, abs=1)
    assert report.right_ventricle is None


def test_drawn_at_the_extremes_of_a_whole_beat_it_is_inferred_between(reconstructor, beat):
    ends, whole = (beat.report.ed_phase, beat.report.es_phase), beat.report.right_ventricle
    maps = [m if n in ends else erased(m, ...) for n, m in enumerate(sliced(beating()[0]))]
    right = reconstructor.reconstruct(hearts.study_of(maps)).report.right_ventricle
    alone = reconstructor.reconstruct(hearts.study_of([maps[n] for n in ends])).report
    assert right.ef_percent == pytest.approx(alone.right_ventricle.ef_percent, abs=2)
    assert right.cavity_ml == pytest.approx(whole.cavity_ml, abs=0.2 * whole.edv_ml)


def test_a_saved_model_gives_it_again_and_tracks_it(client, beat, both, tmp_path):
    save_model(beat.model, tmp_path / "model.pb")
    model, paths = load_model(tmp_path / "model.pb"), beat.right_ventricle.vertices_mm
    np.testing.assert_allclose(client.mesh(model).right_ventricle.vertices_mm, paths, atol=0.02)
    tracked = client.track(model, paths[3], from_phase=3, right_ventricle=True)
    np.testing.assert_allclose(tracked, paths, atol=0.05)
    longer = client.mesh(both.model, phases=20).report.right_ventricle
    assert longer.ef_percent == pytest.approx(both.report.right_ventricle.ef_percent, abs=0.01)
    assert (
        longer.esv_ml - 0.5 < min(longer.cavity_ml) <= max(longer.cavity_ml) < longer.edv_ml + 0.5
    )


def test_a_bundle_without_it_still_serves(maps, both, tmp_path):
    folder = shutil.copytree(
        DEFAULT_BUNDLE, tmp_path / "b", ignore=shutil.ignore_patterns("right*")
    )
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["right_ventricle"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    engine = Reconstructor(bundle=folder, backend="cpu")
    for result in (engine.reconstruct(hearts.study_of(maps)), engine.mesh(both.model)):
        assert result.report.cavity_ml == both.report.cavity_ml
        assert "bundle" in result.report.why_no_right_ventricle
    with pytest.raises(InputError, match="bundle lacks"):
        engine.track(both.model, both.vertices_mm[0], from_phase=0, right_ventricle=True)


def test_a_damaged_model_is_refused(both):
    with pytest.raises(InputError, match="not orthonormal"):
        replace(both.model.right_ventricle, axes=np.zeros((3, 3)))


def test_its_bulk_tells_the_base_when_the_left_is_widest_at_its_apex(reconstructor):
    walls = beating()[1]
    height = np.linspace(0, 1, walls.shape[2])[:, None, None]
    outward = (walls - walls[:, ENDO, None].mean(axis=3, keepdims=True)) * (1, 1, 0)
    ballooned = walls + outward * 0.75 * np.cos(np.pi * height**0.9).clip(-0.3)
    both = both_ventricles(*random_right(np.random.default_rng(0), ballooned[[0, 4]], "usual"))
    maps = sliced(both)
    with pytest.raises(InputError, match="either end may be the base"):
        reconstructor.reconstruct(hearts.study_of([erased(view, ...) for view in maps]))
    assert reconstructor.reconstruct(hearts.study_of(maps)).model.ed_to_patient[2, 2] > 0


@given(st.integers(0, 2**32))
def test_unrolling_is_undone_exactly(seed):
    rng, walls = np.random.default_rng(seed), beating()[1][:2]
    unrolling = Unrolling(walls[:, EPI].reshape(2, -1, 3), Rotation.random(rng=rng).as_matrix())
    flat_mm, phase = rng.uniform([-90, -90, 0], [90, 90, 70], (50, 3)), rng.integers(2, size=50)
    back_mm = unrolling.unroll(unrolling.roll(flat_mm, phase), phase)
    np.testing.assert_allclose(back_mm, flat_mm, atol=0.01)


@pytest.mark.parametrize("patient", [3, 24, 99])
def test_experts_labels_and_their_images(data, reconstructor, patient):
    drawn, imaged = (score_acdc(reconstructor, patient, from_images=f) for f in (False, True))
    assert drawn["Dice"] > 0.93
    assert abs(drawn["EDV, error"]) < 4
    assert imaged["Dice"] > 0.87
    assert drawn["sound"]
    assert imaged["sound"]


def test_guide_points_and_their_exam(data, reconstructor):
    for row in score_bivme(reconstructor).values():
        assert row["to the points, mm"] < 1.5
        assert row["jerk, mm"] < MOST_JERK_MM
        assert row["stroke volume, ml"] == pytest.approx(row["the left's"], rel=0.2)


def test_it_comes_from_ct(data, reconstructor):
    report = reconstructor.reconstruct(read_study(data / "ct/chest_cta.nii.gz")).report
    assert report.right_ventricle.edv_ml == pytest.approx(report.edv_ml, rel=0.25)
