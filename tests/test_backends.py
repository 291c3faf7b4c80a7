"""One contract for every backend."""

import dataclasses
import json
import shutil
from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest

from benchmarks.simulated_gpu import SimulatedGpu
from myofield import BackendError, BundleError, Reconstructor, read_study
from myofield.backends.device import missing_gpu
from myofield.backends.engines import LIBRARIES
from myofield.backends.opening import BACKENDS, open_backend
from myofield.backends.self_test import (
    TOLERANCE,
    check_images,
    check_replay,
    relative_error,
    resized,
    self_test,
)
from myofield.bundle.loading import DEFAULT_BUNDLE, GRAPHS, IMAGE_GRAPHS, load_bundle
from myofield.demo import DEMO_CT
from myofield.service.methods import description
from tests import hearts, scans
from tests.stand_ins import BucketBackend, StrictBackend, TableBackend

STAND_INS = {
    "table": TableBackend,
    "table in FP16": partial(TableBackend, half=True),
    "buckets": BucketBackend,
    "strict": StrictBackend,
    "simulated": SimulatedGpu,
}
ON_GPU = [pytest.param(name, marks=pytest.mark.gpu) for name in BACKENDS if name != "cpu"]


@pytest.fixture(scope="module")
def bundle():
    return load_bundle()


@pytest.fixture(scope="module", params=["cpu", *STAND_INS, *ON_GPU])
def backend(request, bundle, tmp_path_factory):
    name = request.param
    if name in STAND_INS:
        return STAND_INS[name](bundle)
    if name in LIBRARIES and not find_spec(LIBRARIES[name]):
        pytest.skip(f"{name} is not installed")
    return open_backend(bundle, name, tmp_path_factory.mktemp("engines"))


def run(backend, graph, vectors):
    inputs = {name: backend.to_device(vectors[name]) for name in GRAPHS[graph].inputs}
    return backend.run_in_batches(graph, **inputs)


def test_the_self_test_passes(backend, bundle):
    self_test(backend, bundle)
    check_replay(backend, bundle)
    check_images(backend)


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("size", [(1, 1), (3, 1500), (35, 33)])
def test_any_size(backend, bundle, graph, size):
    if "tau" not in GRAPHS[graph].inputs:
        size = (
            1,
            min(size[0], 35 if graph == "segment" else 2)
            if graph in IMAGE_GRAPHS
            else size[0] * size[1] * 9,
        )
    vectors = resized(bundle.vectors[graph], size)
    with backend.held():
        for name, found in zip(GRAPHS[graph].outputs, run(backend, graph, vectors), strict=True):
            assert relative_error(backend.to_host(found), vectors[name]) < TOLERANCE


def test_outputs_are_the_callers_to_keep(backend, bundle):
    vectors = bundle.vectors["motion"]
    with backend.held():
        (first,) = run(backend, "motion", vectors)
        run(backend, "motion", vectors | {"points": vectors["points"] + 1})
        assert relative_error(backend.to_host(first), vectors["ed_points"]) < TOLERANCE


def test_the_surface_is_the_processors(backend, stacks, clean):
    other = Reconstructor(backend="cpu")
    other.backend = backend
    result = other.reconstruct(hearts.study_of(stacks))
    assert result.report.backend == backend.name
    hearts.assert_like(result, clean, mm=0.02, share=0.002)


@pytest.mark.parametrize("wrong", [0.01, np.nan])
def test_a_wrong_answer_fails_the_self_test(backend, bundle, wrong):
    vectors = dict(bundle.vectors["shape"])
    vectors["points"] = vectors["points"] + np.float32(wrong)
    with pytest.raises(BackendError, match="wrong 'fields'"):
        self_test(backend, dataclasses.replace(bundle, vectors={"shape": vectors}))


@pytest.mark.parametrize("kind", ["cine", "ct"])
def test_images_give_the_processors_surface(backend, reconstructor, stacks, kind):
    if isinstance(backend, TableBackend | BucketBackend):
        pytest.skip("these differ only in how a graph runs")
    study = read_study(DEMO_CT) if kind == "ct" else scans.study_of(scans.oblique_images(stacks))
    other = Reconstructor(backend="cpu")
    other.backend = backend
    hearts.assert_like(
        other.reconstruct(study), reconstructor.reconstruct(study), mm=0.1, share=0.005
    )


def test_inferred_phases_and_tracking_are_the_processors(backend, reconstructor, clean):
    other = Reconstructor(backend="cpu")
    other.backend = backend
    found, expected = (engine.mesh(clean.model, phases=5) for engine in (other, reconstructor))
    np.testing.assert_allclose(found.vertices_mm, expected.vertices_mm, atol=0.02)
    tracked_mm = other.track(found.model, found.vertices_mm[0, ::50], from_phase=0)
    np.testing.assert_allclose(tracked_mm, found.vertices_mm[:, ::50], atol=0.02)


@pytest.mark.parametrize("name", BACKENDS[:-1])
def test_a_gpu_backend_without_a_gpu_is_an_error(bundle, name):
    if not missing_gpu():
        pytest.skip("there is a GPU")
    with pytest.raises(BackendError, match=f"the {name} backend cannot run here"):
        open_backend(bundle, name)
    assert open_backend(bundle, "auto").name == "cpu"


def test_the_cpu_says_why_it_was_taken_and_gpu_refuses_it(stacks, monkeypatch, caplog):
    monkeypatch.setattr("myofield.backends.device.missing_gpu", lambda: "the driver is too old")
    engine = Reconstructor()
    assert "too old" in caplog.text
    assert "too old" in engine.reconstruct(hearts.study_of(stacks)).report.why_no_gpu
    assert "too old" in description(engine, {}).why_no_gpu
    with pytest.raises(BackendError, match="a GPU is needed, but the driver"):
        Reconstructor(backend="gpu")


def test_onnx_runtime_does_not_fall_back_to_the_processor(bundle):
    from myofield.backends.cuda import open_session

    if not missing_gpu():
        pytest.skip("there is a GPU")
    with pytest.raises(Exception, match="CUDA"):
        open_session(bundle.graphs["shape"], stream=0)


def test_a_bundle_from_before_ct_opens(tmp_path, stacks, clean):
    folder = shutil.copytree(
        DEFAULT_BUNDLE, tmp_path / "bundle", ignore=lambda *_: ["ct_locate.onnx", "ct_pcunet.onnx"]
    )
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["ct"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    earlier = Reconstructor(bundle=folder, backend="cpu")
    assert earlier.reconstruct(hearts.study_of(stacks)).report.edv_ml == clean.report.edv_ml
    assert earlier.mesh(clean.model).report.edv_ml == clean.report.edv_ml


@pytest.mark.parametrize("name", ["motion.onnx", "shape.half.onnx", "priors.npz", "manifest.json"])
def test_a_damaged_bundle_is_refused(tmp_path, name):
    folder = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(BundleError):
        Reconstructor(bundle=folder)
