"""TensorRT 10 and 11, and TensorRT for RTX, through their own API.

Every bucket of every graph has its own execution context, buffers and CUDA graph, all made at
start-up. A request only copies, launches and copies back.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from myofield.arrays import Array
from myofield.backends.buckets import BUCKETS, Bucket, Size, run_in_buckets
from myofield.backends.device import DeviceBackend
from myofield.backends.engines import EngineCache, library_logger
from myofield.bundle.loading import GRAPHS, Bundle
from myofield.errors import BackendError

AMPERE = 8
"""Its major compute capability."""


def _require(succeeded: bool, action: str) -> None:
    if not succeeded:
        raise BackendError(f"TensorRT could not {action}")


def check_rtx_serves(compute_capability: int) -> None:
    """Raise `BackendError` for a GPU of this major number unless TensorRT for RTX can serve it."""
    if compute_capability < AMPERE:
        raise BackendError(
            "the tensorrt-rtx backend cannot run here: it has no FP32 engines for Turing or "
            "earlier GPUs. Use the tensorrt or cupy backend"
        )


class TensorRtBackend(DeviceBackend):
    def __init__(self, bundle: Bundle, name: str, engines: Path | None) -> None:
        self.name, self._rtx = name, name == "tensorrt-rtx"
        super().__init__()
        if self._rtx:
            check_rtx_serves(self.cupy.cuda.runtime.getDeviceProperties(0)["major"])
        self._cache = cache = EngineCache(bundle, name, engines)
        self._kernels: Any = None
        self._trt, self._bundle = cache.trt, bundle
        # Neither a CUDA graph nor a context keeps alive what it was made from.
        self._kept: list[Any] = []
        with self.held():
            self._runtime = self._trt.Runtime(library_logger(self._trt))
            self._engines = {graph: self._load(cache, graph) for graph in bundle.graphs}
            # The contexts run one after another on one stream, so they can share their scratch.
            most = max(engine.device_memory_size_v2 for engine in self._engines.values())
            self._scratch = self.cupy.empty(max(most, 1), "u1")
            self._buckets = {
                graph: {size: self._bucket(graph, size) for size in BUCKETS[graph]}
                for graph in bundle.graphs
            }
            if self._kernels is not None:
                cache.keep_kernels(bytes(self._kernels.serialize()))

    def _load(self, cache: EngineCache, graph: str) -> Any:
        for find in (cache.file, cache.rebuild):
            engine = self._runtime.deserialize_cuda_engine(find(graph).read_bytes())
            if engine is not None:
                return engine
        raise BackendError(f"{self.name} cannot load its own engine on this GPU")

    def _context(self, engine: Any) -> Any:
        trt = self._trt
        allocation = trt.ExecutionContextAllocationStrategy.USER_MANAGED
        if not self._rtx:
            return engine.create_execution_context(allocation)
        config = engine.create_runtime_config()
        config.set_execution_context_allocation_strategy(allocation)
        config.dynamic_shapes_kernel_specialization_strategy = (
            trt.DynamicShapesKernelSpecializationStrategy.EAGER
        )
        # Its own CUDA graphs could not be recorded as part of ours.
        config.cuda_graph_strategy = trt.CudaGraphStrategy.DISABLED
        if self._kernels is None:
            self._kernels = config.create_runtime_cache()
            # It refuses, and stays empty, if the kernels are for another GPU, driver or release.
            if stored := self._cache.kernels():
                self._kernels.deserialize(stored)
        _require(config.set_runtime_cache(self._kernels), "use its runtime cache")
        self._kept.append(config)
        return engine.create_execution_context(config)

    def _bucket(self, graph: str, size: Size) -> Bucket:
        context, stream = self._context(self._engines[graph]), self.stream
        _require(context is not None, "create a context")
        self._kept.append(context)
        profile = BUCKETS[graph].index(size)
        _require(context.set_optimization_profile_async(profile, stream.ptr), "select a profile")
        shapes = self._bundle.shapes(graph, size)
        for name in GRAPHS[graph].inputs:
            _require(context.set_input_shape(name, shapes[name]), f"set the shape of '{name}'")
        buffers = {name: self.cupy.zeros(shape, "f") for name, shape in shapes.items()}
        for name, buffer in buffers.items():
            _require(context.set_tensor_address(name, buffer.data.ptr), f"bind '{name}'")
        context.set_device_memory(self._scratch.data.ptr, self._scratch.nbytes)

        def enqueue() -> None:
            _require(context.execute_async_v3(stream.ptr), f"run graph '{graph}'")

        enqueue()  # the first run does work that cannot be captured
        capturable = not self._rtx or context.is_stream_capturable(stream.ptr)
        return Bucket(buffers, self.recorded(enqueue) if capturable else enqueue)

    def run(self, graph: str, **inputs: Array) -> Sequence[Array]:
        return run_in_buckets(self._buckets[graph], graph, inputs)

    def distinct_sizes(self, graph: str) -> Sequence[Size]:
        return BUCKETS[graph]
