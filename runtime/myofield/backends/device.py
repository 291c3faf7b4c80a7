"""What the GPU backends share: CuPy arrays on one stream of the first visible GPU."""

import ctypes
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from myofield.arrays import Array
from myofield.backends.replay import ReplayingBackend
from myofield.errors import BackendError
from myofield.system.cancellation import in_turn

NO_DRIVER = "there is no NVIDIA driver"


def missing_gpu() -> str | None:
    """Why no GPU can be used, if none can."""
    try:
        ctypes.CDLL("nvcuda" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:  # known at once, where CuPy would take most of a second to import
        return NO_DRIVER
    try:
        import cupy

        return None if cupy.cuda.runtime.getDeviceCount() else "there is no GPU"
    except ImportError:
        return "CuPy is missing: install myofield with its 'cuda' extra"
    except RuntimeError as error:
        return f"there is no usable GPU ({error})"


class DeviceBackend(ReplayingBackend):
    def __init__(self) -> None:
        if reason := missing_gpu():
            raise BackendError(f"the {self.name} backend cannot run here: {reason}")
        import cupy
        from array_api_compat import cupy as standard_cupy

        from myofield.backends.cublas import Algebra

        self.xp, self.cupy, self.library = standard_cupy, cupy, cupy
        super().__init__()
        # The default stream cannot be captured as a CUDA graph.
        self.stream = cupy.cuda.Stream(non_blocking=True)
        self._lock = threading.Lock()
        # CUDA graphs run one after another, so they share scratch that nothing else may use.
        self._graph_memory: list[Any] = []
        self._graph_pool = cupy.cuda.MemoryPool(self._allocate_for_good)
        with self.held():
            self._algebra = Algebra(self.stream)

    def _allocate_for_good(self, size: int) -> Any:
        """A pool that runs short frees its idle blocks, whose addresses the graphs still hold."""
        self._graph_memory.append(memory := self.cupy.cuda.Memory(size))
        return self.cupy.cuda.MemoryPointer(memory, 0)

    def product(self, a: Array, b: Array) -> Array:
        return self._algebra.product(a, b)

    def cholesky_solve(self, matrix: Array, sides: Array) -> Array:
        return self._algebra.cholesky_solve(matrix, sides)

    def staging(self, size: int) -> Array:
        from cupyx import zeros_pinned

        return zeros_pinned(size, "i4")

    def upload(self, staged: Array, inputs: Array) -> None:
        inputs.set(staged, stream=self.stream)

    def to_host(self, array: Array) -> Array:
        return self.cupy.asnumpy(array, stream=self.stream)

    def recorded(self, work: Callable[[], Array]) -> Callable[[], Array]:
        self.stream.synchronize()
        self.stream.begin_capture()  # CuPy's default mode lets the pool allocate meanwhile
        try:
            with self.cupy.cuda.using_allocator(self._graph_pool.malloc):
                result = work()
        finally:
            graph = self.stream.end_capture()

        def launch() -> Array:
            # One graph cannot be launched while another is recorded, which takes the calls instead.
            if self.stream.is_capturing():
                return work()
            graph.launch(self.stream)
            return result

        return launch

    @contextmanager
    def held(self) -> Iterator[None]:
        # Engines and their buffers serve one piece of work at a time.
        with in_turn(self._lock), self.cupy.cuda.Device(0), self.stream:
            yield
