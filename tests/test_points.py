"""Contour points: OBJ, PLY and guide points."""

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from benchmarks import metrics
from myofield import FitError, InputError, PointKind, read_study
from myofield.contours.extraction import extract_contours
from myofield_training.generator.shapes import DIAGNOSES
from myofield_training.slicing import heart_of, planned_stack
from tests import hearts


@pytest.fixture(scope="module")
def points():
    return hearts.contour_points(hearts.ed_and_es())


@pytest.fixture(scope="module")
def reference(reconstructor, points):
    return reconstructor.reconstruct(hearts.study_of_points(points))


def test_unlabelled_points_give_the_heart(reference):
    assert hearts.error_mm(reference, hearts.ed_and_es()) < 1


def test_order_and_orientation_do_not_matter(reconstructor, points, reference):
    rng = np.random.default_rng(0)
    turn = Rotation.random(rng=rng).as_matrix()
    result = reconstructor.reconstruct(
        hearts.study_of_points([rng.permutation(p) @ turn.T + 200 for p in points])
    )
    expected = metrics.meshes(reference)
    for mesh in expected:
        mesh.vertices = mesh.vertices @ turn.T + 200
    assert hearts.distance_mm(metrics.meshes(result), expected) < 0.2


def noisy(rng, points):
    return points + rng.normal(0, (0.7, 0.7, 0), points.shape)


def rounded(rng, points):
    turn = Rotation.random(rng=0).as_matrix()
    return (points @ turn).round(1) @ turn.T


