"""Public data sets, which are not in the repository."""

import highdicom
import nrrd
import numpy as np
import pydicom
import pytest
import trimesh
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree

from benchmarks import acdc, beat, images, long_axis, metrics, whole_shapes
from benchmarks.data import mesa_hearts
from myofield import Client, Image, InputError, Phase, Study, read_study, write_reconstruction
from myofield.read.dicom.masks import read_masks
from tests.scans import errors_in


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
    assert row["Dice, slices given"] > 0.93
    assert row["error in EF, points"] < 1.5


def test_acdcs_own_headers(data, reconstructor):
    files = sorted((data / "acdc/original-layout-patient001").glob("*_gt.nii*"))
    assert reconstructor.reconstruct(read_study(*files)).report.edv_ml == pytest.approx(
        295.5, abs=4
    )


def test_whole_shapes_come_closer_than_by_interpolation(data, reconstructor):
    rows = whole_shapes.compare(reconstructor, [mesa_hearts(subject) for subject in (3, 4, 5)])
    assert rows["myofield"]["mean, mm"] < rows["interpolation"]["mean, mm"]


@pytest.mark.parametrize("patient", images.SUNNYBROOK)
def test_another_vendors_images(data, reconstructor, patient):
    row = images.score_sunnybrook(reconstructor, patient)
    assert row["EF, %"] == pytest.approx(row["experts' EF"], abs=3)


@pytest.mark.parametrize("name", ["bivme/dicom", "bivme/guidepoints", "yuan/points"])
def test_real_hearts_beat_evenly(data, reconstructor, name):
    row = beat.evenness(reconstructor.reconstruct(read_study(data / name)))
    assert row["jerk, mm"] < beat.MOST_JERK_MM
    assert row["wall's step"] < beat.MOST_WALL_STEP


def test_a_whole_exam_agrees_with_its_guide_points(data, reconstructor):
    rows = images.score_bivme(reconstructor)
    assert rows["DICOM"]["with shifts undone, mm"] < 1.3
    for name in ("EF, %", "longitudinal strain, %"):
        assert rows["DICOM"][name] == pytest.approx(rows["guide points"][name], abs=4)


@pytest.mark.parametrize("folder", ["sunnybrook/SCD0000301/dicom", "bivme/dicom"])
def test_real_sources_give_valid_results(data, reconstructor, tmp_path, folder):
    write_reconstruction(reconstructor.reconstruct(read_study(data / folder), phases=2), tmp_path)
    assert not errors_in(tmp_path / "dicom-results")


def test_real_images_beside_the_heart_give_no_mesh(data, reconstructor):
    study = read_study(data / "sunnybrook/SCD0000301/dicom")
    corners = [
        Phase(images=[Image(own.pixels[170:], own.voxel_to_patient) for own in phase.images])
        for phase in study.phases[::7]
    ]
    with pytest.raises(InputError, match="no left ventricle"):
        reconstructor.reconstruct(Study(corners))


def marked_mm(pixels, affine):
    return trimesh.transform_points(np.argwhere(np.atleast_3d(pixels)), affine)


def assert_same_points(a, b):
    assert len(a) == len(b) > 0
    assert KDTree(a).query(b)[0].max() < 0.02


@pytest.mark.parametrize(
    ("name", "volume", "number"),
    [
        ("liver", "liver_seg", 1),
        ("sparse-labelmap-noppv", "sparse_labelmap_noppv_seg", 1),
        ("sparse-labelmap-ppv5", "sparse_labelmap_ppv5_seg", 1),
    ],
)
def test_dcmqis_segmentations_lie_where_their_volumes_do(data, name, volume, number):
    values, header = nrrd.read(data / f"dicom-objects/seg-dcmqi/{volume}.nrrd")
    affine = np.eye(4)
    affine[:3] = np.vstack([header["space directions"], header["space origin"]]).T
    (phase,) = read_study(data / f"dicom-objects/seg-dcmqi/{name}.dcm").phases
    found = [marked_mm(view.labels == number, view.voxel_to_patient) for view in phase.label_maps]
    assert_same_points(np.concatenate(found), marked_mm(values == number, affine))


@pytest.mark.parametrize(
    "name",
    [
        "seg-dcmqi/partial_overlaps",
        *(
            f"seg-highdicom/seg_image_ct_{kind}"
            for kind in (
                "binary",
                "binary_fractional",
                "binary_overlap",
                "binary_single_frame",
                "true_fractional",
            )
        ),
    ],
)
def test_segments_lie_where_highdicom_puts_them(data, name):
    file = data / f"dicom-objects/{name}.dcm"
    volume, masks = highdicom.seg.segread(file).get_volume(), read_masks(pydicom.dcmread(file))
    for number in {mask.number for mask in masks}:
        found = [marked_mm(m.pixels, m.voxel_to_patient) for m in masks if m.number == number]
        expected = marked_mm(volume.array[..., number - 1] > 0.5, volume.affine)
        assert_same_points(np.concatenate(found), expected)
    assert read_study(file).phases[0].label_maps


def test_a_structure_sets_outlines_are_the_edges_of_its_masks(data):
    dataset = pydicom.dcmread(data / "dicom-objects/rtstruct-mim/rt.dcm")
    masks = read_masks(dataset)
    for roi in dataset.ROIContourSequence:
        drawn = np.concatenate([c.ContourData for c in roi.ContourSequence]).reshape(-1, 3)
        own = [mask for mask in masks if mask.number == roi.ReferencedROINumber]
        edges = [marked_mm(m.pixels & ~binary_erosion(m.pixels), m.voxel_to_patient) for m in own]
        assert KDTree(np.concatenate(edges)).query(drawn)[0].mean() < 0.5
    assert read_study(data / "dicom-objects/rtstruct-mim").phases[0].label_maps
