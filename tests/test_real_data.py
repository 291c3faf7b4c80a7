"""Public data sets, which are not in the repository."""

import numpy as np
import pytest

from benchmarks import acdc, long_axis, metrics, whole_shapes
from benchmarks.data import mesa_hearts
from myofield import Client, read_study


def test_a_volunteers_points_lie_on_every_phase(data, address):
    study = read_study(data / "yuan/points")
    with Client(address) as client:
        result = client.reconstruct(study)
    meshes = metrics.meshes(result)
    assert len(meshes) == 25
    assert all(map(metrics.is_sound, meshes[::4]))
    planes = result.report.slice_shifts
    origins, shifts = (
        np.array([p.origin_mm for p in planes]),
        np.array([p.shift_mm for p in planes]),
    )
    for phase, mesh in zip(study.phases, meshes, strict=True):
        points = phase.points.points_mm[::7]
        own = np.abs((points[:, None] - origins) @ planes[0].normal).argmin(axis=1)
        assert metrics.distances(points + shifts[own], mesh).mean() < 0.5


def test_guide_points_of_both_axes(data, reconstructor):
    row = long_axis.measure(reconstructor)["both axes"]
    assert row["to short-axis contours, mm"] < 1
    assert row["to long-axis contours, mm"] < 1


@pytest.mark.parametrize("patient", [2, 22, 42, 62, 82])
def test_expert_labels_of_each_diagnosis(data, reconstructor, patient):
    row, _ = acdc.score(reconstructor, patient)
    assert row["sound"]
    assert row["Dice, slices given"] > 0.9
    assert row["error in EF, points"] < 3


def test_acdcs_own_headers(data, reconstructor):
    files = sorted((data / "acdc/original-layout-patient001").glob("*_gt.nii*"))
    assert reconstructor.reconstruct(read_study(*files)).report.edv_ml == pytest.approx(
        295.5, abs=4
    )


def test_whole_shapes_come_closer_than_by_interpolation(data, reconstructor):
    rows = whole_shapes.compare(reconstructor, [mesa_hearts(subject) for subject in (3, 4, 5)])
    assert rows["myofield"]["mean, mm"] < rows["interpolation"]["mean, mm"]
