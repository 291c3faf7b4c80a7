"""CT as scanners store it."""

import numpy as np
import pytest

from myofield import Image, InputError, read_study, write_reconstruction
from myofield.bench.phantom import dicom_of_ct
from myofield.demo import DEMO_CT
from tests import hearts
from tests.scans import copies, enhanced, errors_in, saved, set_pixels

MATRIX = np.array([[0, 0.7, 0, -20], [0.7, 0, 0, 30], [0, 0, 2.5, 100], [0, 0, 0, 1.0]])
RAMP = (np.indices((8, 6, 20)).T @ [1, 10, 40]).T.astype("i2") - 1000


@pytest.fixture(scope="module")
def datasets():
    return dicom_of_ct(Image(RAMP, MATRIX))


def assert_is_the_ramp(phase):
    assert np.array_equal(phase.ct.pixels, RAMP)
    np.testing.assert_allclose(phase.ct.voxel_to_patient, MATRIX, atol=1e-6)


def noisier(datasets, **attributes):
    made = copies(datasets, **attributes)
    for dataset in made:
        set_pixels(dataset, dataset.pixel_array + 1)
    return made


def rescaled(datasets):
    made = copies(datasets, RescaleSlope=0.5, RescaleIntercept=0)
    for dataset in made:
        set_pixels(dataset, 2 * (dataset.pixel_array.astype("i2") - 1024))
    return made


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d[::-1],
        lambda d: d[:7] + d[8:],
        rescaled,
        lambda d: d + copies(d),
        lambda d: d + copies(d[4:6], SeriesInstanceUID=d[0].SeriesInstanceUID),
        lambda d: [enhanced(copies(d, TriggerTime=0))],
        lambda d: d + copies(d[:1], ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]),
        lambda d: d + copies(d[3:4] * 15),
        lambda d: copies(d[:12], PixelSpacing=[1, 1]) + d,
        lambda d: copies(d, PixelSpacing=[0.3, 0.3]) + copies(d, ContrastBolusAgent="iodine"),
        lambda d: (
            copies(d[:9], ImageComments="74 %", SeriesInstanceUID="1.2")
            + copies(d[9:], ImageComments="75 %", SeriesInstanceUID="1.2")
        ),
    ],
    ids=[
        "reversed",
        "missing slice",
        "rescaled",
        "exported twice",
        "two images twice",
        "enhanced",
        "localiser",
        "bolus tracker",
        "coarser",
        "plain scan",
        "adaptive gating",
    ],
)
def test_an_ordinary_study_gives_the_same_scan(datasets, tmp_path, change):
    (phase,) = read_study(saved(change(datasets), tmp_path)).phases
    assert_is_the_ramp(phase)


def test_a_tilted_gantry_shears_the_grid(tmp_path):
    tilted = MATRIX.copy()
    tilted[1, 2] = 0.6
    (phase,) = read_study(saved(dicom_of_ct(Image(RAMP, tilted)), tmp_path)).phases
    np.testing.assert_allclose(phase.ct.voxel_to_patient, tilted, atol=1e-6)


@pytest.mark.parametrize(
    "mark",
    [
        lambda p: {"NominalPercentageOfCardiacPhase": p, "SeriesInstanceUID": "1.2"},
        lambda p: {"ImageComments": f"61bpm, {p} %, 125ms", "SeriesInstanceUID": "1.2"},
        lambda p: {"SeriesDescription": f"CorCTA 0.75 {p}%"},
        lambda p: {"SeriesDescription": f"Cardiac {p}% ASiR-V 50%"},
        lambda p: {"ScanOptions": [f"TP{p}PC0965", "RSER000001"], "SeriesInstanceUID": "1.2"},
    ],
)
def test_phases_are_sorted_and_timed(datasets, tmp_path, mark):
    study = read_study(
        saved([d for p in (75, 0, 100, 40) for d in copies(datasets, **mark(p))], tmp_path)
    )
    assert study.cycle_fractions == (0, 0.4, 0.75)
    assert_is_the_ramp(study.phases[2])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d[:7] + d[10:], "a gap of 10.0 mm"),
        (lambda d: d + noisier(d, SeriesNumber=7), r"equally fit \(numbers 1, 7\)"),
        (lambda d: d + noisier(d, SeriesInstanceUID=d[0].SeriesInstanceUID), "no cardiac phase"),
        (lambda d: d[:3], "no CT volume"),
        (lambda d: copies(d, Rows=60000, Columns=60000), "the limit is"),
    ],
)
def test_what_is_ambiguous_is_refused(datasets, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        read_study(saved(change(datasets), tmp_path))


@pytest.mark.parametrize(
    "marks",
    [
        [{"SeriesDescription": f"{p} %"} for p in (70, 75, 80)],
        [{"SeriesDescription": f"ASIR {p}%"} for p in (30, 50)],
        [{"TriggerTime": ms} for ms in (300, 350, 400)],
    ],
)
def test_phases_that_hold_no_whole_beat_give_one(datasets, tmp_path, marks):
    study = read_study(saved([d for mark in marks for d in copies(datasets, **mark)], tmp_path))
    assert len(study.phases) == 1
    assert (
        sum("systole and diastole" in own.reason for own in study.source.series) == len(marks) - 1
    )


@pytest.mark.parametrize(
    ("marks", "fractions"),
    [
        ([{"ScanOptions": "TP40PC0965"}], (0.4,)),
        ([{"NominalPercentageOfCardiacPhase": 100}], (0,)),
        ([{"TriggerTime": 300, "HeartRate": 80}], (0.4,)),
        ([{"SeriesDescription": f"{p} %"} for p in (35, 45)], (0.45,)),
        ([{"SeriesDescription": f"ASIR {p}%"} for p in (0, 40)], None),
        ([{}], None),
    ],
)
def test_one_phase_keeps_its_place_in_the_cycle(datasets, tmp_path, marks, fractions):
    study = read_study(saved([d for mark in marks for d in copies(datasets, **mark)], tmp_path))
    assert len(study.phases) == 1
    assert study.cycle_fractions == pytest.approx(fractions)


def test_a_lost_intercept_is_restored(tmp_path):
    scan = read_study(DEMO_CT).phases[0].ct
    scan = Image(scan.pixels[::2, ::2].clip(-1024), MATRIX)
    study = read_study(saved(copies(dicom_of_ct(scan), RescaleIntercept=0), tmp_path))
    assert np.array_equal(study.phases[0].ct.pixels, scan.pixels)
    assert "plus 1024" in study.notes[0]


def test_results_join_the_ct_study(reconstructor, tmp_path):
    as_nifti = read_study(DEMO_CT)
    result = reconstructor.reconstruct(
        read_study(saved(dicom_of_ct(as_nifti.phases[0].ct), tmp_path / "in"))
    )
    hearts.assert_like(result, reconstructor.reconstruct(as_nifti))
    write_reconstruction(result, tmp_path / "out")
    again = read_study(tmp_path / "out/dicom-results/segmentation_000.dcm")
    hearts.assert_like(reconstructor.reconstruct(again), result, mm=0.5, share=0.05)
    assert not errors_in(tmp_path / "out/dicom-results")
