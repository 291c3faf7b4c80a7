"""One smooth beat from a stack: the base's path, the intervals, and the stiffer retry."""

import json
from dataclasses import replace

import numpy as np
import pytest

from benchmarks import beat, intervals, metrics
from myofield import FitError, LabelMap, Phase, Study, load_model, write_reconstruction
from myofield.errors import TopologyError
from myofield.pipeline import modelling
from myofield_training.slicing import heart_of, planned_stack
from tests import hearts


@pytest.fixture(scope="module")
def beats(reconstructor):
    studies = beat.generated_studies(4, seed=5)
    return [(walls, study, reconstructor.reconstruct(study)) for walls, study in studies]


def test_the_base_moves_smoothly_to_within_a_fraction_of_a_slice(beats):
    rows = [beat.truthfulness(result, walls) for walls, _, result in beats]
    assert np.sqrt(np.mean([row["base, mm"] ** 2 for row in rows])) < 1.6
    assert np.mean([row["EF, points"] for row in rows]) < 2
    assert np.median([row["peak ejection, %"] for row in rows]) < 10
    assert max(beat.evenness(result)["jerk, mm"] for *_, result in beats) < 4


def test_a_basal_slice_that_is_lost_for_three_phases_moves_nothing(reconstructor, beats):
    _, study, clean = beats[0]
    maps = [phase.label_maps[0] for phase in study.phases]

    def lose_top(labels):
        labels[..., np.flatnonzero((labels == 3).any(axis=(0, 1)))[-1] :] = 0

    maps[16:19] = hearts.edited(maps[16:19], lose_top)
    result = reconstructor.reconstruct(hearts.study_of(maps))
    assert beat.evenness(result)["jerk, mm"] < 4
    assert result.report.ef_percent == pytest.approx(clean.report.ef_percent, abs=1.5)


def test_intervals_hold_their_numbers_and_mostly_the_truth(beats):
    held = []
    for walls, _, result in beats:
        report = result.report
        for name, (low, high) in vars(report.intervals).items():
            assert low <= getattr(report, name) <= high
        row = intervals.coverage(report, intervals.true_numbers(list(map(heart_of, walls))))
        held += [row[f"{name}, %"] for name in intervals.NAMES]
    assert np.mean(held) >= 75


def test_intervals_widen_as_slices_are_taken_away(reconstructor, monkeypatch):
    """This heart's base stays still, and the allowance for a missing one would hide the rest."""
    monkeypatch.setattr("myofield.judge.missing_base.MOST_MISSING_MM", 0)
    widths = []
    for spacing_mm in (5, 10, 18):
        maps = planned_stack(hearts.ed_and_es(), spacing_mm=spacing_mm)
        found = reconstructor.reconstruct(hearts.study_of(maps)).report.intervals
        widths.append(np.ptp(list(vars(found).values()), axis=1))
    assert (np.divide(widths[1:], widths[:-1]) > 1.1).all()


def test_a_slice_that_was_not_acquired_is_not_an_empty_one(reconstructor):
    stacks = planned_stack(hearts.descending())
    clean = reconstructor.reconstruct(hearts.study_of(stacks))
    top = np.flatnonzero(stacks[0].labels.any(axis=(0, 1)))[-1]
    cut = [LabelMap(view.labels[..., : top + 1], view.voxel_to_patient) for view in stacks]
    report = reconstructor.reconstruct(hearts.study_of(cut)).report
    assert report.edv_ml == pytest.approx(clean.report.edv_ml, rel=0.01)
    assert report.intervals.edv_ml[1] > clean.report.intervals.edv_ml[1] + 3


def test_intervals_reach_every_interface(reconstructor, client, stacks, clean, tmp_path):
    write_reconstruction(clean, tmp_path)
    expected = clean.report.intervals
    written = json.loads((tmp_path / "report.json").read_text())["intervals"]
    assert written == {name: list(ends) for name, ends in vars(expected).items()}
    assert "{:.0f} to {:.0f}".format(*expected.ef_percent) in (tmp_path / "report.html").read_text()
    assert reconstructor.mesh(load_model(tmp_path)).report.intervals == expected
    assert client.reconstruct(hearts.study_of(stacks)).report.intervals == expected
    single = client.reconstruct(hearts.study_of(stacks[:1])).report.intervals
    assert (single.esv_ml, single.ef_percent) == (None, None)


def unsound_for(monkeypatch, attempts):
    animate, tried = modelling.animate, []

    def flaky(*arguments, **options):
        tried.append(None)
        if len(tried) <= attempts:
            raise TopologyError("the best fit is not one closed wall")
        return animate(*arguments, **options)

    monkeypatch.setattr(modelling, "animate", flaky)


def test_an_unsound_fit_is_stiffened_and_says_so(reconstructor, stacks, clean, monkeypatch):
    unsound_for(monkeypatch, 2)
    result, priors = reconstructor.reconstruct(hearts.study_of(stacks)), reconstructor.bundle.priors
    assert "2.5 times as stiff" in " ".join(result.report.warnings)
    stiff, usual = (own.model.shape_code[0] - priors.shape_mean for own in (result, clean))
    assert stiff @ priors.shape_precision @ stiff < usual @ priors.shape_precision @ usual
    assert result.report.contour_distance_mm > clean.report.contour_distance_mm
    assert all(map(metrics.is_sound, metrics.meshes(result)))


def test_a_fit_that_stays_unsound_is_refused(reconstructor, stacks, monkeypatch):
    unsound_for(monkeypatch, len(modelling.STIFFNESSES))
    with pytest.raises(FitError, match="not one closed wall"):
        reconstructor.reconstruct(hearts.study_of(stacks))


def test_an_arc_of_wall_in_the_top_slice_grows_no_lid(reconstructor, stacks):
    (view,) = stacks[:1]
    labels = view.labels * (view.labels == 2)
    top, middle = np.flatnonzero(labels.any(axis=(0, 1)))[-1], np.argwhere(labels).mean(axis=0)
    x, y = np.indices(labels.shape[:2]) - middle[:2, None, None]
    labels[..., top + 1] = 2 * (np.abs(np.hypot(x, y) - 9) < 2) * (x > 2)
    result = reconstructor.reconstruct(Study((Phase((replace(view, labels=labels),)),)))
    rim = np.intersect1d(*(result.faces[result.face_surfaces == own] for own in (0, 2)))
    opening_mm = np.ptp(result.vertices_mm[0, rim, :2], axis=0)
    assert (opening_mm > 0.7 * np.ptp(hearts.ed_and_es()[0, 0, -1, :, :2], axis=0)).all()
