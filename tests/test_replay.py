"""Work that a GPU records and replays, on a simulation of one."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pytest

from benchmarks.simulated_gpu import SimulatedGpu
from myofield import BackendError, Reconstructor
from myofield.arrays import Padded
from myofield.backends import replay
from myofield.backends.self_test import check_replay
from myofield.surface import sizes
from myofield.surface.wall import mesh_wall
from myofield_training.slicing import planned_stack
from tests import hearts


@pytest.fixture
def gpu(reconstructor):
    return SimulatedGpu(reconstructor.bundle)


def test_a_recorded_beat_replays_another_heart_with_six_waits(gpu, reconstructor):
    engine = Reconstructor(backend="cpu")
    engine.backend = gpu
    first = hearts.study_of(planned_stack(hearts.cycle()))
    for _ in range(2):
        engine.reconstruct(first, right_ventricle=False)

    def enlarged(label_map):  # and mirrored, so that the fit must turn it otherwise
        matrix = np.diag([1.1, -1.1, 1.1, 1]) @ label_map.voxel_to_patient
        return replace(label_map, voxel_to_patient=matrix)

    phases = (replace(p, label_maps=tuple(map(enlarged, p.label_maps))) for p in first.phases[:-1])
    second = replace(first, phases=tuple(phases))
    gpu.counts.clear()
    replayed = engine.reconstruct(second, right_ventricle=False)
    assert gpu.counts == {"calls": 18, "launches": 6, "waits": 6}
    expected = reconstructor.reconstruct(second, right_ventricle=False)
    hearts.assert_like(replayed, expected, mm=0.02, share=0.002)
    assert replayed.report.max_thickness_mm == pytest.approx(expected.report.max_thickness_mm, 0.01)


def doubled(backend, a):
    return [2 * a]


def waits(backend, a, how):
    xp = backend.xp
    attempts = {
        "bool": lambda: bool(xp.sum(a) > 0),
        "int": lambda: int(xp.sum(a)),
        "float": lambda: float(xp.sum(a)),
        "nonzero": lambda: xp.nonzero(a),
        "mask": lambda: a[a > 0],
        "numpy": lambda: np.asarray(a),
        "mixed": lambda: np.ones(3, "f") + a,
        "download": lambda: backend.to_host(a),
    }
    attempts[how]()
    return [a]


@pytest.mark.parametrize(
    "how", ["bool", "int", "float", "nonzero", "mask", "numpy", "mixed", "download"]
)
def test_work_that_would_wait_for_the_device_is_refused(gpu, how):
    with pytest.raises((TypeError, AttributeError), match=r"recorded work|nonzero"):
        gpu.replayed(waits, np.ones(3), how)


class Caching:
    def __init__(self, values):
        self.values = values

    @cached_property
    def doubled(self):
        return 2 * self.values


def test_what_work_caches_is_not_frozen_into_its_recording(gpu):
    def work(backend, held):
        return [held.doubled + 1]

    for value in range(4):
        assert gpu.replayed(work, Caching(np.full(1, 1.0 * value))) == [2 * value + 1]
    assert gpu.counts["launches"] == 3


def test_padding_is_zero_whatever_the_last_call_left(gpu):
    for count in (5, 2, 4, 1):
        (found,) = gpu.replayed(doubled, Padded(np.ones(count), 6))
        np.testing.assert_array_equal(found, [2] * count + [0] * (6 - count))


def test_a_mesh_that_outgrows_its_room_gets_more(gpu, reconstructor, clean, monkeypatch):
    expected = mesh_wall(reconstructor.backend, clean.model.shape_code)
    monkeypatch.setattr(sizes, "VERTICES", (len(expected.vertices) // 3,))
    found = mesh_wall(gpu, clean.model.shape_code)
    assert gpu.counts["waits"] == 3
    np.testing.assert_array_equal(found.faces, expected.faces)
    np.testing.assert_allclose(found.vertices, expected.vertices, atol=1e-4)


def test_nothing_of_a_study_can_be_frozen_into_a_recording(gpu):
    factor = 2.0
    with pytest.raises(TypeError, match="function"):
        gpu.replayed(lambda backend, a: [factor * a], np.ones(3))
    with pytest.raises(TypeError, match="float"):
        gpu.replayed(doubled, factor)


def failing(work):
    raise RuntimeError("not permitted while the stream is capturing")


@pytest.mark.parametrize(
    ("recorded", "reason"),
    [(failing, "not permitted"), (lambda work: lambda: work() * 1.001, "other numbers")],
)
def test_a_bad_recording_is_never_used(gpu, caplog, recorded, reason):
    gpu.recorded = recorded
    for value in range(1, 5):
        np.testing.assert_array_equal(gpu.replayed(doubled, np.full(3, 1.0 * value))[0], 2 * value)
    assert caplog.text.count(reason) == 1


def test_a_replay_that_ignores_its_inputs_fails_the_self_test(gpu, reconstructor):
    check_replay(gpu, reconstructor.bundle)
    assert gpu.counts["launches"] == 2
    stale = SimulatedGpu(reconstructor.bundle)
    stale.recorded = lambda work: work().copy
    with pytest.raises(BackendError, match="computes wrongly"):
        check_replay(stale, reconstructor.bundle)


def test_the_recording_unused_for_longest_makes_room(gpu, monkeypatch):
    monkeypatch.setattr(replay, "MOST_RECORDINGS", 2)

    def launches(size):
        gpu.counts.clear()
        np.testing.assert_array_equal(gpu.replayed(doubled, np.ones(size))[0], np.full(size, 2))
        return gpu.counts["launches"]

    assert [launches(size) for size in (1, 1, 2, 2, 1, 3, 1, 2)] == [0, 1, 0, 1, 1, 0, 1, 0]
