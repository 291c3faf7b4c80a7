"""From a chest scan to the mesh."""

from functools import cache

import numpy as np
import pytest
import trimesh
from scipy import ndimage

from benchmarks import metrics, real_ct
from myofield import Image, InputError, Phase, Study, read_study, write_reconstruction
from myofield.backends.views import Staging
from myofield.bundle.crop_space import WALL
from myofield.demo import DEMO_CT
from myofield.segment.ct.edges import match_cloud
from myofield.segment.ct.resampling import Scan, resampled
from myofield.segment.ct.vetting import check_cloud, check_image
from myofield.write.formats import write_nifti
from myofield_training.ct.chest_scans import Patient, chest_grid
from myofield_training.generator.motion import random_cycle
from myofield_training.generator.shapes import random_anatomy
from tests import hearts

GRID = chest_grid(2.2, 210)
VOXEL_ML = 2.2**3 / 1000

HOST = Staging()


@cache
def patient(phase=0, contrast_hu=350):
    rng = np.random.default_rng(2027)
    anatomy = random_anatomy(rng, "healthy")
    return Patient((anatomy, random_cycle(rng, anatomy, 3)[phase], 5), contrast_hu)


def study_of(*scans, **stated):
    return Study(tuple(Phase(ct=scan) for scan in scans), **stated)


@pytest.fixture(scope="module")
def scan():
    return patient().scan(*GRID)


@pytest.fixture(scope="module")
def result(reconstructor, scan):
    return reconstructor.reconstruct(study_of(scan))


def test_one_phase_gives_volume_and_mass_but_no_ef(result):
    truth, report = patient().truth(*GRID), result.report
    assert report.edv_ml == pytest.approx(float(truth.cavity.sum()) * VOXEL_ML, rel=0.05)
    assert report.mass_g == pytest.approx(1.05 * float(truth.wall.sum()) * VOXEL_ML, rel=0.1)
    assert (report.ef_percent, report.es_phase, report.whole_wall.radial_percent) == (
        None,
        None,
        (),
    )
    assert metrics.is_sound(metrics.meshes(result)[0])


def test_the_cloud_and_the_mask_come_back(result):
    (found,) = result.ct
    truth = patient().truth(found.mask.voxel_to_patient, found.mask.labels.shape)
    assert metrics.dice(found.mask.labels == WALL, truth.wall[0].numpy() > 0.5) > 0.885
    assert found.cloud_mm.shape == (4096, 3)
    assert match_cloud(found.cloud_mm, found.mask).distances_mm.mean() < 1.3


def test_the_septal_segments_face_the_right_ventricle(result):
    right = np.argwhere(patient().truth(*GRID).right_ventricle[0].numpy() > 0.5).mean(axis=0)
    middles = [result.vertices_mm[0, result.maps.region == i].mean(axis=0) for i in range(6, 12)]
    nearest = np.linalg.norm(middles - GRID[0][:3] @ [*right, 1], axis=1).argsort()[:2]
    assert {result.report.regions[6 + i].name for i in nearest} == {
        "mid anteroseptal",
        "mid inferoseptal",
    }


def test_two_phases_beat_and_complete_the_cycle_over_the_wire(client, reconstructor, scan):
    study = study_of(patient(1).scan(*GRID), scan)
    found = client.reconstruct(study, phases=8)
    ed_ml, es_ml = (float(patient(phase).truth(*GRID).cavity.sum()) for phase in (0, 1))
    assert found.report.ef_percent == pytest.approx(100 * (1 - es_ml / ed_ml), abs=3)
    assert (found.report.input_phases[0], len(found.report.inferred_phases)) == (1, 6)
    assert found.report.whole_wall.longitudinal_percent
    own = reconstructor.reconstruct(study, phases=8)
    hearts.assert_identical(found, own)
    assert np.array_equal(found.ct[1].cloud_mm, own.ct[1].cloud_mm)


def test_how_a_file_is_stored_does_not_matter(reconstructor, scan, result, tmp_path):
    flip = np.array([[0, 0, 1, 0], [-1, 0, 0, GRID[1][1] - 1], [0, 1, 0, 0], [0, 0, 0, 1]])
    padded = np.where(scan.pixels < -1020, -3024, scan.pixels).astype("f8")
    write_nifti(
        tmp_path / "ct.nii.gz",
        padded[:, ::-1].transpose(1, 2, 0)[..., None],
        scan.voxel_to_patient @ flip,
    )
    hearts.assert_like(reconstructor.reconstruct(read_study(tmp_path)), result, mm=0.15, share=0.01)


