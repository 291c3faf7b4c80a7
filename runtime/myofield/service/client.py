"""The gRPC client."""

import json
import random
import time
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeVar

import grpc
import numpy as np

from myofield.arrays import Array
from myofield.corrections import with_polylines
from myofield.data.cine_slices import CineSlice
from myofield.data.model import HeartModel
from myofield.data.reconstruction import DisplacementField, Reconstruction
from myofield.data.study import PointSet, Study, Subject
from myofield.errors import InputError, ServerError
from myofield.geometry.cycle import check_phase_count
from myofield.pipeline.progress import Observer
from myofield.service.limits import PING_INTERVAL_MS, PING_TIMEOUT_MS
from myofield.service.requests import (
    PART_BYTES,
    SliceRequests,
    streamed_requests,
    study_bytes,
    whole_request,
)
from myofield.service.tls import Tls
from myofield.v1 import reconstruction_pb2 as pb
from myofield.v1 import reconstruction_pb2_grpc as rpc
from myofield.wire.messages import fill, fill_fields, read, read_field

SERVICE = pb.DESCRIPTOR.services_by_name["ReconstructionService"].full_name
MOST_ATTEMPTS = 3
"""Of one call: enough to outlive two replicas, and few in case the study is what kills them."""
FIRST_BACKOFF_S = 0.1
"""Before the second attempt, so that the channel has dropped the dead replica. It then doubles."""
BALANCING: dict[str, Any] = {"loadBalancingConfig": [{"round_robin": {}}]}
SERVICE_CONFIG = BALANCING | {
    # No call changes a server, so any may be repeated on another.
    "methodConfig": [
        {
            "name": [{"service": SERVICE}],
            "retryPolicy": {
                "maxAttempts": MOST_ATTEMPTS,
                "initialBackoff": f"{FIRST_BACKOFF_S}s",
                "maxBackoff": "1s",
                "backoffMultiplier": 2,
                "retryableStatusCodes": ["UNAVAILABLE"],
            },
        }
    ],
}
"""For other clients. gRPC repeats no call whose response has begun, so `Client` does its own."""
CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),
    ("grpc.http2.max_frame_size", 2**21),
    # A proxy that is set for the web must not be sent patients' studies.
    ("grpc.enable_http_proxy", 0),
    ("grpc.service_config", json.dumps(SERVICE_CONFIG)),
    ("grpc.per_rpc_retry_buffer_size", 2**31 - 1),
    # A frozen server keeps its connection open, and only an unanswered ping shows it.
    ("grpc.keepalive_time_ms", PING_INTERVAL_MS),
    ("grpc.keepalive_timeout_ms", PING_TIMEOUT_MS),
    ("grpc.http2.ping_timeout_ms", PING_TIMEOUT_MS),
    ("grpc.http2.max_pings_without_data", 0),
]

Result = TypeVar("Result")


def _checked_phase(number: int | None) -> int | None:
    """A phase number, or `InputError` if the request's field cannot hold it."""
    if number is not None and not 0 <= number < 2**31:
        raise InputError(f"there is no phase {number}")
    return number


def _options(phases: int | None, right_ventricle: bool) -> dict[str, Any]:
    """Of a request. The polylines are cut on this side, and only if they are asked for."""
    return {"phases": phases, "omit_right_ventricle": not right_ventricle, "omit_polylines": True}


