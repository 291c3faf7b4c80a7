"""NIfTI label maps, as they really come."""

import nibabel
import numpy as np
import pytest

from benchmarks import metrics
from myofield import InputError, LabelMap, Labels, read_study
from myofield.bundle.crop_space import CAVITY, WALL
from myofield.read.nifti import RAS_TO_LPS
from myofield_training.slicing import (
    heart_of,
    label_maps,
    long_axis_grid,
    planned_stack,
    write_stacks,
)
from tests import hearts

MIDDLE = 5


def unit_sform(image):
    image.set_qform(image.affine, code=1)
    sform = image.affine / [*image.header.get_zooms()[:3], 1]
    image.set_sform(sform, code=2, update_affine=False)
    return type(image)(image.dataobj, None, image.header)


def qform_only(image):
    image.set_qform(image.affine, code=1)
    image.set_sform(None, code=0)
    return image


def in_metres(image):
    image = nibabel.Nifti1Image(image.dataobj, np.diag([1e-3, 1e-3, 1e-3, 1]) @ image.affine)
    image.header.set_xyzt_units("meter")
    return image


def relabelled(*values):
    return lambda image: nibabel.Nifti1Image(
        np.array(values, np.int16)[image.dataobj], image.affine
    )


SAVED = {
    "unit sform": unit_sform,
    "qform only": qform_only,
    "metres": in_metres,
    "extra axes": lambda i: nibabel.Nifti1Image(i.dataobj[:, :, :, None, :, None], i.affine),
    "floats": lambda i: nibabel.Nifti1Image(i.dataobj.astype("f4"), i.affine),
    "NIfTI-2": lambda i: nibabel.Nifti2Image(i.dataobj, i.affine),
    "base first": lambda i: i.as_reoriented([[0, 1], [1, 1], [2, -1]]),
    "flipped and permuted": lambda i: i.as_reoriented([[2, -1], [1, 1], [0, 1]]),
    "cavity 1": relabelled(0, 0, 2, 1),
    "wall 1": relabelled(0, 0, 1, 2),
    "CT labels": relabelled(0, 0, 205, 500),
}


@pytest.mark.parametrize("form", SAVED)
def test_however_it_was_saved(reconstructor, stacks, clean, tmp_path, form):
    labels = np.stack([view.labels for view in stacks], axis=-1)
    image = nibabel.Nifti1Image(labels, RAS_TO_LPS @ stacks[0].voxel_to_patient)
    nibabel.save(SAVED[form](image), tmp_path / "study.nii")
    hearts.assert_like(reconstructor.reconstruct(read_study(tmp_path / "study.nii")), clean)


def test_a_file_for_each_phase_in_a_folder(reconstructor, stacks, clean, tmp_path):
    write_stacks(stacks[:1], tmp_path / "frame9.NII.GZ")
    write_stacks(stacks[1:], tmp_path / "frame10.nii")
    (tmp_path / "notes.txt").write_text("two phases")
    (tmp_path / "._frame9.nii.gz").write_bytes(b"\0\5\26\7")
    hearts.assert_like(reconstructor.reconstruct(read_study(tmp_path)), clean)


def test_long_axis_files_are_views_of_the_same_phases(stacks, tmp_path):
    solids = [heart_of(wall) for wall in hearts.ed_and_es()]
    write_stacks(stacks, tmp_path / "sax.nii")
    for name, azimuth in (("2ch", 0), ("4ch", 1.5)):
        write_stacks(
            label_maps(solids, *long_axis_grid(solids, azimuth=azimuth)), tmp_path / f"{name}.nii"
        )
    assert [len(phase.label_maps) for phase in read_study(tmp_path).phases] == [3, 3]


def islands(labels):
    labels[2:5, 2:5, MIDDLE], labels[-4:-2, 3:6, 0], labels[3, -3, -1] = (
        WALL,
        WALL,
        CAVITY,
    )


def holes(labels):
    from scipy.ndimage import binary_erosion

    deep = np.argwhere(binary_erosion(labels == WALL, np.ones((3, 3, 1))))
    labels[*deep[::40].T] = 0


def right_ventricle(labels):
    labels[:20][labels[:20] == 0] = 1


def wall_only(labels):
    labels[labels == CAVITY] = 0


