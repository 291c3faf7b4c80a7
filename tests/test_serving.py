"""A server's life: health, the queue, cancellation, shutdown, and what it records."""

import json
import logging
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, nullcontext
from functools import partial
from types import SimpleNamespace
from urllib.request import ProxyHandler, build_opener

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from benchmarks.servers import server_process
from myofield import Client, InputError, Labels, Observer, ServerError
from myofield.backends.device import DeviceBackend
from myofield.bundle.loading import DEFAULT_BUNDLE
from myofield.service import requests, server
from myofield.service.client import CHANNEL_OPTIONS, SERVICE
from myofield.service.requests import whole_request
from myofield.service.server import serving
from myofield.system.cancellation import Cancellation, Cancelled, checkpoint
from myofield.v1 import reconstruction_pb2 as pb
from myofield.v1.reconstruction_pb2_grpc import ReconstructionServiceStub
from tests import hearts

SERVING, NOT_SERVING = (
    health_pb2.HealthCheckResponse.SERVING,
    health_pb2.HealthCheckResponse.NOT_SERVING,
)


def channel_to(address):
    return grpc.insecure_channel(address, CHANNEL_OPTIONS)


def health_of(address, service=""):
    with channel_to(address) as channel:
        return (
            health_pb2_grpc.HealthStub(channel)
            .Check(health_pb2.HealthCheckRequest(service=service), 20)
            .status
        )


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def request_(stacks):
    return whole_request(hearts.study_of(stacks))


@pytest.fixture
def held(reconstructor, monkeypatch):
    """Makes each reconstruction wait at its start, until it is released or cancelled."""
    real = reconstructor.reconstruct

    class Held:
        release, started, cancelled = (
            threading.Event(),
            threading.Semaphore(0),
            threading.Semaphore(0),
        )

    def reconstruct(study, **options):
        Held.started.release()
        try:
            while not Held.release.wait(0.005):
                checkpoint()
        except Cancelled:
            Held.cancelled.release()
            raise
        return real(study, **options)

    monkeypatch.setattr(reconstructor, "reconstruct", reconstruct)
    yield Held
    Held.release.set()


@contextmanager
def stub_of(reconstructor, **options):
    with (
        serving(reconstructor, warm_up=False, **options) as address,
        channel_to(address) as channel,
    ):
        yield address, ReconstructionServiceStub(channel)


def test_it_serves_only_after_its_warm_up_and_drains_before_it_stops(
    reconstructor, held, request_, tmp_path
):
    address, stop = f"unix:{tmp_path}/s", threading.Event()

    def run():
        with serving(reconstructor, address):
            stop.wait()

    with ThreadPoolExecutor() as threads, channel_to(address) as channel:
        running = threads.submit(run)
        try:
            assert held.started.acquire(timeout=60)
            assert health_of(address) == NOT_SERVING
            with Client(address) as client, pytest.raises(ServerError, match="starting"):
                client.describe()
            held.release.set()
            eventually(lambda: health_of(address, SERVICE) == SERVING)
            held.release.clear()
            call = ReconstructionServiceStub(channel).Reconstruct.future(request_)
            assert held.started.acquire(timeout=60)
            stop.set()
            eventually(lambda: health_of(address) == NOT_SERVING)
        finally:
            stop.set(), held.release.set()
        assert call.result().report.edv_ml > 0
        running.result()


def test_it_listens_while_its_backend_is_still_being_opened(reconstructor, tmp_path):
    address, seen = f"unix:{tmp_path}/s", []

    def opened():
        seen.append(health_of(address))
        return reconstructor

    with serving(opened, address, warm_up=False):
        assert (*seen, health_of(address)) == (NOT_SERVING, SERVING)


def test_one_study_uses_the_device_while_another_is_on_the_host(
    reconstructor, stacks, clean, monkeypatch
):
    backend, study = reconstructor.backend, hearts.study_of(stacks)
    device = SimpleNamespace(_lock=threading.Lock(), stream=nullcontext())
    device.cupy = SimpleNamespace(cuda=SimpleNamespace(Device=nullcontext))
    monkeypatch.setattr(backend, "held", partial(DeviceBackend.held, device))
    holds, others = {}, []

    class Overtaken(Observer):
        def started(self, stage):
            holds[stage] = device._lock.locked()
            if stage == "surface":
                others.append(threads.submit(reconstructor.reconstruct, study).result(120))

    with ThreadPoolExecutor(1) as threads:
        first = reconstructor.reconstruct(study, observer=Overtaken())
    assert not any(holds.values())
    assert backend.replayed(lambda _: [device._lock.locked()]) == [True]
    hearts.assert_identical(first, others[0])
    assert first.report.edv_ml == pytest.approx(clean.report.edv_ml, abs=0.01)


