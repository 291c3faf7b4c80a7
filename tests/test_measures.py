"""Each measure, on a shape whose answer is known."""

import dataclasses

import numpy as np
import pytest
from scipy import ndimage

from benchmarks import beating, motion
from myofield import Image, InputError, LabelMap, Subject, read_study
from myofield.bench.phantom import dicom_of
from myofield.data.model import Cycle
from myofield.geometry.ed_space import BASE, ENDO, EPI
from myofield.measure.function import measure_function, peak_rates
from myofield.measure.volumes import Cones, wall_cones
from myofield.measure.wall import measure_wall
from myofield.surface.meshes import Meshes
from myofield_training.walls import closed_mesh
from tests import hearts, scans

ROWS, COLUMNS = 28, 48


def shell(inner_mm, outer_mm, stretch=1.0, twist=0.0):
    """Two hemispheres with the apex down, as a generated wall."""
    polar = (np.arange(ROWS)[:, None] + 0.5) / (ROWS - 0.5) * np.pi / 2
    turn = np.arange(COLUMNS) * 2 * np.pi / COLUMNS + twist
    unit = np.stack(
        np.broadcast_arrays(
            np.sin(polar) * np.cos(turn), np.sin(polar) * np.sin(turn), -stretch * np.cos(polar)
        ),
        -1,
    )
    return np.stack([inner_mm * unit, outer_mm * unit])


def meshes_of(*walls):
    """With the endocardium's vertices first, as the mesher leaves them."""
    vertices, faces = (
        np.array([closed_mesh(wall)[0] for wall in walls], "f"),
        closed_mesh(walls[0])[1],
    )
    inner = np.r_[np.arange(2 * ROWS * COLUMNS) >= ROWS * COLUMNS, False, True]
    order = np.argsort(~inner, kind="stable")
    surfaces = np.choose(inner[faces].sum(axis=1), [EPI, BASE, BASE, ENDO])
    return Meshes(vertices[:, order], np.argsort(order)[faces], surfaces)


@pytest.fixture
def measured(reconstructor, clean):
    def measure(*walls, **evidence):
        shown = dataclasses.replace(
            clean.model.evidence, shows_length=True, unseen_below=None, **evidence
        )
        return measure_wall(reconstructor.backend, meshes_of(*walls), shown, 0)[:2]

    return measure


def test_volumes_of_hemispheres(reconstructor):
    backend, meshes = reconstructor.backend, meshes_of(shell(30, 38))
    cones = wall_cones(backend, meshes.faces, meshes.face_surfaces)
    ((cavity_ml, wall_ml),) = Cones(*map(np.asarray, cones)).summed_ml(backend, meshes.vertices_mm)
    assert cavity_ml == pytest.approx(2 / 3 * np.pi * 27, rel=0.005)
    assert wall_ml == pytest.approx(2 / 3 * np.pi * (3.8**3 - 27), rel=0.005)


def test_thickness_and_strain_of_a_shrinking_turning_shell(measured):
    regions, maps = measured(shell(30, 38), shell(24, 36, twist=0.3), septum_mm=(99, 0, 0))
    for region in regions:
        assert region.thickness_mm == pytest.approx((8, 12), abs=0.05)
        assert region.thickening_mm == pytest.approx((0, 4), abs=0.05)
        assert region.radial_percent == pytest.approx((0, 50), abs=0.6)
        assert region.circumferential_percent == pytest.approx((0, -20), abs=0.01)
        assert region.longitudinal_percent == pytest.approx((0, -20), abs=0.01)
    np.testing.assert_allclose(maps.thickness_mm[1], 12, atol=0.4)
    np.testing.assert_allclose(
        maps.circumferential_percent[1, maps.surface == EPI], 100 * (36 / 38 - 1), atol=0.01
    )


def test_shortening_is_longitudinal_strain_alone(measured):
    walls = np.array([shell(25, 33, 2.5), shell(25, 33, 2)])
    (whole, *_), _ = measured(*walls)
    assert whole.circumferential_percent[1] == pytest.approx(0, abs=0.05)
    assert whole.longitudinal_percent[1] == pytest.approx(
        beating.true_strains(walls)[1][1], abs=0.5
    )