def outliers_in_space(rng, points):
    return np.vstack(
        [points, rng.uniform(points.min(0) - 10, points.max(0) + 10, (len(points) // 20, 3))]
    )


def outliers_in_planes(rng, points):
    return np.vstack([points, points[::20] + rng.normal(0, (15, 15, 0), points[::20].shape)])


def sparse(rng, points):
    return points[: len(points) // 2 : 3]


def uneven_slices(rng, points):
    return points[~np.isin(points[:, 2] // 10, [2, 4])]


@pytest.mark.parametrize(
    "flaw", [noisy, rounded, outliers_in_space, outliers_in_planes, sparse, uneven_slices]
)
def test_flawed_points(reconstructor, points, reference, flaw):
    rng = np.random.default_rng(0)
    result = reconstructor.reconstruct(hearts.study_of_points([flaw(rng, p) for p in points]))
    hearts.assert_like(result, reference, mm=0.7, share=0.06)


@pytest.mark.parametrize("diagnosis", DIAGNOSES)
@pytest.mark.parametrize("noise_mm", [0, 0.7])
def test_the_two_surfaces_are_told_apart(diagnosis, noise_mm):
    known = extract_contours(hearts.study_of(planned_stack(hearts.ed_and_es(diagnosis, seed=3))))
    known = known.points()
    noise = np.random.default_rng(0).normal(0, (noise_mm, noise_mm, 0), known.points_mm.shape)
    points = known.points_mm + noise
    found = extract_contours(hearts.study_of_points([points[known.phase == t] for t in (0, 1)]))
    _, same = KDTree(points).query((found := found.points()).points_mm)
    assert len(same) > 0.9 * len(points)
    assert np.mean(found.kinds != known.kinds[same]) < 0.04


def test_points_of_the_endocardium_alone_outside_ed(reconstructor, stacks, clean):
    known = extract_contours(hearts.study_of(stacks)).points()
    points, inner = known.points_mm, known.kinds == PointKind.ENDOCARDIUM
    phases = [points[known.phase == 0], points[(known.phase == 1) & inner]]
    result = reconstructor.reconstruct(hearts.study_of_points(phases))
    assert result.report.ef_percent == pytest.approx(clean.report.ef_percent, abs=2)


def test_long_axis_points_without_labels(reconstructor, points):
    walls = hearts.ed_and_es()
    phases = []
    for own, wall in zip(points, walls, strict=True):
        mesh = heart_of(wall).wall
        cuts = [
            trimesh.intersections.mesh_plane(mesh, n, (0.1, 0.1, 0))
            for n in ((1, 0.2, 0), (-0.3, 1, 0))
        ]
        phases.append(np.vstack([own, *(cut[:, 0] for cut in cuts)]))
    assert hearts.error_mm(reconstructor.reconstruct(hearts.study_of_points(phases)), walls) < 0.8


def shell(points):
    return np.random.default_rng(0).normal(0, 25, points.shape)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: p / 10, "must be in mm"),
        (lambda p: p / 1000, "must be in mm"),
        (lambda p: p[np.abs(p[:, 2] - 40) < 5], "1 short-axis slice;"),
        (shell, "image planes"),
        (lambda p: np.column_stack([shell(p)[:, :2], p[:, 2]]), "not a left ventricle"),
        (lambda p: p[:3], "only 6 contour points"),
        (lambda p: p * np.nan, "not finite"),
    ],
)
def test_what_is_no_ventricle_is_refused(reconstructor, points, change, cause):
    with pytest.raises(InputError, match=cause):
        reconstructor.reconstruct(hearts.study_of_points([change(p) for p in points]))


def test_contours_that_no_fit_explains_give_no_mesh(reconstructor, points):
    def star(p):
        angle = np.arctan2(p[:, 1], p[:, 0])
        return p * np.where([True, True, False], 1 + 0.22 * np.cos(7 * angle)[:, None], 1)

    with pytest.raises((FitError, InputError), match=r"no left ventricle|not a left ventricle"):
        reconstructor.reconstruct(hearts.study_of_points([star(p) for p in points]))


def test_files_are_read_in_natural_order_however_written(points, tmp_path):
    rows = [f"v\t{x:.4f}  {y:.4f} {z:.4f} 1 0 0" for x, y, z in points[0]]
    (tmp_path / "2.obj").write_bytes(
        "\r\n".join(["# ED", *rows, "vn 0 0 1", ""]).encode("utf-8-sig")
    )
    trimesh.PointCloud(points[1]).export(tmp_path / "10.PLY")
    trimesh.PointCloud(points[0]).export(tmp_path / "11.ply", encoding="ascii")
    (tmp_path / "P.txt").write_text("1 0 0 0\n")
    for phase, expected in zip(read_study(tmp_path).phases, [*points, points[0]], strict=True):
        np.testing.assert_allclose(phase.points.points_mm, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("0.obj", b"v 1,5 2,5 3,5\n"),
        ("0.obj", b"v 1 2\n"),
        ("0.obj", "v 1 2 3\n".encode("utf-16")),
        ("0.ply", b"not a ply"),
        ("0.ply", trimesh.PointCloud(np.eye(3)).export(file_type="ply")[:-5]),
        ("GPFile_1.txt", b"frame weight slice type z y x\n0 1 2 MITRAL_VALVE 1 2 3\n"),
        ("GPFile_000.txt", b"1\t2\tSAX_LV_ENDOCARDIAL\t1\t1\t0\n"),
    ],
)
def test_an_unreadable_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read_study(tmp_path)


def test_guide_points_give_the_septum_to_both_ventricles(tmp_path):
    kinds = ["SAX_LV_ENDOCARDIAL", "SAX_RV_SEPTUM", "SAX_RV_FREEWALL", "MITRAL_VALVE", "APEX_POINT"]
    lines = ["x\ty\tz\tcontour type\tsliceID\tweight\ttime frame"]
    lines += [
        f"{i}.5\t{t}\t-3\t{kind}\t7\t1.0\t{t}" for t in (0, 1) for i, kind in enumerate(kinds)
    ]
    (tmp_path / "points.txt").write_text("\n".join(lines))
    _, second = (phase.points for phase in read_study(tmp_path).phases)
    assert second.points_mm.tolist() == [[x, 1, -3] for x in (0.5, 1.5, 2.5, 3.5, 1.5)]
    assert second.kinds.tolist() == [
        PointKind.ENDOCARDIUM,
        PointKind.EPICARDIUM,
        PointKind.RIGHT_VENTRICLE,
        PointKind.MITRAL_VALVE,
        PointKind.RIGHT_VENTRICLE,
    ]
    assert second.slice_ids.tolist() == [7] * 5
