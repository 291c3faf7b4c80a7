"""ONNX Runtime's CUDA provider, reading and writing CuPy's arrays in place."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import onnxruntime

from myofield.arrays import Array
from myofield.backends.buckets import BUCKETS, Bucket, Size, run_in_buckets
from myofield.backends.device import DeviceBackend
from myofield.bundle.loading import GRAPHS, IMAGE_GRAPHS, Bundle, size_of
from myofield.errors import BackendError

PROVIDER = "CUDAExecutionProvider"


def open_session(model: bytes, stream: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.enable_mem_pattern = False  # it would keep a plan for every size it has seen
    options.log_severity_level = 4
    # TF32 would round positions to a twentieth of a millimetre.
    settings = {
        "user_compute_stream": str(stream),
        "use_tf32": "0",
        "arena_extend_strategy": "kSameAsRequested",
    }
    session = onnxruntime.InferenceSession(
        model, options, [(PROVIDER, settings)], enable_fallback=False
    )
    # Left to itself, ONNX Runtime would carry on with the processor.
    if PROVIDER not in session.get_providers():
        raise BackendError(
            "the cuda backend cannot run here: ONNX Runtime could not load its CUDA provider"
        )
    return session


def run_in_place(
    session: onnxruntime.InferenceSession,
    inputs: dict[str, Array],
    outputs: dict[str, Array],
    *,
    device: str,
    address: Callable[[Array], int],
) -> None:
    """Fill `outputs`. All arrays are contiguous, and lie on the device."""
    binding = session.io_binding()
    for bind, arrays in ((binding.bind_input, inputs), (binding.bind_output, outputs)):
        for name, array in arrays.items():
            bind(name, device, 0, np.float32, list(array.shape), address(array))
    options = onnxruntime.RunOptions()
    # Whatever reads the outputs is on the same stream.
    options.add_run_config_entry("disable_synchronize_execution_providers", "1")
    session.run_with_iobinding(binding, options)


class CudaBackend(DeviceBackend):
    name = "cuda"
    records = False  # ONNX Runtime allocates as it runs

    def __init__(self, bundle: Bundle) -> None:
        super().__init__()
        if PROVIDER not in onnxruntime.get_available_providers():
            raise BackendError("the cuda backend cannot run here: it needs onnxruntime-gpu")
        onnxruntime.disable_telemetry_events()
        onnxruntime.preload_dlls()
        self._bundle = bundle
        self._sessions = {
            graph: open_session(model, self.stream.ptr)
            for graph, model in (bundle.graphs | bundle.half_graphs).items()
        }
        # The provider plans its convolutions again for each new size, so images are padded to one.
        self._buckets = {
            graph: {size: self._bucket(graph, size) for size in BUCKETS[graph]}
            for graph in bundle.graphs.keys() & IMAGE_GRAPHS
        }

    def _fill(self, graph: str, inputs: dict[str, Array], outputs: dict[str, Array]) -> None:
        session = self._sessions[graph]
        run_in_place(session, inputs, outputs, device="cuda", address=lambda a: a.data.ptr)

    def _bucket(self, graph: str, size: Size) -> Bucket:
        with self.held():
            buffers = {
                n: self.cupy.zeros(s, "f") for n, s in self._bundle.shapes(graph, size).items()
            }
        inputs, outputs = ({name: buffers[name] for name in names} for names in GRAPHS[graph])
        return Bucket(buffers, partial(self._fill, graph, inputs, outputs))

    def run(self, graph: str, **inputs: Array) -> Sequence[Array]:
        if graph in self._buckets:
            return run_in_buckets(self._buckets[graph], graph, inputs)
        shapes = self._bundle.shapes(graph, size_of(inputs))
        outputs = {n: self.cupy.empty(shape, "f") for n, shape in shapes.items() if n not in inputs}
        inputs = {name: self.cupy.ascontiguousarray(array) for name, array in inputs.items()}
        self._fill(graph, inputs, outputs)
        return list(outputs.values())
