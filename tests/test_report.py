"""What a reader looks at: the page in a real browser, and the VTK series in VTK."""

import io
import shutil

import numpy as np
import pytest
import pyvista
from PIL import Image as Picture
from playwright.sync_api import sync_playwright

from benchmarks.browser import open_report
from myofield import read_study, write_reconstruction
from myofield.bench.phantom import dicom_of
from tests import hearts, scans

MARKUP = "</script><img src=x onerror=alert(1)>{{7*7}}"


@pytest.fixture(scope="module")
def playwright():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    with sync_playwright() as started:
        yield started


def pixels_of(element):
    return np.asarray(Picture.open(io.BytesIO(element.screenshot())).convert("RGB"), int)


def test_the_page_beats_offline_and_headers_stay_text(playwright, reconstructor, cine, tmp_path):
    datasets = scans.copies(dicom_of(cine), PatientName=MARKUP, SeriesDescription=MARKUP)
    study = read_study(scans.saved(datasets, tmp_path / "in"))
    result = reconstructor.reconstruct(study)
    write_reconstruction(result, tmp_path / "out", study=study)
    with open_report(playwright, tmp_path / "out") as (page, troubles):
        assert MARKUP in page.text_content("#patient")
        assert MARKUP in page.text_content("#series")
        assert f"EF{result.report.ef_percent:.0f} %" in page.text_content("#numbers")
        # A stack shows neither the apex's thickening nor its radial strain.
        points = 4 * len(result.report.regions) - 2
        assert page.locator("#bullseyes .barlayer .point").count() == points
        assert (
            page.eval_on_selector_all(
                "#overlays img", "all => all.filter(i => i.naturalWidth).length"
            )
            > 10
        )

        heart = page.locator("#heart")
        at_ed = pixels_of(heart)
        assert (np.ptp(at_ed, axis=2) > 40).mean() > 0.05
        page.fill("#phase", str(result.report.es_phase))
        assert page.text_content("#moment").endswith("ES")
        at_es = pixels_of(heart)
        page.select_option("#colour", "circumferential_percent")
        by_strain = pixels_of(heart)
        assert all(
            (a != b).any(axis=2).mean() > 0.05 for a, b in ((at_ed, at_es), (at_es, by_strain))
        )
        assert not troubles


def test_a_long_cycle_stays_under_ten_megabytes(playwright, reconstructor, stacks, tmp_path):
    write_reconstruction(reconstructor.reconstruct(hearts.study_of(stacks), phases=150), tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 10**7
    with open_report(playwright, tmp_path) as (page, troubles):
        page.fill("#phase", "1")
        assert page.text_content("#moment").endswith("inferred")
        assert page.locator("#volume .point").count() == 150
        assert not troubles


def test_vtk_reads_the_series(reconstructor, stacks, tmp_path):
    result = reconstructor.reconstruct(hearts.study_of(stacks, right_ventricle_mm=(90, 0, 40)))
    write_reconstruction(result, tmp_path, extras=["vtk"])
    reader = pyvista.get_reader(tmp_path / "vtk/series.pvd")
    reader.set_active_time_point(1)
    (mesh,) = reader.read()
    assert np.array_equal(mesh.points, result.vertices_mm[1])
    assert np.array_equal(mesh.regular_faces, result.faces)
    np.testing.assert_allclose(
        mesh.points - mesh["displacement_mm"], result.vertices_mm[0], atol=1e-4
    )
    assert np.array_equal(mesh["thickness_mm"], result.maps.thickness_mm[1])
    assert (set(mesh["segment"]), set(mesh["surface"])) == (set(range(1, 18)), {0, 1})
    assert list(mesh.field_data["SPACE"]) == ["LPS"]
    assert "circumferential_percent" in mesh.point_data
    assert "longitudinal_percent" not in mesh.point_data
