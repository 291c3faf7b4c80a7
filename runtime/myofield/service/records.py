"""Metrics and log lines. Neither holds anything from a study."""

import json
import logging
import time
import traceback
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime

import grpc
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from myofield.errors import InputError
from myofield.service.admission import Admission, RefusedError

REQUEST_ID = "x-request-id"
LONGEST_STATUS = 1000
"""Characters. gRPC drops a status of several thousand bytes."""
BUCKETS_S = (0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.6, 1, 2, 4, 10, 30, 100)

logger = logging.getLogger("myofield.service")


def request_id(context: grpc.ServicerContext) -> str:
    """The caller's request id if it is a UUID, or a new one. Free text could name a patient."""
    try:
        return str(uuid.UUID(str(dict(context.invocation_metadata()).get(REQUEST_ID))))
    except ValueError:
        return str(uuid.uuid4())


@dataclass
class Call:
    """What is recorded of one call."""

    method: str
    request_id: str = field(default_factory=lambda: str(uuid.uuid4()))
    arrived: float = field(default_factory=time.perf_counter)
    code: grpc.StatusCode = grpc.StatusCode.CANCELLED
    """A call that gRPC abandons sets no code, so this is the default."""
    queue_seconds: float | None = None
    stage_seconds: dict[str, float] = field(default_factory=dict)
    fault: BaseException | None = None

    def failed(self, error: Exception) -> str:
        """Take the status that goes with an error, and return what the caller may be told."""
        if isinstance(error, RefusedError | InputError):
            invalid = grpc.StatusCode.INVALID_ARGUMENT
            self.code = error.code if isinstance(error, RefusedError) else invalid
            return str(error)[:LONGEST_STATUS]
        self.code, self.fault = grpc.StatusCode.INTERNAL, error
        return f"the server failed; its log says where, under {self.request_id}"


class Records:
    """A server's Prometheus metrics, and its log line for each call."""

    def __init__(self, admission: Admission) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def histogram(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(
                name, meaning, labels, "myofield", buckets=BUCKETS_S, registry=registry
            )

        self._calls = Counter(
            "myofield_calls", "Calls that have ended.", ["method", "code"], registry=registry
        )
        self._call = histogram("call_seconds", "From arrival to the end.", "method")
        self._queue = histogram("queue_seconds", "From the end of the upload to the start of work.")
        self._stage = histogram("stage_seconds", "Of each stage of a reconstruction.", "stage")
        in_hand = Gauge(
            "myofield_calls_in_hand", "Uploading, waiting or running.", registry=registry
        )
        in_hand.set_function(lambda: len(admission.places))

    def ended(self, call: Call) -> None:
        """Count and log a call that has ended."""
        seconds = time.perf_counter() - call.arrived
        self._calls.labels(call.method, call.code.name).inc()
        self._call.labels(call.method).observe(seconds)
        if call.queue_seconds is not None:
            self._queue.observe(call.queue_seconds)
        for stage, stage_s in call.stage_seconds.items():
            self._stage.labels(stage).observe(stage_s)
        details = {
            "request_id": call.request_id,
            "method": call.method,
            "code": call.code.name,
            "seconds": round(seconds, 4),
            "queue_seconds": call.queue_seconds and round(call.queue_seconds, 4),
            "stage_seconds": {
                stage: round(stage_s, 4) for stage, stage_s in call.stage_seconds.items()
            },
        }
        if not call.fault:
            logger.info("call", extra={"details": details})
            return
        # An exception's message can quote patient data; its type and place cannot.
        where = [
            f"{frame.filename}:{frame.lineno}"
            for frame in traceback.extract_tb(call.fault.__traceback__)
        ]
        logger.error("%s", type(call.fault).__name__, extra={"details": details | {"where": where}})


class JsonLines(logging.Formatter):
    """Formats a log record as one line of JSON.

    Other libraries' messages might quote what they were reading, so only their source shows.
    """

    def format(self, record: logging.LogRecord) -> str:
        ours = record.name.startswith("myofield")
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "event": record.getMessage() if ours else f"{record.name}, line {record.lineno}",
        }
        return json.dumps(line | getattr(record, "details", {}))
