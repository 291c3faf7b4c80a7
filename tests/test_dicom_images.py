"""Cine DICOM, however it was saved, is read as the same stack. Four phases make each slice."""

import gdcm
import numpy as np
import pytest
from pydicom.fileset import FileSet
from pydicom.uid import DeflatedExplicitVRLittleEndian, ImplicitVRLittleEndian, generate_uid

from myofield import Image, InputError, read_study
from myofield.bench.phantom import dicom_of
from myofield.read.dicom.studies import read_dicom
from tests.scans import copies, enhanced, saved, set_pixels

PHASES = 4


@pytest.fixture(scope="module")
def small(cine):
    return [Image(own.pixels[96:160, 100:156, 3:8], own.voxel_to_patient) for own in cine]


@pytest.fixture
def datasets(small):
    return dicom_of(small)


def assert_is(study, images):
    """The same pixels in the same places, but for their scale."""
    assert len(study.phases) == len(images)
    for phase, expected in zip(study.phases, images, strict=True):
        assert len(phase.images) == expected.pixels.shape[2]
        for k, found in enumerate(reversed(phase.images)):
            affine = expected.voxel_to_patient
            np.testing.assert_allclose(found.voxel_to_patient[:, :2], affine[:, :2], atol=1e-5)
            np.testing.assert_allclose(
                found.voxel_to_patient[:, 3], affine @ (0, 0, k, 1), atol=1e-4
            )
            pixels = found.pixels[:64, :56, 0].ravel()
            assert np.corrcoef(pixels, expected.pixels[..., k].ravel())[0, 1] > 0.99999


def one_series(datasets):
    return datasets


def a_series_for_each_slice(datasets):
    starts = range(0, len(datasets), PHASES)
    return [d for i in starts for d in copies(datasets[i : i + PHASES], SeriesDescription="4CH")]


def instance_numbers_out_of_order(datasets):
    for dataset, number in zip(datasets, np.random.default_rng(0).permutation(99), strict=False):
        dataset.InstanceNumber = int(number)
    return datasets[::-1]