class Client:
    """A connection to `myofield serve`, which gives the same results as a `Reconstructor`.

    Threads may share it. A call whose server dies, freezes or is stopping is repeated, on another
    replica if there is one, for three attempts in all. Use it in a `with` block, or `close` it.

    Args:
        address: Any gRPC target: HOST:PORT, unix:PATH, or several replicas behind one name.
        timeout_s: The deadline of each call, over all of its attempts.
        tls: The authority of the server's certificate, and for mutual TLS the client's own.

    Raises:
        ServerError: A TLS file cannot be read. Every method but `close` raises it too, if no
            server can be reached, its queue is full, the deadline passes or the server fails.
    """

    def __init__(self, address: str, *, timeout_s: float = 300, tls: Tls | None = None) -> None:
        self.address, self.timeout_s = address, timeout_s
        # gRPC's own retries would multiply ours, and keep a copy of all that a call has sent.
        own = {"grpc.service_config": json.dumps(BALANCING), "grpc.enable_retries": 0}
        options = [*(dict(CHANNEL_OPTIONS) | own).items()]
        self._channel = (
            grpc.secure_channel(address, tls.for_client(), options)
            if tls
            else grpc.insecure_channel(address, options)
        )
        self._stub = rpc.ReconstructionServiceStub(self._channel)

    def _with_retries(self, attempt: Callable[[float | None], Result]) -> Result:
        """Call `attempt` with the seconds left until a server answers, and translate its errors."""
        start, attempts = time.monotonic(), 0
        while True:
            try:
                return attempt(self.timeout_s and self.timeout_s - (time.monotonic() - start))
            except grpc.RpcError as error:
                code, details, attempts = error.code(), error.details(), attempts + 1
            if code == grpc.StatusCode.INVALID_ARGUMENT:
                raise InputError(details)
            if code != grpc.StatusCode.UNAVAILABLE or attempts == MOST_ATTEMPTS:
                raise ServerError(f"{self.address} gave {code.name}: {details}")
            # At random, or all of a dead replica's callers would arrive at the next together.
            time.sleep(
                FIRST_BACKOFF_S * 2 ** (attempts - 1) * random.SystemRandom().uniform(0.5, 1.5)
            )

    def _call(self, method: Any, request: Any, **values: Any) -> Any:
        """Make a unary call, with `values` as further fields of the request."""
        request = fill_fields(request, values)
        return self._with_retries(lambda left_s: method(request, timeout=left_s))

    def reconstruct(
        self,
        study: Study,
        *,
        phases: int | None = None,
        right_ventricle: bool = True,
        observer: Observer | None = None,
    ) -> Reconstruction:
        """Fit a beating mesh to a study, and measure it.

        Args:
            study: Only its arrays are sent, and no DICOM header.
            phases: Complete the cycle with this many, evenly spaced from ED; else the study's own.
            right_ventricle: Whether to fit that too, if the study shows it.
            observer: Hears of each stage and gets the meshes, afresh if the call is repeated.

        Returns:
            The meshes, the report and the model.

        Raises:
            InputError: The study cannot be reconstructed soundly, or `phases` is out of range.
        """
        if phases is not None:
            check_phase_count(phases, len(study.phases))
        options = _options(phases, right_ventricle)
        if observer or study_bytes(study) > PART_BYTES:
            response = self._with_retries(
                lambda left_s: self._streamed(
                    streamed_requests(study, **options), observer or Observer(), left_s
                )
            )
        else:
            response = self._call(self._stub.Reconstruct, whole_request(study, **options))
        return with_polylines(read(response).with_source(study.source), study.corrections)

    def reconstruct_slices(
        self,
        slices: Iterable[CineSlice],
        *,
        subject: Subject | None = None,
        phases: int | None = None,
        right_ventricle: bool = True,
        observer: Observer | None = None,
    ) -> Reconstruction:
        """As `reconstruct`, for a cine that is still being acquired.

        Each slice is sent as soon as `slices` yields it, and the server segments it meanwhile.
        They may come in any order. `timeout_s` must allow for the whole scan.
        """
        if phases is not None:
            check_phase_count(phases, 2)
        first = pb.ReconstructRequest(**_options(phases, right_ventricle))
        fill_fields(first.study, {"subject": subject})
        requests = SliceRequests(slices, first)
        try:
            response = self._with_retries(
                lambda left_s: self._streamed(requests, observer or Observer(), left_s)
            )
        except ServerError as error:
            raise requests.error or error from None
        return with_polylines(read(response))

    def _streamed(
        self,
        requests: Iterable[pb.ReconstructStreamRequest],
        observer: Observer,
        timeout_s: float | None,
    ) -> pb.ReconstructResponse:
        """Make one streamed call, and join its events into one response."""
        response, phases = pb.ReconstructResponse(), []
        events = self._stub.ReconstructStream(iter(requests), timeout=timeout_s)
        try:
            for event in events:
                if event.HasField("phase"):
                    phases.append(read_field(event.phase, "vertices_mm"))
                    continue
                if phases and not response.HasField("vertices_mm"):
                    fill(response.vertices_mm, vertices_mm := np.stack(phases))
                    observer.meshed(vertices_mm, read(response.faces), read(response.face_surfaces))
                if event.HasField("stage"):
                    observer.started(event.stage)
                response.MergeFrom(event.part)
        finally:
            events.cancel()
        return response

    def mesh(self, model: HeartModel, *, phases: int | None = None) -> Reconstruction:
        """Mesh and measure a saved model again, with no fit.

        Args:
            model: From an earlier reconstruction, or from `load_model`.
            phases: Complete the cycle with this many, evenly spaced from ED.

        Returns:
            The meshes, the report and the model at those phases.

        Raises:
            InputError: Other networks made the model, or `phases` is out of range.
        """
        if phases is not None:
            check_phase_count(phases, int(model.acquired.observed.sum()))
        return read(
            self._call(self._stub.Mesh, pb.MeshRequest(), model=model, phases=phases).result
        )

    def track(
        self,
        model: HeartModel,
        points_mm: Array,
        *,
        from_phase: int,
        to_phase: int | None = None,
        right_ventricle: bool = False,
    ) -> Array:
        """Follow points of the tissue from one phase to others.

        Args:
            model: From an earlier reconstruction, or from `load_model`.
            points_mm: (N, 3), in patient coordinates (LPS).
            from_phase: The phase in which the points are given.
            to_phase: The phase to follow them to; else every phase.
            right_ventricle: Whether they move as that does, in place of the left.

        Returns:
            Their places in mm: (N, 3), or (phases, N, 3) with no `to_phase`.

        Raises:
            InputError: A phase does not exist, the points are malformed or too many, or other
                networks made the model.
        """
        request = pb.TrackRequest(
            from_phase=_checked_phase(from_phase),
            to_phase=_checked_phase(to_phase),
            right_ventricle=right_ventricle,
        )
        answer = self._call(
            self._stub.Track, request, model=model, points_mm=PointSet(points_mm).points_mm
        )
        return read(answer.points_mm).copy()

    def displacement(
        self,
        model: HeartModel,
        *,
        from_phase: int,
        to_phase: int,
        voxel_mm: float = 2.0,
        right_ventricle: bool = False,
    ) -> DisplacementField:
        """Sample the dense motion from one phase to another, on a grid round the ventricle.

        Args:
            model: From an earlier reconstruction, or from `load_model`.
            from_phase: The phase in which the grid lies.
            to_phase: The phase to which its tissue moves.
            voxel_mm: The grid's spacing.
            right_ventricle: Whether to sample that one's motion, in place of the left's.

        Returns:
            A vector in mm for each voxel, and the grid's place in the patient.

        Raises:
            InputError: A phase does not exist, `voxel_mm` is out of range, or other networks made
                the model.
        """
        request = pb.SampleDisplacementRequest(
            from_phase=_checked_phase(from_phase),
            to_phase=_checked_phase(to_phase),
            voxel_mm=voxel_mm,
            right_ventricle=right_ventricle,
        )
        return read(self._call(self._stub.SampleDisplacement, request, model=model))

    def describe(self) -> dict[str, Any]:
        """Ask what the server runs. This never waits in the queue.

        Returns:
            The fields of `DescribeResponse` by name, such as `version`, `backend`, `bundle`,
            `terms` and `limits`.
        """
        answer = self._call(self._stub.Describe, pb.DescribeRequest())
        return {field.name: read_field(answer, field.name) for field in answer.DESCRIPTOR.fields}

    def close(self) -> None:
        """Close the connection, which cancels any call in progress."""
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