@pytest.mark.parametrize("mirrored", [False, True])
def test_segments_lie_where_the_standard_puts_them(measured, mirrored):
    """With the base along z and the septum along x, the anterior wall is along y."""
    (_, *regions), maps = measured(
        wall := shell(25, 33, 3), septum_mm=(99, 0, -9), mirrored=mirrored
    )
    inner, vertices = maps.surface == ENDO, meshes_of(wall).vertices_mm[0]
    middles = np.array([vertices[inner & (maps.region == i)].mean(axis=0) for i in range(17)])
    degrees = np.degrees(np.arctan2(middles[:16, 1] * (-1) ** mirrored, middles[:16, 0]))
    expected = [90, 30, -30, -90, -150, 150] * 2 + [90, 0, -90, 180]
    assert np.abs((degrees - expected + 180) % 360 - 180).max() < 5
    assert (np.diff(middles[[0, 6, 12, 16], 2]) < -10).all()
    assert [(r.segment, r.name) for r in regions[1::5]] == [
        (2, "basal anteroseptal"),
        (7, "mid anterior"),
        (12, "mid anterolateral"),
        (17, "apex"),
    ]


def test_the_pump_of_a_cosine():
    times = np.arange(20) / 20
    cycle = Cycle(times, times, np.zeros((20, 1)), np.ones(20), 0, 10)
    pump = measure_function(cycle, 100 + 40 * np.cos(2 * np.pi * times), 120, Subject(75, 180, 80))
    assert (
        pump.stroke_volume_ml,
        pump.cardiac_output_l_per_min,
        pump.body_surface_m2,
    ) == pytest.approx((80, 6, 2))
    assert (pump.peak_ejection_ml_per_s, pump.peak_filling_ml_per_s) == pytest.approx(
        (100 * np.pi,) * 2
    )
    assert (
        pump.edv_ml_per_m2,
        pump.mass_g_per_m2,
        pump.cardiac_index_l_per_min_m2,
    ) == pytest.approx((70, 60, 3))
    assert peak_rates(times[:15], times[:15]) is None


def test_nothing_is_reported_that_the_input_does_not_show(reconstructor, stacks):
    report = reconstructor.reconstruct(hearts.study_of(stacks), phases=20).report
    assert [(r.segment, r.name) for r in report.regions] == [
        (None, n) for n in ("basal", "mid", "apical", "apex")
    ]
    assert report.whole_wall.radial_percent
    assert not report.whole_wall.longitudinal_percent
    assert [name for name, value in vars(report.function).items() if value is not None] == [
        "stroke_volume_ml"
    ]

    (no_wall,) = hearts.edited(stacks[1:], lambda labels: np.place(labels, labels == 2, 0))
    result = reconstructor.reconstruct(hearts.study_of([stacks[0], no_wall]))
    assert result.report.whole_wall.circumferential_percent
    assert (result.report.whole_wall.thickening_mm, result.maps.radial_percent) == ((), None)


@pytest.mark.parametrize("diagnosis", ["healthy", "dilated", "concentric hypertrophy"])
def test_radial_strain_is_the_true_one_and_agrees_with_the_walls_volume(reconstructor, diagnosis):
    walls = hearts.ed_and_es(diagnosis)
    result = reconstructor.reconstruct(beating.study_of(walls))
    radial = result.report.whole_wall.radial_percent[1]
    assert radial == pytest.approx(beating.true_radial_strain(walls, 1), abs=5)
    assert radial == pytest.approx(beating.radial_strain_by_volume(result), abs=5)
    assert result.report.regions[-1].radial_percent


def test_a_stack_does_not_show_the_apex_thicken(clean):
    *_, apical, apex = clean.report.regions
    assert apical.radial_percent
    assert apex.thickness_mm
    assert (apex.thickening_mm, apex.radial_percent) == ((), ())


def test_infarcts_show_in_their_segments(reconstructor):
    """One in each of six segments. A generated wall also thickens unevenly by itself."""
    strain, thickening_mm = np.stack([motion.infarct(reconstructor, seed) for seed in range(6)], 1)
    assert (strain.mean(axis=1).argmax(axis=1) == 0).all()
    assert (thickening_mm.mean(axis=0).argmin(axis=1) == 0).all()


