"""Images, label maps and points in one study."""

from dataclasses import replace

import numpy as np
import pytest

from myofield import Image, LabelMap, Phase, PointSet, Study
from myofield.contours import extract_contours
from myofield.geometry.slices import Slice
from myofield_training.slicing import planned_stack
from tests import hearts, scans


def as_points(stacks):
    return extract_contours(hearts.study_of(stacks)).point_sets()


def only(points, kept, **changes):
    return replace(
        PointSet(*(a[kept] for a in (points.points_mm, points.kinds, points.slice_ids))), **changes
    )


def test_labels_in_one_phase_and_points_in_the_other(reconstructor, client, stacks, clean):
    study = Study((Phase((stacks[0],)), Phase(points=as_points(stacks)[1])))
    result = reconstructor.reconstruct(study)
    hearts.assert_like(result, clean, mm=0.1, share=0.01)
    assert client.reconstruct(study).report == result.report


def test_points_replace_the_labels_of_their_own_slices(reconstructor, stacks, clean):
    def ruin(labels):
        labels[..., 5] = labels[..., 2]

    phases = [
        Phase((view,), only(points, points.slice_ids == 5))
        for view, points in zip(hearts.edited(stacks, ruin), as_points(stacks), strict=True)
    ]
    hearts.assert_like(reconstructor.reconstruct(Study(phases)), clean, mm=0.1, share=0.01)


def test_a_point_counts_by_its_weight(reconstructor, stacks):
    (points,) = as_points(stacks[:1])
    own, swollen = points.slice_ids == 5, points.points_mm.copy()
    swollen[own] += 0.08 * (swollen[own] - swollen[own].mean(axis=0))

    def distance_mm(weight):
        given = replace(points, points_mm=swollen, weights=np.where(own, weight, 1))
        report = reconstructor.reconstruct(Study((Phase(points=given),))).report
        index = np.searchsorted(np.unique(points.slice_ids), 5)
        return {entry.slice: entry.distance_mm for entry in report.slice_distances}[index]

    assert distance_mm(1) < 0.6 < distance_mm(1e-3)


@pytest.fixture(scope="module")
def drawn():
    """The labels of the `cine` phantom, where its images lie."""
    maps = planned_stack(hearts.cycle(seed=1))[::2]
    return [LabelMap(own.labels, scans.TO_PATIENT @ own.voxel_to_patient) for own in maps]


def test_labels_in_some_phases_and_images_in_all(reconstructor, client, cine, drawn):
    phases = [Phase(images=(image,)) for image in cine]
    phases[0] = replace(phases[0], label_maps=(drawn[0],))
    report = client.reconstruct(Study(phases)).report
    labelled = reconstructor.reconstruct(hearts.study_of(drawn)).report
    assert not report.inferred_phases
    assert report.cavity_ml[0] == pytest.approx(labelled.cavity_ml[0], rel=0.03)
    assert report.ef_percent == pytest.approx(labelled.ef_percent, abs=6)


def test_labels_for_the_basal_slices_and_images_for_the_rest(reconstructor, cine, drawn):
    phases = []
    for image, view in zip(cine, drawn, strict=True):
        cuts = Slice.all_of(view.labels, view.voxel_to_patient, 2)[6:]
        phases.append(Phase(tuple(LabelMap(a[..., None], m) for a, m in cuts), images=(image,)))
    truth = hearts.cavity_ml(hearts.cycle(seed=1)[::2])
    assert reconstructor.reconstruct(Study(phases)).report.cavity_ml == pytest.approx(truth, abs=10)


def test_a_blank_image_at_the_base_is_unseen(reconstructor, cine, from_dicom):
    clean = from_dicom[1].report
    top = max(own.slice for own in clean.slice_distances)
    heights = [
        cut.middle_mm @ cut.normal
        for cut in Slice.all_of(cine[0].pixels, cine[0].voxel_to_patient, 2)
    ]
    plane = clean.slice_shifts[top]
    index = np.abs(np.abs(heights) - abs(np.dot(plane.origin_mm, plane.normal))).argmin()
    images = [
        Image(own.pixels * (np.arange(len(heights)) != index), own.voxel_to_patient) for own in cine
    ]
    report = reconstructor.reconstruct(scans.study_of(images)).report
    assert report.edv_ml == pytest.approx(clean.edv_ml, rel=0.06)
