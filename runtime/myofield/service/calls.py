"""The life of one call: admitted, uploaded, queued, run or cancelled, and recorded."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from queue import SimpleQueue
from typing import Any

import grpc

from myofield.errors import InputError
from myofield.pipeline.reconstructor import Reconstructor
from myofield.service.admission import Admission, RefusedError
from myofield.service.limits import WORKERS
from myofield.service.methods import QUEUED, Job
from myofield.service.records import REQUEST_ID, Call, Records, request_id
from myofield.system.cancellation import Cancellation, Cancelled
from myofield.wire.messages import parsed

LONGEST_STATUS = 1000
"""Characters. gRPC drops a status of several thousand bytes."""


class Calls:
    def __init__(self, engine: Reconstructor, admission: Admission, records: Records) -> None:
        self._engine, self._admission, self._records = engine, admission, records
        self.workers = ThreadPoolExecutor(WORKERS)

    def handler(self, name: str) -> grpc.RpcMethodHandler:
        """Requests are taken as a stream of bytes, which on the wire a single one also is. So a
        call is refused before its message is read, and a malformed one is ours to answer."""

        def single(requests: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
            return b"".join(self._serve(name, requests, context))

        if not QUEUED[name].streams:
            return grpc.stream_unary_rpc_method_handler(single)
        return grpc.stream_stream_rpc_method_handler(lambda *call: self._serve(name, *call))

    def constant(self, response: bytes) -> grpc.RpcMethodHandler:
        """For a call that needs no place in the queue, and never reads its request."""

        def answer(_: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
            try:
                self._admission.check_open()
            except RefusedError as error:
                context.abort(error.code, str(error))
            return response

        return grpc.stream_unary_rpc_method_handler(answer)

    def _serve(
        self, name: str, requests: Iterator[bytes], context: grpc.ServicerContext
    ) -> Iterator[bytes]:
        call, cancellation, message = Call(name, request_id(context)), Cancellation(), ""
        context.set_trailing_metadata(((REQUEST_ID, call.request_id),))
        if not context.add_callback(cancellation.cancel):
            cancellation.cancel()
        try:
            with self._admission.place() as hold:
                with cancellation.watched():
                    job = QUEUED[name].receive(_messages(QUEUED[name].request, requests, hold))
                with closing(self._run(job, call, cancellation)) as responses:
                    yield from responses
            call.code = grpc.StatusCode.OK
        except (Cancelled, grpc.RpcError):
            if context.time_remaining() == 0:
                call.code = grpc.StatusCode.DEADLINE_EXCEEDED
        except RefusedError as error:
            call.code, message = error.code, str(error)
        except InputError as error:
            call.code, message = grpc.StatusCode.INVALID_ARGUMENT, str(error)[:LONGEST_STATUS]
        except Exception as error:
            call.code, call.fault = grpc.StatusCode.INTERNAL, error
            message = f"the server failed; its log says where, under {call.request_id}"
        finally:
            self._records.ended(call)
        context.set_code(call.code)
        context.set_details(message)

    def _run(self, job: Job, call: Call, cancellation: Cancellation) -> Any:
        """The job's responses. A worker never waits for a slow reader."""
        responses: SimpleQueue[bytes | None] = SimpleQueue()
        queued = time.perf_counter()

        def work() -> None:
            call.queue_seconds = time.perf_counter() - queued
            with cancellation.watched():
                call.stage_seconds = job(
                    self._engine, lambda own: responses.put(own.SerializeToString())
                )

        future = self.workers.submit(work)
        future.add_done_callback(lambda _: responses.put(None))
        try:
            with cancellation.interrupting(future.cancel):
                yield from iter(responses.get, None)
            future.result()
        finally:
            if not future.done() and not future.cancel():
                cancellation.cancel()
                wait([future])
            del future  # it holds any error, whose frames hold the study


def _messages(kind: Any, requests: Iterator[bytes], hold: Callable[[int], None]) -> Iterator[Any]:
    for content in requests:
        hold(len(content))
        yield parsed(kind, content)