def test_the_written_mask_is_an_input(reconstructor, scan, result, tmp_path):
    write_reconstruction(result, tmp_path, study=study_of(scan))
    assert np.array_equal(
        trimesh.load(tmp_path / "ct-results/cloud_000.ply").vertices, result.ct[0].cloud_mm
    )
    again = reconstructor.reconstruct(read_study(tmp_path / "ct-results/mask_000.nii.gz"))
    hearts.assert_like(again, result, mm=0.4, share=0.04)
    assert "Sagittal" in (tmp_path / "report.html").read_text("utf-8")


def cropped(scan, last_mm):
    """To below this height, where the ventricle's middle is at 0."""
    count = int((last_mm - scan.voxel_to_patient[2, 3]) / 2.2)
    return Image(scan.pixels[..., :count], scan.voxel_to_patient)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda s: patient(contrast_hu=0).scan(*GRID), "contrast"),
        (lambda s: cropped(s, 15), "cuts the left ventricle off"),
        (lambda s: cropped(s, -55), "no left ventricle"),
        (lambda s: Image(np.full_like(s.pixels, -1000), s.voxel_to_patient), "no left ventricle"),
        (
            lambda s: Image(np.random.default_rng(0).normal(0, 400, GRID[1]), GRID[0]),
            "no left ventricle",
        ),
        (lambda s: Image(s.pixels + 1024, s.voxel_to_patient), "Hounsfield|muscle"),
        (lambda s: Image(s.pixels[..., ::4], s.voxel_to_patient * [1, 1, 4, 1]), "8.8 mm apart"),
        (lambda s: Image(np.zeros((2000, 9, 9)), np.diag([5, 1, 1, 1])), "no patient"),
    ],
)
def test_an_unusable_scan_is_refused_with_its_cause(reconstructor, scan, change, cause):
    with pytest.raises(InputError, match=cause):
        reconstructor.reconstruct(study_of(change(scan)))


def test_one_moment_given_twice_is_no_beat(reconstructor, scan):
    with pytest.raises(InputError, match="does not beat"):
        reconstructor.reconstruct(study_of(scan, scan))


def test_a_cloud_or_an_image_that_contradicts_the_mask_is_refused(scan, result):
    (found,) = result.ct
    with pytest.raises(InputError, match="disagree"):
        check_cloud(match_cloud(found.cloud_mm + 5, found.mask).distances_mm, found.mask)
    hounsfield = resampled(
        HOST, Scan.of(HOST, scan), found.mask.voxel_to_patient, found.mask.labels.shape
    )
    with pytest.raises(InputError, match="does not read as muscle"):
        check_image(ndimage.shift(hounsfield, (0, 5, 0), order=0), found.mask)


def test_resampling_keeps_positions():
    matrix = np.diag([0.4, 0.5, -0.9, 1])
    ramp = np.tensordot(
        [1, 2, 3], np.indices((61, 50, 43)) * np.diag(matrix)[:3, None, None, None], 1
    )
    coarse = np.diag([2.0, 2, 2, 1])
    coarse[:3, 3] = 5, 6, -25
    expected = np.tensordot(
        [1, 2, 3], 2 * np.indices((6, 6, 6)) + coarse[:3, 3, None, None, None], 1
    )
    np.testing.assert_allclose(
        resampled(HOST, Scan.of(HOST, Image(ramp, matrix)), coarse, (6, 6, 6)), expected, atol=1e-3
    )


def test_the_shipped_scan_is_reconstructed(reconstructor):
    assert reconstructor.reconstruct(read_study(DEMO_CT)).report.contour_distance_mm < 1


@pytest.mark.parametrize(
    "form",
    [
        lambda s: s,
        lambda s: real_ct.moved(s, degrees=(12, -11, 11.6)),
        lambda s: real_ct.moved(s, voxel_mm=0.5),
        lambda s: real_ct.as_dicom(s).phases[0].ct,
    ],
)
def test_a_real_wall_reads_as_muscle(reconstructor, data, form):
    real = form(read_study(data / "ct/chest_cta.nii.gz").phases[0].ct)
    assert real_ct.muscle_share(reconstructor.reconstruct(study_of(real)), real) >= 0.85
