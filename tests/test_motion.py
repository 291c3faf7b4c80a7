"""Tracking, the completed cycle and saved models."""

import dataclasses
from pathlib import Path

import nibabel
import numpy as np
import pytest
from scipy import ndimage

from benchmarks import beating, metrics, motion
from myofield import (
    InputError,
    Phase,
    Study,
    Subject,
    load_model,
    read_study,
    save_model,
    write_reconstruction,
)
from myofield_training.slicing import planned_stack
from tests import hearts


@pytest.fixture(scope="module")
def beat(reconstructor):
    return reconstructor.reconstruct(beating.study_of(hearts.cycle()))


@pytest.fixture(params=["reconstructor", "client"])
def engine(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("diagnosis", ["healthy", "dilated"])
def test_tracking_and_strain_follow_the_truth(reconstructor, diagnosis):
    found = motion.tracking(reconstructor, hearts.cycle(diagnosis))
    assert found["tracking, mm"] <= 1.3
    assert found["there and back, mm"] <= 0.1
    assert max(found["circumferential, points"], found["longitudinal, points"]) <= 2


def test_vertices_are_tracked_from_any_phase_to_any_other(engine, beat):
    every = engine.track(beat.model, beat.vertices_mm[5, ::9], from_phase=5)
    np.testing.assert_allclose(every, beat.vertices_mm[:, ::9], atol=0.02)
    one = engine.track(beat.model, beat.vertices_mm[2, :1], from_phase=2, to_phase=7)
    np.testing.assert_allclose(one, beat.vertices_mm[7, :1], atol=0.02)
    assert engine.track(beat.model, np.empty((0, 3)), from_phase=0).shape == (8, 0, 3)


def test_the_displacement_field_carries_the_mesh(engine, beat):
    field = engine.displacement(beat.model, from_phase=1, to_phase=3, voxel_mm=3)
    index = np.linalg.solve(
        field.voxel_to_patient, np.c_[beat.vertices_mm[1], np.ones(len(beat.maps.region))].T
    )[:3]
    moves = [
        ndimage.map_coordinates(field.vectors_mm[..., axis], index, order=1, cval=99)
        for axis in range(3)
    ]
    errors_mm = np.abs(np.transpose(moves) - np.diff(beat.vertices_mm[[1, 3]], axis=0)[0])
    assert errors_mm.mean() < 0.05
    assert errors_mm.max() < 1


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda e, m: e.track(m, [[0, 0, 0]], from_phase=8), "no phase 8"),
        (lambda e, m: e.track(m, [[0, 0, 0]], from_phase=0, to_phase=-1), "no phase -1"),
        (lambda e, m: e.track(m, [[0, 0, 900]], from_phase=0), "far from the ventricle"),
        (lambda e, m: e.track(m, [[0, 0, np.nan]], from_phase=0), "not finite"),
        (lambda e, m: e.track(m, [0, 0, 0], from_phase=0), r"shape \(N, 3\)"),
        (lambda e, m: e.displacement(m, from_phase=0, to_phase=1, voxel_mm=0.01), "a voxel must"),
        (lambda e, m: e.mesh(m, phases=1), "2 to 512"),
        (lambda e, m: e.mesh(dataclasses.replace(m, networks="another")), "other networks"),
        (
            lambda e, m: e.mesh(dataclasses.replace(m, shape_code=m.shape_code[:, 1:])),
            "other networks",
        ),
    ],
)
def test_a_wrong_request_names_its_cause(engine, beat, call, cause):
    with pytest.raises(InputError, match=cause):
        call(engine, beat.model)


@pytest.mark.parametrize("phases", [None, 11])
def test_a_saved_model_gives_the_same_result(engine, stacks, tmp_path, phases):
    study = hearts.study_of(stacks, subject=Subject(70, 180, 80), right_ventricle_mm=(90, 0, 40))
    first = engine.reconstruct(study, phases=phases)
    save_model(first.model, tmp_path / "heart.pb")
    hearts.assert_identical(engine.mesh(load_model(tmp_path / "heart.pb")), first)
    hearts.assert_identical(
        engine.mesh(load_model(tmp_path / "heart.pb"), phases=6),
        engine.reconstruct(study, phases=6),
    )


