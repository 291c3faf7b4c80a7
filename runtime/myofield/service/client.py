"""The gRPC client."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import grpc
import numpy as np

from myofield.arrays import Array
from myofield.data.model import HeartModel
from myofield.data.reconstruction import DisplacementField, Reconstruction
from myofield.data.study import PointSet, Study
from myofield.errors import InputError, ServerError
from myofield.geometry.cycle import check_phase_count
from myofield.pipeline.progress import Observer
from myofield.service.tls import Tls
from myofield.service.wire import PART_BYTES, request_parts, study_bytes
from myofield.v1 import reconstruction_pb2 as pb
from myofield.v1 import reconstruction_pb2_grpc as rpc
from myofield.wire.messages import fill, fill_fields, read, read_field

SERVICE = pb.DESCRIPTOR.services_by_name["ReconstructionService"].full_name
SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    # No call changes a server, so any may be repeated on another.
    "methodConfig": [
        {
            "name": [{"service": SERVICE}],
            "retryPolicy": {
                "maxAttempts": 3,
                "initialBackoff": "0.1s",
                "maxBackoff": "1s",
                "backoffMultiplier": 2,
                "retryableStatusCodes": ["UNAVAILABLE"],
            },
        }
    ],
}
CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    # A proxy that is set for the web must not be sent patients' studies.
    ("grpc.enable_http_proxy", 0),
    ("grpc.service_config", json.dumps(SERVICE_CONFIG)),
    ("grpc.per_rpc_retry_buffer_size", 2**31 - 1),
]


def _phase(number: int | None) -> int | None:
    if number is not None and not 0 <= number < 2**31:
        raise InputError(f"there is no phase {number}")
    return number


class Client:
    """A connection to `myofield serve`, which gives the same results as a `Reconstructor`.

    `address` is any gRPC target: HOST:PORT, unix:PATH, or several replicas behind one name.
    Methods raise `ServerError` if the call itself fails.
    """

    def __init__(self, address: str, *, timeout_s: float = 300, tls: Tls | None = None) -> None:
        self.address, self.timeout_s = address, timeout_s
        self._channel = (
            grpc.secure_channel(address, tls.for_client(), CHANNEL_OPTIONS)
            if tls
            else grpc.insecure_channel(address, CHANNEL_OPTIONS)
        )
        self._stub = rpc.ReconstructionServiceStub(self._channel)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
                raise InputError(error.details()) from None
            raise ServerError(
                f"{self.address} gave {error.code().name}: {error.details()}"
            ) from None

    def _call(self, method: Any, request: Any, **values: Any) -> Any:
        with self._calling():
            return method(fill_fields(request, values), timeout=self.timeout_s)

    def reconstruct(
        self, study: Study, *, phases: int | None = None, observer: Observer | None = None
    ) -> Reconstruction:
        if phases is not None:
            check_phase_count(phases, len(study.phases))
        parts = request_parts(study, phases)
        if observer or (study_bytes(study) > PART_BYTES and len(study.phases) > 1):
            response = self._streamed(parts, observer or Observer())
        else:
            response = self._call(self._stub.Reconstruct, next(parts))
        return read(response).with_source(study.source)

    def _streamed(
        self, parts: Iterator[pb.ReconstructRequest], observer: Observer
    ) -> pb.ReconstructResponse:
        response, phases = pb.ReconstructResponse(), []
        requests = (pb.ReconstructStreamRequest(part=part) for part in parts)
        events = self._stub.ReconstructStream(requests, timeout=self.timeout_s)
        try:
            with self._calling():
                for event in events:
                    if event.HasField("phase"):
                        phases.append(read_field(event.phase, "vertices_mm"))
                        continue
                    if phases and not response.HasField("vertices_mm"):
                        fill(response.vertices_mm, vertices_mm := np.stack(phases))
                        observer.meshed(
                            vertices_mm, read(response.faces), read(response.face_surfaces)
                        )
                    if event.HasField("stage"):
                        observer.started(event.stage)
                    response.MergeFrom(event.part)
        finally:
            events.cancel()
        return response

    def mesh(self, model: HeartModel, *, phases: int | None = None) -> Reconstruction:
        if phases is not None:
            check_phase_count(phases, int(model.acquired.observed.sum()))
        return read(
            self._call(self._stub.Mesh, pb.MeshRequest(), model=model, phases=phases).result
        )

    def track(
        self, model: HeartModel, points_mm: Array, *, from_phase: int, to_phase: int | None = None
    ) -> Array:
        request = pb.TrackRequest(from_phase=_phase(from_phase), to_phase=_phase(to_phase))
        answer = self._call(
            self._stub.Track, request, model=model, points_mm=PointSet(points_mm).points_mm
        )
        return read(answer.points_mm).copy()

    def displacement(
        self, model: HeartModel, *, from_phase: int, to_phase: int, voxel_mm: float = 2.0
    ) -> DisplacementField:
        request = pb.SampleDisplacementRequest(
            from_phase=_phase(from_phase), to_phase=_phase(to_phase), voxel_mm=voxel_mm
        )
        return read(self._call(self._stub.SampleDisplacement, request, model=model))

    def describe(self) -> dict[str, Any]:
        """The fields of `DescribeResponse`."""
        answer = self._call(self._stub.Describe, pb.DescribeRequest())
        return {field.name: read_field(answer, field.name) for field in answer.DESCRIPTOR.fields}

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