def beside(view, *sides):
    """With a further label against the wall on each side, in degrees from x."""
    labels = np.pad(view.labels, ((20, 20), (20, 20), (0, 0)))
    near, middle = (
        ndimage.maximum_filter(labels, (25, 25, 1)) > labels.astype(bool) * 9,
        np.argwhere(labels).mean(axis=0),
    )
    x, y, _ = np.indices(labels.shape) - middle[:, None, None, None]
    for label, degrees in enumerate(sides, 7):
        labels[near & (np.cos(np.arctan2(y, x) - np.radians(degrees)) > 0.5)] = label
    return LabelMap(labels, view.voxel_to_patient)


def test_the_right_ventricle_is_the_one_label_beside_the_wall(reconstructor, stacks):
    study = hearts.study_of([beside(own, 130) for own in stacks])
    result = reconstructor.reconstruct(study)
    x, y, _ = result.model.evidence.septum_mm - result.vertices_mm[0].mean(axis=0)
    assert np.degrees(np.arctan2(y, x)) == pytest.approx(130, abs=8)
    assert len(result.report.regions) == 17
    for unclear in (
        hearts.study_of([beside(own, 130, -60) for own in stacks]),
        study.stating(unoriented=True),
    ):
        assert len(reconstructor.reconstruct(unclear).report.regions) == 4


def test_images_and_guide_points_agree_on_the_septum(reconstructor, data):
    results = [
        reconstructor.reconstruct(read_study(data / "bivme" / own))
        for own in ("dicom", "guidepoints")
    ]
    a, b = (own.model.evidence.septum_mm - own.vertices_mm[0].mean(axis=0) for own in results)
    assert a @ b / np.linalg.norm(a) / np.linalg.norm(b) > np.cos(np.radians(10))


def test_a_mirrored_copy_of_an_unoriented_file_keeps_its_segments(reconstructor, data):
    study = read_study(data / "acdc/002/002_ED_seg.nii.gz")
    (view,) = study.phases[0].label_maps
    mirrored = hearts.study_of(
        [LabelMap(view.labels[::-1], view.voxel_to_patient)], unoriented=study.unoriented
    )
    a, b = (
        [r.thickness_mm[0] for r in reconstructor.reconstruct(s).report.regions]
        for s in (study, mirrored)
    )
    assert len(a) == 17
    np.testing.assert_allclose(a[:16], b[:16], atol=0.5)


def test_a_slice_that_disagrees_shows_in_its_distance(reconstructor, stacks, clean):
    slices = [own.slice for own in clean.report.slice_distances]
    middle, rng = slices[len(slices) // 2], np.random.default_rng(0)

    def roughen(labels):
        labels[..., middle] = [np.roll(row, rng.integers(-1, 2)) for row in labels[..., middle]]

    report = reconstructor.reconstruct(hearts.study_of(hearts.edited(stacks, roughen))).report
    assert max(report.slice_distances, key=lambda own: own.distance_mm).slice == middle


@pytest.mark.parametrize(
    ("header", "subject", "fractions"),
    [
        (
            {"NominalInterval": 900, "PatientSize": 1.8, "PatientWeight": 80},
            Subject(200 / 3, 180, 80),
            None,
        ),
        ({"HeartRate": 50, "PatientSize": 180}, Subject(50, 180), (0, 0.1875, 0.375, 0.5625)),
        ({"HeartRate": 0, "PatientSize": 1.8, "PatientWeight": 1}, Subject(), None),
    ],
)
def test_the_subject_and_the_gating_come_from_the_headers(
    cine, tmp_path, header, subject, fractions
):
    small = [Image(own.pixels[:8, :8, :3], own.voxel_to_patient) for own in cine]
    study = read_study(scans.saved(scans.copies(dicom_of(small), **header), tmp_path))
    assert (study.subject, study.cycle_fractions) == (subject, fractions)
    assert read_study(tmp_path, subject=Subject(weight_kg=70)).subject == dataclasses.replace(
        subject, weight_kg=70
    )
    with pytest.raises(InputError, match="height_cm"):
        Subject(height_cm=1.8)