def test_a_model_of_the_first_format_opens(reconstructor):
    report = reconstructor.mesh(load_model(Path(__file__).parent / "released/model-1.pb")).report
    assert (len(report.cavity_ml), len(report.regions), report.function.heart_rate_bpm) == (
        2,
        17,
        60,
    )
    assert report.edv_ml == pytest.approx(hearts.cavity_ml(hearts.ed_and_es())[0], rel=0.05)


def test_a_damaged_or_newer_model_is_refused(clean, tmp_path):
    save_model(clean.model, file := tmp_path / "model.pb")
    content = file.read_bytes()
    for damaged in (b"", content[:-7], content[:900], b"\x08\x02" + content[2:]):
        file.write_bytes(damaged)
        with pytest.raises(InputError, match=r"model\.pb"):
            load_model(tmp_path)


@pytest.mark.parametrize("kept", [(0, 3), (0, 3, 6), (0, 1, 3, 5, 7)])
def test_any_phases_complete_the_cycle_and_keep_their_fit(reconstructor, kept):
    walls = hearts.cycle()
    phases = [Phase((own,)) for own in planned_stack(walls)]
    timed = Study([phases[t] for t in kept], cycle_fractions=np.divide(kept, 8))
    fitted, whole = (reconstructor.reconstruct(timed, phases=count) for count in (None, 8))
    assert np.array_equal(whole.vertices_mm[list(kept)], fitted.vertices_mm)
    assert set(whole.report.inferred_phases) == set(range(8)) - set(kept)
    assert all(map(metrics.is_sound, metrics.meshes(whole)))
    cavity_ml = np.array(whole.report.cavity_ml)
    assert (
        0.99 * whole.report.esv_ml < cavity_ml.min() <= cavity_ml.max() < 1.01 * whole.report.edv_ml
    )
    with_gaps = reconstructor.reconstruct(
        Study([p if t in kept else Phase() for t, p in enumerate(phases)])
    )
    hearts.assert_like(with_gaps, whole, mm=0.08)


def test_a_cycle_that_misses_the_r_wave_needs_its_ed_stated(reconstructor, stacks):
    study = hearts.study_of(stacks, cycle_fractions=(0.75, 0.35))
    with pytest.raises(InputError, match="none of them is at end-diastole"):
        reconstructor.reconstruct(study)
    report = reconstructor.reconstruct(study.stating(ed_phase=0)).report
    assert report.cycle_fractions == pytest.approx((0, 0.6))


@pytest.mark.parametrize("times", [(0, 0), (0.5,), (0, 1.2), (0, np.nan)])
def test_impossible_times_are_refused(stacks, times):
    with pytest.raises(InputError, match="time"):
        hearts.study_of(stacks, cycle_fractions=times)


@pytest.mark.parametrize("name", motion.CYCLES[:2])
def test_a_real_cycle_is_completed_from_ed_and_es(reconstructor, data, name):
    # The widest phases lie within 1 % of one another, so the one at the R wave is named.
    found = motion.completion(reconstructor, read_study(data / name, ed_phase=0))
    assert found["myofield"] <= 5 < found["linear"]


def test_the_commands_work_from_a_result(command, address, beat, tmp_path):
    write_reconstruction(beat, out := tmp_path / "out")
    command(
        "myofield",
        "track",
        out,
        out / "meshes/phase_002.ply",
        "--from-phase",
        2,
        "-o",
        tmp_path / "t.csv",
    )
    rows = np.loadtxt(tmp_path / "t.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(
        rows[:, 2:].reshape(beat.vertices_mm.shape), beat.vertices_mm, atol=0.02
    )

    command("myofield", "displacement", out, "-o", tmp_path / "d.nii.gz", "--server", address)
    image = nibabel.load(tmp_path / "d.nii.gz")
    assert (image.shape[3:], image.header.get_intent()[0]) == ((1, 3), "vector")

    command("myofield", "mesh", out / "model.pb", "--phases", 5, "-o", tmp_path / "five")
    assert len(list((tmp_path / "five/meshes").iterdir())) == 5
    assert "would be replaced" in command("myofield", "mesh", out, "-o", out, succeeds=False).stderr
    assert (
        "exists"
        in command(
            "myofield", "displacement", out, "-o", tmp_path / "d.nii.gz", succeeds=False
        ).stderr
    )
