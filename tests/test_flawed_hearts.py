"""Studies that hold only part of a beat or of a ventricle: the right numbers, or the cause."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from myofield import InputError, LabelMap, Labels, Phase, Plane, Study, read_study
from myofield.geometry.slices import Slice
from myofield_training.slicing import heart_of, label_maps, planned_stack
from tests import hearts


@pytest.fixture(scope="module")
def beat():
    return planned_stack(hearts.cycle(phases=20))


def without_top(view, count):
    top = np.flatnonzero((view.labels == 3).any(axis=(0, 1)))[-1]
    kept = np.arange(view.labels.shape[2]) <= top - count
    return LabelMap(view.labels * kept, view.voxel_to_patient)


@pytest.mark.parametrize(
    ("phases", "cause"),
    [
        ([0, 0], "does not beat"),
        ([0, 1], "do not hold both end-diastole and end-systole"),
        (range(5), "only part of the beat"),
        (range(11, 20), "only part of the beat"),
        (range(2, 8), "only part of the beat"),
    ],
)
def test_part_of_a_beat_gives_no_ejection_fraction(reconstructor, beat, phases, cause):
    with pytest.raises(InputError, match=cause):
        reconstructor.reconstruct(hearts.study_of([beat[phase] for phase in phases]))


@pytest.mark.parametrize("diagnosis", ["healthy", "infarct", "aneurysm"])
def test_a_ventricle_that_narrows_at_its_base_is_the_right_way_up(reconstructor, diagnosis):
    walls = hearts.ed_and_es(diagnosis, seed=2)
    result = reconstructor.reconstruct(hearts.study_of(planned_stack(walls)))
    assert result.model.ed_to_patient[2, 2] > 0
    assert hearts.error_mm(result, walls) < 1.5


def test_an_aneurysm_as_wide_as_the_base_needs_the_right_ventricle(reconstructor, data):
    files = sorted(data.glob("acdc/047/*_seg.nii.gz"))
    maps = [phase.label_maps[0] for phase in read_study(files).phases]
    assert reconstructor.reconstruct(hearts.study_of(maps)).report.ef_percent > 0
    left = [LabelMap(view.labels * (view.labels > 1), view.voxel_to_patient) for view in maps]
    with pytest.raises(InputError, match="either end may be the base"):
        reconstructor.reconstruct(hearts.study_of(left))


def test_ed_and_es_of_a_ventricle_that_barely_ejects_are_not_called_wrong(reconstructor):
    ed, es = hearts.ed_and_es()
    with pytest.raises(InputError, match=r"ejects too little .* Give the whole beat"):
        reconstructor.reconstruct(
            hearts.study_of(planned_stack(np.array([ed, ed + (es - ed) / 20])))
        )


def test_known_times_say_whether_ed_and_es_are_among_the_phases(reconstructor, beat):
    def timed(phases):
        times = tuple(phase / 20 for phase in phases)
        return hearts.study_of([beat[phase] for phase in phases], cycle_fractions=times)

    truth = hearts.cavity_ml(hearts.cycle(phases=20))
    report = reconstructor.reconstruct(timed([0, 4, 8])).report
    assert report.ef_percent == pytest.approx(100 * (1 - truth.min() / truth.max()), abs=4)
    for phases in ([8, 15], [13, 16, 19]):
        with pytest.raises(InputError, match="only part of the beat"):
            reconstructor.reconstruct(timed(phases))


def test_one_phase_away_from_ed_has_a_cavity_and_no_edv(client, stacks, clean):
    report = client.reconstruct(hearts.study_of(stacks[:1], cycle_fractions=(0.75,))).report
    assert (report.edv_ml, report.intervals.edv_ml) == (None, None)
    assert report.cavity_ml[0] == pytest.approx(clean.report.edv_ml, rel=0.01)
    assert "75% of the cycle" in " ".join(report.warnings)


@pytest.mark.parametrize("phase", [0, 1])
def test_a_phase_that_lacks_its_base_is_named(reconstructor, stacks, phase):
    maps = [without_top(view, 3 * (index == phase)) for index, view in enumerate(stacks)]
    with pytest.raises(InputError, match=f"phase {phase} holds much less|basal slices are missing"):
        reconstructor.reconstruct(hearts.study_of(maps))


def test_label_values_that_differ_between_the_phases(reconstructor, stacks):
    def swap(labels):
        middle = len(labels) // 2
        labels[labels == 3] = 1
        labels[middle:][labels[middle:] == 2] = 3

    with pytest.raises(InputError, match="phase 1"):
        reconstructor.reconstruct(
            hearts.study_of([stacks[0], *hearts.edited(stacks[1:], swap)], labels=Labels(2, 3))
        )


def test_half_a_ventricle_is_not_taken_for_a_whole_one(reconstructor, stacks):
    cut = [LabelMap(view.labels[..., :5], view.voxel_to_patient) for view in stacks]
    with pytest.raises(InputError, match="basal slices are missing"):
        reconstructor.reconstruct(hearts.study_of(cut))


@pytest.mark.parametrize("acquired", [False, True])
def test_the_intervals_hold_a_base_that_may_be_missing(reconstructor, acquired):
    stacks = planned_stack(hearts.descending())
    clean = reconstructor.reconstruct(hearts.study_of(stacks))
    end = np.flatnonzero(stacks[0].labels.any(axis=(0, 1)))[-2]
    kept = np.arange(stacks[0].labels.shape[2]) < end
    cut = hearts.study_of(
        LabelMap(v.labels * kept if acquired else v.labels[..., kept], v.voxel_to_patient)
        for v in stacks
    )
    report = reconstructor.reconstruct(cut).report
    assert report.edv_ml < 0.85 * clean.report.edv_ml
    for name, (low, high) in vars(report.intervals).items():
        assert low < getattr(clean.report, name) < high
    assert np.ptp(clean.report.intervals.edv_ml) < 0.15 * clean.report.edv_ml

    top_mm = stacks[0].voxel_to_patient[:3] @ (0, 0, end - 0.5, 1)
    stated = reconstructor.reconstruct(cut.stating(base_plane=Plane(top_mm, (0, 0, 1)))).report
    assert stated.intervals.edv_ml[1] < 1.1 * stated.edv_ml


def test_a_cavity_that_runs_into_the_atrium(reconstructor, stacks):
    def extend(labels):
        top = np.flatnonzero((labels == 3).any(axis=(0, 1)))[-1]
        labels[..., top + 1 : top + 3] = 3 * (labels[..., top, None] == 3)

    roomy = [
        LabelMap(np.pad(v.labels, ((0, 0), (0, 0), (0, 2))), v.voxel_to_patient) for v in stacks
    ]
    with pytest.raises(InputError, match="into the atrium"):
        reconstructor.reconstruct(hearts.study_of(hearts.edited(roomy, extend)))


def test_a_wall_that_takes_in_the_right_ventricle(reconstructor, stacks):
    labels = np.pad(stacks[0].labels, ((25, 0), (0, 0), (0, 0)))
    for step in range(1, 24):
        labels[:-step][
            (labels[:-step] == 0) & (np.pad(stacks[0].labels, ((25, 0), (0, 0), (0, 0)))[step:] > 0)
        ] = 2
    with pytest.raises(InputError, match="takes in the right ventricle"):
        reconstructor.reconstruct(hearts.study_of([LabelMap(labels, stacks[0].voxel_to_patient)]))


def test_a_slice_out_of_step_is_left_out_and_named(reconstructor, beat):
    labels = np.array([view.labels for view in beat])
    labels[..., 5] = np.roll(labels[..., 5], 8, axis=0)
    maps = [LabelMap(own, beat[0].voxel_to_patient) for own in labels]
    clean, report = (reconstructor.reconstruct(hearts.study_of(m)).report for m in (beat, maps))
    assert report.warnings == ("Slice 5 beats out of step with the others, and was left out.",)
    assert report.ef_percent == pytest.approx(clean.ef_percent, abs=1)


def test_slices_planned_again_a_few_degrees_off_are_all_used(reconstructor, stacks, clean):
    solids, turn = [heart_of(wall) for wall in hearts.ed_and_es()], np.eye(4)
    turn[:3, :3] = Rotation.from_euler("x", 7, degrees=True).as_matrix()
    views = []
    for index, cut in enumerate(Slice.all_of(stacks[0].labels, stacks[0].voxel_to_patient, 2)):
        turn[:3, 3] = cut.middle_mm - turn[:3, :3] @ cut.middle_mm
        matrix = turn @ cut.voxel_to_patient if index in (3, 4, 5) else cut.voxel_to_patient
        views.append(label_maps(solids, matrix, (*cut.pixels.shape, 1)))
    result = reconstructor.reconstruct(Study(tuple(map(Phase, zip(*views, strict=True)))))
    assert len(result.report.slice_distances) == len(clean.report.slice_distances)
    hearts.assert_like(result, clean, mm=0.3, share=0.02)


def test_the_thickest_place_is_found_where_a_mean_hides_it(reconstructor, stacks, clean):
    def thicken(labels):
        middle = np.argwhere(labels).mean(axis=0)
        x, y, k = np.indices(labels.shape) - middle[:, None, None, None]
        depth_mm = 7 * np.exp(-((np.arctan2(y, x) / 0.9) ** 2) - (k / 2) ** 2)
        labels[
            (labels == 3)
            & (ndimage.distance_transform_edt(labels == 3, (1.4, 1.4, 99)) < depth_mm + 0.7)
        ] = 2

    result = reconstructor.reconstruct(hearts.study_of(hearts.edited(stacks[:1], thicken)))
    report = result.report
    assert (
        report.max_thickness_mm > max(region.thickness_mm[0] for region in report.regions[:3]) + 4
    )
    x, y, _ = report.max_thickness_point_mm - result.vertices_mm[0].mean(axis=0)
    assert abs(np.arctan2(y, x)) < 0.6
    assert report.max_thickness_region in ("basal", "mid")


def test_a_region_that_no_slice_shows_has_no_values(reconstructor, stacks):
    def blank(labels):
        labels[..., : np.flatnonzero(labels.any(axis=(0, 1)))[0] + 2] = 0

    report = reconstructor.reconstruct(hearts.study_of(hearts.edited(stacks, blank))).report
    basal, *_, apex = report.regions
    assert basal.radial_percent
    assert (apex.thickness_mm, apex.radial_percent, apex.circumferential_percent) == ((), (), ())