def trigger_times_that_differ(datasets):
    for index, dataset in enumerate(datasets):
        dataset.TriggerTime = int(dataset.TriggerTime * (1 + 0.2 * (index // PHASES))) + 7
    return datasets


def prospective_gating(datasets):
    for dataset in datasets:
        dataset.TriggerTime, dataset.NominalInterval = dataset.TriggerTime / 2, 1000
    return datasets


def spoilt(datasets, **attributes):
    made = copies(datasets, **attributes)
    for dataset in made:
        set_pixels(dataset, dataset.pixel_array[::-1])
    return made


def a_slice_acquired_twice(datasets):
    for dataset in datasets:
        dataset.AcquisitionTime = "101500"
    return datasets + spoilt(datasets[4:8], AcquisitionTime="101000", SeriesNumber=9)


def the_same_within_one_series(datasets):
    series = datasets[0].SeriesInstanceUID
    earlier = spoilt(datasets[4:8], AcquisitionTime="101000", SeriesInstanceUID=series)
    for dataset in earlier:
        dataset.TriggerTime += 3
    return a_slice_acquired_twice(datasets)[:-4] + earlier


def every_file_twice(datasets):
    return datasets * 2


def localisers_reports_and_other_views(datasets):
    others = spoilt(datasets, ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"], SeriesNumber=2)
    others += spoilt(datasets, FlipAngle=12, SeriesNumber=3)
    others += spoilt(datasets, InversionTime=300, SeriesNumber=4)
    others += spoilt(datasets[:1], Modality="SR")
    four_chamber = spoilt(datasets + datasets[:8], ImageOrientationPatient=[1, 0, 0, 0, -0.6, -0.8])
    for index, dataset in enumerate(copies(four_chamber, SeriesDescription="SAX")):
        dataset.ImagePositionPatient = [0, 8 * (index // PHASES), -6 * (index // PHASES)]
        others.append(dataset)
    return datasets + others


def mixed_matrix_sizes(datasets):
    for dataset in datasets[4:8]:
        set_pixels(dataset, np.pad(dataset.pixel_array, (0, 9)))
    return datasets


def rescaled_and_inverted(datasets):
    for dataset in datasets[:8]:
        set_pixels(dataset, dataset.pixel_array.astype("i2") * -2 + 100)
        dataset.RescaleSlope, dataset.RescaleIntercept = -0.5, 50
    for dataset in datasets[8:]:
        dataset.PhotometricInterpretation = "MONOCHROME1"
        set_pixels(dataset, 4095 - dataset.pixel_array)
    return datasets


def implicit_value_representations(datasets):
    for dataset in datasets:
        dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian
    return datasets


def deflated(datasets):
    datasets[0].file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
    return datasets


def one_enhanced_file(datasets):
    return [enhanced(datasets[::-1])]


def enhanced_and_split(datasets):
    return [enhanced(datasets[:7]), enhanced(datasets[7:])]


@pytest.mark.parametrize(
    "kind",
    [
        one_series,
        a_series_for_each_slice,
        instance_numbers_out_of_order,
        trigger_times_that_differ,
        prospective_gating,
        a_slice_acquired_twice,
        the_same_within_one_series,
        every_file_twice,
        localisers_reports_and_other_views,
        mixed_matrix_sizes,
        rescaled_and_inverted,
        implicit_value_representations,
        deflated,
        one_enhanced_file,
        enhanced_and_split,
    ],
)
def test_the_same_stack(datasets, small, tmp_path, kind):
    assert_is(read_study(saved(kind(datasets), tmp_path)), small)


def test_the_series_are_listed(datasets, tmp_path):
    study = read_study(saved(localisers_reports_and_other_views(datasets), tmp_path))
    assert [s.uid for s in study.source.series if s.used] == [datasets[0].SeriesInstanceUID]
    reasons = {series.description: series.reason for series in study.source.series}
    assert reasons["SAX"] == "a whole stack in another direction"


@pytest.mark.parametrize(
    "syntax", ["JPEGLosslessProcess14_1", "JPEGLSLossless", "JPEG2000Lossless", "RLELossless"]
)
@pytest.mark.parametrize("signed", [False, True])
def test_compressed_pixels(datasets, small, tmp_path, syntax, signed):
    for dataset in datasets if signed else ():
        set_pixels(dataset, dataset.pixel_array.astype("i2") - 50)
    for file in saved(datasets, tmp_path).iterdir():
        reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.Writer()
        reader.SetFileName(str(file))
        assert reader.Read()
        change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
        change.SetInput(reader.GetImage())
        assert change.Change()
        content = reader.GetFile()
        content.GetDataSet().Replace(change.GetOutput().GetDataElement())
        content.GetHeader().SetDataSetTransferSyntax(change.GetTransferSyntax())
        writer.SetFile(content)
        writer.SetFileName(str(file))
        assert writer.Write()
    study = read_study(tmp_path)
    assert study.source.instances[0].file_meta.TransferSyntaxUID.is_compressed
    assert_is(study, small)


def test_a_disc_with_a_dicomdir_and_no_extensions(datasets, small, tmp_path):
    disc = FileSet()
    for dataset in datasets:
        dataset.StudyDate, dataset.StudyTime, dataset.StudyID = "20260101", "1200", "1"
        disc.add(dataset)
    disc.write(tmp_path)
    (tmp_path / "README.TXT").write_text("a viewer is on this disc")
    assert_is(read_study(tmp_path), small)
    assert_is(read_study(tmp_path / "DICOMDIR"), small)


@pytest.mark.parametrize("missing", [0, 3, 7])
def test_a_missing_image_is_bridged_in_time(small, tmp_path, missing):
    datasets = dicom_of(small + small)
    del datasets[8 + missing]
    study = read_study(saved(datasets, tmp_path))
    assert [len(own) for own in study.source.frames] == [5 - (t == missing) for t in range(8)]
    kept = [t for t in range(8) if t != missing]
    study = type(study)([study.phases[t] for t in kept])
    assert_is(study, [(small + small)[t] for t in kept])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d + copies(d[:1], PatientID="other"), r"2 patients, one with .*0\.dcm and"),
        (lambda d: d + copies(d[:1], StudyInstanceUID=generate_uid()), "2 studies"),
        (lambda d: d[4:] + copies(d[:4], FrameOfReferenceUID="1.2"), "2 frames of reference"),
        (lambda d: d[:8], "no stack of at least 3.*2 slices in all"),
        (lambda d: copies(d, Modality="US"), "no MR or CT image"),
        (lambda d: copies(d, PixelSpacing=[0, 0]), "spacing is impossible"),
        (lambda d: copies(d, Rows=60000, Columns=60000), "the limit is"),
        (lambda d: copies(d, Rows=500), r"cannot read .*\.dcm"),
    ],
)
def test_what_is_ambiguous_or_unusable_is_refused(datasets, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        read_study(saved(change(datasets), tmp_path))


@pytest.mark.parametrize("seed", range(3))
def test_damaged_bytes_give_a_study_or_a_clear_error(datasets, tmp_path, seed):
    rng = np.random.default_rng(seed)
    contents = [file.read_bytes() for file in sorted(saved(datasets[:12], tmp_path).iterdir())]
    refused = 0
    for _ in range(60):
        damaged = np.frombuffer(contents[0], "u1").copy()
        damaged[rng.integers(128, 900, 3)] = rng.integers(256, size=3)
        try:
            read_dicom([damaged[: rng.choice([400, 10**6, 10**6])].tobytes(), *contents[1:]])
        except InputError:
            refused += 1
    assert refused > 0