def test_a_full_queue_refuses_and_health_still_answers(reconstructor, held, request_):
    with stub_of(reconstructor, queue=1) as (address, stub):
        calls = [stub.Reconstruct.future(request_) for _ in range(4)]
        eventually(lambda: any(call.done() for call in calls))
        assert health_of(address) == SERVING
        assert stub.Describe(pb.DescribeRequest()).limits["queue"] == 1
        held.release.set()
        assert sorted(call.code().name for call in calls) == ["OK"] * 3 + ["RESOURCE_EXHAUSTED"]


def test_an_upload_past_the_byte_limit_is_refused_and_forgotten(
    reconstructor, request_, monkeypatch
):
    monkeypatch.setattr(server, "MOST_HELD_BYTES", 3 * request_.ByteSize())
    with stub_of(reconstructor) as (_, stub):
        parts = iter([pb.ReconstructStreamRequest(part=request_)] * 9)
        with pytest.raises(grpc.RpcError, match="RESOURCE_EXHAUSTED"):
            list(stub.ReconstructStream(parts))
        assert stub.Reconstruct(request_).report.edv_ml > 0


def test_a_call_that_gives_up_waiting_frees_its_place(reconstructor, held, request_, caplog):
    caplog.set_level(logging.INFO, "myofield")
    with stub_of(reconstructor, queue=1) as (_, stub):
        calls = [stub.Reconstruct.future(request_) for _ in range(2)]
        assert all(held.started.acquire(timeout=60) for _ in calls)
        assert stub.Reconstruct.future(request_, timeout=1).code().name == "DEADLINE_EXCEEDED"
        eventually(lambda: caplog.records)
        assert caplog.records[0].details["code"] in ("CANCELLED", "DEADLINE_EXCEEDED")
        calls.append(stub.Reconstruct.future(request_))
        held.release.set()
        assert [call.code().name for call in calls] == ["OK"] * 3


def test_a_compressed_message_is_never_inflated(stub, request_):
    call = stub.Reconstruct.future(request_, compression=grpc.Compression.Gzip)
    assert call.code() == grpc.StatusCode.UNIMPLEMENTED


@pytest.mark.parametrize("how", ["cancel", "deadline", "disconnect", "stream"])
def test_work_stops_when_nobody_waits(reconstructor, held, request_, how):
    with serving(reconstructor, warm_up=False, queue=0) as address, channel_to(address) as channel:
        stub = ReconstructionServiceStub(channel)
        if how == "stream":
            call = stub.ReconstructStream(iter([pb.ReconstructStreamRequest(part=request_)]))
        else:
            call = stub.Reconstruct.future(request_, timeout=1.5 if how == "deadline" else None)
        assert held.started.acquire(timeout=60)
        {"deadline": call.code, "disconnect": channel.close}.get(how, call.cancel)()
        assert held.cancelled.acquire(timeout=60)


@pytest.mark.parametrize("stage", ["contours", "fit", "surface", "measure"])
def test_a_stage_can_be_cancelled_and_leaves_no_trace(reconstructor, stacks, clean, stage):
    cancellation, seen = Cancellation(), []

    class Canceller(Observer):
        def started(self, name):
            seen.append(name)
            if name == stage:
                cancellation.cancel()

    with pytest.raises(Cancelled), cancellation.watched():
        reconstructor.reconstruct(hearts.study_of(stacks), observer=Canceller())
    assert seen[-1] == stage
    hearts.assert_identical(reconstructor.reconstruct(hearts.study_of(stacks)), clean)


def test_a_study_in_parts_streams_progress_and_phases(client, stacks, clean, monkeypatch):
    monkeypatch.setattr(requests, "PART_BYTES", 1)
    events = []

    class Watcher(Observer):
        started = events.append

        def meshed(self, vertices_mm, faces, face_surfaces):
            events.append(np.array_equal(vertices_mm, clean.vertices_mm) and "meshed")

    assert len(list(requests.streamed_requests(hearts.study_of(stacks)))) == 2
    hearts.assert_identical(client.reconstruct(hearts.study_of(stacks), observer=Watcher()), clean)
    assert events == [
        "contours",
        "register",
        "observe",
        "fit",
        "surface",
        "right",
        "cycle",
        "meshed",
        "measure",
    ]
    with pytest.raises(InputError, match="no voxel has"):
        client.reconstruct(hearts.study_of(stacks, labels=Labels(9)), observer=Observer())


