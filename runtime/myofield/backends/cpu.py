"""ONNX Runtime on the processor."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial

import numpy as np
import onnxruntime
from scipy.linalg.lapack import sposv

from myofield.arrays import Array
from myofield.backends.interface import Backend, Item, Result
from myofield.bundle.loading import GRAPHS, Bundle
from myofield.system.cancellation import in_turn, interruptible
from myofield.system.threads import in_parallel, thread_count

MOST_STUDIES = 2
"""At once. The second takes the cores that the first leaves idle; a third only takes memory."""


_STUDIES = threading.Semaphore(MOST_STUDIES)


def _open_session(bundle: Bundle, graph: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # A CT scan gives PC-U Net one crop, which only its own threads can share out.
    options.intra_op_num_threads = thread_count() if graph == "ct_pcunet" else 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.enable_mem_pattern = False  # it would keep a plan for every size it has seen
    # A server that has seen one CT scan would otherwise hold its scratch for ever.
    options.enable_cpu_mem_arena = "volumes" not in GRAPHS[graph].inputs
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(
        bundle.graphs[graph], options, providers=["CPUExecutionProvider"]
    )


class CpuBackend(Backend):
    """Each core takes whole batches, graph and linear algebra alike.

    A batch then stays in its core's cache, two libraries' thread pools do not spin against each
    other, and results do not depend on the number of cores.
    """

    name = "cpu"
    xp = np
    batch_points = 1024
    query_gain = 1.75

    def __init__(self, bundle: Bundle) -> None:
        onnxruntime.disable_telemetry_events()
        self.session = cache(lambda graph: _open_session(bundle, graph))

    def run(self, graph: str, **inputs: Array) -> Sequence[Array]:
        options = onnxruntime.RunOptions()
        options.log_severity_level = 4  # an interrupted run is no error
        with interruptible(partial(setattr, options, "terminate", True)):
            return self.session(graph).run(None, inputs, options)

    def to_host(self, array: Array) -> Array:
        return array

    def solve_positive(self, matrix: Array, sides: Array) -> Array:
        # numpy's solve would take an LU decomposition in float64, which is four times as slow.
        _, solution, failed = sposv(matrix.T, sides, lower=True)
        return np.full_like(solution, np.nan) if failed else solution

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return in_parallel(function, items)

    @contextmanager
    def working(self) -> Iterator[None]:
        with in_turn(_STUDIES), super().working():
            yield