def open_basal_ring(labels):
    top = np.flatnonzero((labels == CAVITY).any(axis=(0, 1)))[-1]
    middle = labels.shape[1] // 2
    gap = labels[: len(labels) // 2, middle - 6 : middle + 6, top]
    gap[gap == WALL] = 0


def blank_slice(labels):
    labels[..., MIDDLE] = 0


@pytest.mark.parametrize(
    ("flaw", "mm"),
    [
        (islands, 0.02),
        (holes, 0.02),
        (wall_only, 0.2),
        (open_basal_ring, 0.25),
        (blank_slice, 0.5),
    ],
)
def test_a_flaw_barely_changes_the_mesh(reconstructor, stacks, clean, flaw, mm):
    result = reconstructor.reconstruct(hearts.study_of(hearts.edited(stacks, flaw)))
    assert all(map(metrics.is_sound, metrics.meshes(result)))
    # A gap in the top ring lowers the base there, which is 1 ml of this heart's small ESV.
    hearts.assert_like(result, clean, mm=mm, share=0.06 if flaw is open_basal_ring else 0.03)


def test_a_right_ventricle_only_says_where_the_septum_is(reconstructor, stacks):
    result = reconstructor.reconstruct(hearts.study_of(hearts.edited(stacks, right_ventricle)))
    stated = hearts.study_of(stacks, right_ventricle_mm=result.model.evidence.septum_mm)
    hearts.assert_like(result, reconstructor.reconstruct(stated), mm=0.02)


@pytest.mark.parametrize("spacing_mm", [5, 18])
def test_other_slice_spacings(reconstructor, spacing_mm):
    walls = hearts.ed_and_es()
    result = reconstructor.reconstruct(hearts.study_of(planned_stack(walls, spacing_mm=spacing_mm)))
    assert hearts.error_mm(result, walls) < 0.7 + spacing_mm / 25


def test_a_wall_that_is_drawn_at_ed_only(reconstructor, stacks, clean):
    cavity_only = LabelMap(
        stacks[1].labels * (stacks[1].labels == CAVITY), stacks[1].voxel_to_patient
    )
    report = reconstructor.reconstruct(hearts.study_of([stacks[0], cavity_only])).report
    assert report.ef_percent == pytest.approx(clean.report.ef_percent, abs=1)
    assert report.mass_g == pytest.approx(clean.report.mass_g, rel=0.02)


def test_stated_labels_settle_two_rings(reconstructor, stacks, clean):
    twins = [LabelMap(np.concatenate([v.labels, 3 * v.labels]), v.voxel_to_patient) for v in stacks]
    with pytest.raises(InputError, match="both form rings"):
        reconstructor.reconstruct(hearts.study_of(twins))
    stated = hearts.study_of(twins, labels=Labels(WALL, CAVITY))
    hearts.assert_like(reconstructor.reconstruct(stated), clean)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a: 0 * a, "empty"),
        (lambda a: a[..., MIDDLE : MIDDLE + 1], "1 short-axis slice;"),
        (lambda a: a[..., [MIDDLE] * 9], "do not narrow"),
        (lambda a: a > 0, "no label forms a ring|not a left ventricle"),
        (lambda a: a + np.random.default_rng(0).random(a.shape), "an image"),
        (lambda a: np.random.default_rng(0).integers(256, size=a.shape), "an image"),
        (lambda a: a.repeat(4, axis=0).repeat(4, axis=1), "check the units"),
    ],
)
def test_what_is_no_ventricle_is_refused(reconstructor, stacks, change, cause):
    with pytest.raises(InputError, match=cause):
        reconstructor.reconstruct(
            hearts.study_of([LabelMap(change(v.labels), v.voxel_to_patient) for v in stacks])
        )


def test_a_cut_off_file_is_named(stacks, tmp_path):
    file = tmp_path / "study.nii.gz"
    write_stacks(stacks, file)
    file.write_bytes(file.read_bytes()[:-300])
    with pytest.raises(InputError, match=r"study\.nii\.gz"):
        read_study(file)


def test_a_header_past_the_limit_is_refused_unread(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((2000, 2000, 2000))
    (tmp_path / "huge.nii").write_bytes(header.binaryblock + bytes(4))
    with pytest.raises(InputError, match="limit"):
        read_study(tmp_path / "huge.nii")
