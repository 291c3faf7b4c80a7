"""Results against the truth of generated hearts."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks import metrics
from myofield import LabelMap, Phase, Plane, Study
from myofield.surface import grid
from myofield_training.generator.shapes import DIAGNOSES
from myofield_training.slicing import (
    heart_of,
    label_maps,
    long_axis_grid,
    planned_stack,
    short_axis_grid,
)
from tests import hearts


@pytest.mark.parametrize("diagnosis", DIAGNOSES)
def test_every_kind_of_heart_is_recovered(reconstructor, diagnosis):
    walls = hearts.ed_and_es(diagnosis, seed=1)
    maps = planned_stack(walls)
    result = reconstructor.reconstruct(hearts.study_of(maps))
    edv, esv = hearts.cavity_ml(walls)
    assert all(map(metrics.is_sound, metrics.meshes(result)))
    assert hearts.error_mm(result, walls) < 1.3
    # An oblique base may end well short of the half spacing that slice summation adds.
    assert result.report.edv_ml == pytest.approx(edv, rel=0.08)
    assert result.report.ef_percent == pytest.approx(100 * (1 - esv / edv), abs=4)
    assert result.report.mass_g == pytest.approx(1.05e-3 * heart_of(walls[0]).wall.volume, rel=0.08)


def test_reported_mass_is_the_meshes(clean):
    volumes = [mesh.volume / 1000 for mesh in metrics.meshes(clean)]
    assert clean.report.wall_ml == pytest.approx(volumes, rel=1e-4)
    assert clean.report.mass_g == pytest.approx(1.05 * volumes[0], rel=1e-4)


def test_the_same_study_gives_the_same_bits(reconstructor, stacks, clean):
    again = reconstructor.reconstruct(hearts.study_of(stacks))
    assert np.array_equal(again.vertices_mm, clean.vertices_mm)
    assert again.report == clean.report


@pytest.mark.parametrize("seed", range(4))
def test_the_result_moves_with_the_patient(reconstructor, stacks, clean, seed):
    rng, motion = np.random.default_rng(seed), np.eye(4)
    motion[:3, :3], motion[:3, 3] = Rotation.random(rng=rng).as_matrix(), rng.normal(0, 300, 3)
    moved = [LabelMap(view.labels, motion @ view.voxel_to_patient) for view in stacks]
    result = reconstructor.reconstruct(hearts.study_of(moved))
    expected = [mesh.apply_transform(motion) for mesh in metrics.meshes(clean)]
    assert hearts.distance_mm(metrics.meshes(result), expected) < 0.02


def test_any_phase_may_come_first(reconstructor):
    maps = planned_stack(hearts.cycle())
    first = reconstructor.reconstruct(hearts.study_of(maps))
    last = reconstructor.reconstruct(hearts.study_of(maps[1:] + maps[:1]))
    assert last.report.ed_phase == (first.report.ed_phase - 1) % len(maps)
    assert hearts.distance_mm(metrics.meshes(last)[:-1], metrics.meshes(first)[1:]) < 0.02
    assert first.report.cavity_ml == pytest.approx(hearts.cavity_ml(hearts.cycle()), abs=8)


def test_a_shifted_slice_is_put_back(reconstructor, clean):
    shifts_mm = np.zeros((32, 3))
    shifts_mm[5] = 9, -6, 0
    maps = planned_stack(hearts.ed_and_es(), shifts_mm=shifts_mm)
    result = reconstructor.reconstruct(hearts.study_of(maps))
    found, usual = (np.array(r.report.slice_shifts[5].shift_mm) for r in (result, clean))
    np.testing.assert_allclose(found - usual, -shifts_mm[5], atol=1.5)
    hearts.assert_like(result, clean, mm=0.6, share=0.02)


def test_one_phase_has_no_ejection_fraction(reconstructor, stacks, clean):
    report = reconstructor.reconstruct(hearts.study_of(stacks[:1])).report
    assert (report.es_phase, report.esv_ml, report.ef_percent) == (None, None, None)
    assert report.edv_ml == pytest.approx(clean.report.edv_ml, rel=0.01)


def test_a_completed_cycle_keeps_ed_and_es(reconstructor, stacks, clean):
    result = reconstructor.reconstruct(hearts.study_of(stacks[::-1]), phases=12)
    report = result.report
    assert (len(result.vertices_mm), report.ed_phase) == (12, 0)
    assert report.ef_percent == pytest.approx(clean.report.ef_percent, abs=0.01)
    assert set(report.inferred_phases) == set(range(12)) - {0, report.es_phase}
    assert (np.diff(report.cavity_ml[: report.es_phase + 1]) < 0).all()


def test_empty_phases_are_inferred(reconstructor):
    walls = hearts.cycle()
    drawn = {0, int(hearts.cavity_ml(walls).argmin())}
    maps = [
        LabelMap(m.labels * (i in drawn), m.voxel_to_patient)
        for i, m in enumerate(planned_stack(walls))
    ]
    result = reconstructor.reconstruct(hearts.study_of(maps))
    assert set(result.report.inferred_phases) == set(range(len(maps))) - drawn
    assert hearts.error_mm(result, walls) < 2.5


def test_a_cycle_that_does_not_close_is_followed(reconstructor):
    walls = hearts.cycle(phases=12)[:8]
    result = reconstructor.reconstruct(hearts.study_of(planned_stack(walls)))
    assert result.report.cavity_ml == pytest.approx(hearts.cavity_ml(walls), abs=8)


def test_stated_phases_are_kept(reconstructor):
    maps = planned_stack(hearts.cycle())
    report = reconstructor.reconstruct(hearts.study_of(maps, ed_phase=7, es_phase=2)).report
    assert (report.ed_phase, report.es_phase) == (7, 2)
    assert (report.edv_ml, report.esv_ml) == (report.cavity_ml[7], report.cavity_ml[2])


@pytest.mark.parametrize("rise_mm", [-4, 5])
def test_the_wall_ends_on_a_stated_base(reconstructor, stacks, rise_mm):
    height_mm = hearts.ed_and_es()[0, :, -1, :, 2].mean() + rise_mm
    study = hearts.study_of(stacks, base_plane=Plane((0, 0, height_mm), (0, 0, -1)))
    result = reconstructor.reconstruct(study)
    rim = result.vertices_mm[0, result.faces[result.face_surfaces == 2]]
    assert rim[..., 2].mean() == pytest.approx(height_mm, abs=1)


def test_long_axes_supply_the_ends_that_the_stack_lacks(reconstructor):
    walls = hearts.ed_and_es()
    solids = [heart_of(wall) for wall in walls]

    def trim(labels):
        drawn = np.flatnonzero(labels.any(axis=(0, 1)))
        labels[..., [drawn[0], *drawn[-2:]]] = 0

    short = hearts.edited(planned_stack(walls), trim)
    long = [label_maps(solids, *long_axis_grid(solids, azimuth=a)) for a in (0.3, 1.9)]
    both = reconstructor.reconstruct(Study(tuple(map(Phase, zip(short, *long, strict=True)))))
    assert hearts.error_mm(both, walls) < 0.8


def test_a_stack_that_may_stop_short_is_reported(reconstructor, stacks, clean):
    (view,) = planned_stack(hearts.ed_and_es()[:1], spacing_mm=5)
    top = np.flatnonzero(view.labels.any(axis=(0, 1)))[-1]
    whole, short = (
        reconstructor.reconstruct(
            hearts.study_of([LabelMap(view.labels[..., :end], view.voxel_to_patient)])
        ).report.warnings
        for end in (top + 1, top - 3)
    )
    assert "cover the base" in " ".join(short)
    assert not whole + clean.report.warnings


def test_widely_spaced_slices_are_reported(reconstructor):
    maps = planned_stack(hearts.ed_and_es(), spacing_mm=18)
    assert "18 mm apart" in " ".join(
        reconstructor.reconstruct(hearts.study_of(maps)).report.warnings
    )


@pytest.mark.parametrize("seed", range(2))
def test_an_oblique_isotropic_volume(reconstructor, seed):
    walls = hearts.ed_and_es()[:1] @ Rotation.random(rng=seed).as_matrix()
    solids = [heart_of(wall) for wall in walls]
    volume = label_maps(solids, *short_axis_grid(solids, through_mm=0, spacing_mm=1, pixel_mm=1))
    result = reconstructor.reconstruct(hearts.study_of(volume))
    assert hearts.error_mm(result, walls) < 0.4
    assert result.report.edv_ml == pytest.approx(hearts.cavity_ml(walls)[0], rel=0.02)
    assert not np.any([shift.shift_mm for shift in result.report.slice_shifts])


def test_a_finer_grid_changes_no_volume(reconstructor, stacks, clean, monkeypatch):
    monkeypatch.setattr(grid, "STEP", grid.STEP / 2)
    fine = reconstructor.reconstruct(hearts.study_of(stacks))
    assert len(fine.faces) > 3 * len(clean.faces)
    assert fine.report.cavity_ml == pytest.approx(clean.report.cavity_ml, rel=0.005)
    assert fine.report.wall_ml == pytest.approx(clean.report.wall_ml, rel=0.005)