def test_it_describes_itself(client, address, reconstructor):
    about = client.describe()
    assert (about["bundle"], about["backend"], about["limits"]["phases"]) == (
        reconstructor.bundle.identity,
        "cpu",
        512,
    )
    assert "no commercial use" in about["terms"]["segmenter"]
    with channel_to(address) as channel:
        served = ProtoReflectionDescriptorDatabase(channel)
        assert {SERVICE, "grpc.health.v1.Health"} <= set(served.get_services())
        assert served.FindFileContainingSymbol(SERVICE).service[0].method[0].name == "Reconstruct"


def test_metrics_count_the_queue_and_the_stages(reconstructor, request_, caplog):
    caplog.set_level(logging.INFO, "myofield")
    with stub_of(reconstructor, metrics="127.0.0.1:0") as (_, stub):
        stub.Reconstruct(request_)
        text = (
            build_opener(ProxyHandler({}))
            .open(f"http://{caplog.records[0].details['address']}/metrics")
            .read()
            .decode()
        )
    assert 'myofield_calls_total{code="OK",method="Reconstruct"} 1.0' in text
    assert 'myofield_stage_seconds_count{stage="fit"} 1.0' in text
    assert "myofield_queue_seconds_count 1.0" in text


def test_logs_are_json_with_ids_and_nothing_of_the_patient_and_sigterm_drains(from_dicom, request_):
    own_id, files = str(uuid.uuid4()), [file.read_bytes() for file in from_dicom[0].iterdir()]
    with (
        server_process(stderr=subprocess.PIPE) as (address, process),
        channel_to(address) as channel,
    ):
        stub = ReconstructionServiceStub(channel)
        _, call = stub.Reconstruct.with_call(request_, metadata=[("x-request-id", own_id)])
        assert dict(call.trailing_metadata())["x-request-id"] == own_id
        mixed = pb.Study(dicom_instances=[files[0], files[1].replace(b"phantom", b"Doe^Ann")])
        with pytest.raises(grpc.RpcError, match="2 patients"):
            stub.Reconstruct(
                pb.ReconstructRequest(study=mixed), metadata=[("x-request-id", "Doe^Ann")]
            )
        part = pb.ReconstructRequest(study=pb.Study(dicom_instances=files))
        events = stub.ReconstructStream(iter([pb.ReconstructStreamRequest(part=part)]))
        assert next(events).stage == "segment"
        process.send_signal(signal.SIGTERM)
        assert list(events)[-1].dicom_result.name == "overlay_001.dcm"
        log = process.communicate()[1]
    assert process.returncode == 0
    lines = [json.loads(line) for line in log.splitlines()]
    assert [line["code"] for line in lines] == ["OK", "INVALID_ARGUMENT", "OK"]
    assert lines[0]["request_id"] == own_id
    assert "Doe" not in log
    assert "phantom" not in log


def test_a_killed_replica_loses_no_call(stacks, clean):
    study = hearts.study_of(stacks)
    with (
        server_process(stderr=subprocess.PIPE) as (first, doomed),
        server_process() as (second, _),
        Client(f"ipv4:{first},{second}") as client,
        ThreadPoolExecutor(4) as threads,
    ):
        # Calls go to one replica alone until the other has connected.
        while not select.select([doomed.stderr], [], [], 0)[0]:
            client.reconstruct(study)
        assert json.loads(doomed.stderr.readline())["code"] == "OK"
        calls = [threads.submit(client.reconstruct, study) for _ in range(10)]
        next(as_completed(calls))
        doomed.kill()
        for call in calls:
            hearts.assert_identical(call.result(), clean)


def test_a_damaged_bundle_stops_the_server_from_starting(tmp_path):
    folder = shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")
    with (folder / "ct_pcunet.onnx").open("r+b") as file:
        file.seek(999_999)
        file.write(b"damage")
    serve = [
        sys.executable,
        "-m",
        "myofield",
        "serve",
        "--listen=127.0.0.1:0",
        f"--bundle={folder}",
    ]
    assert (
        "differs from its hash"
        in subprocess.run(serve, capture_output=True, text=True, timeout=60).stderr
    )
