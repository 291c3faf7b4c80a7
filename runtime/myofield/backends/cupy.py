"""CuPy, running the graphs through the operator table. It needs no inference library."""

from collections.abc import Callable, Sequence

from myofield.arrays import Array
from myofield.backends.buckets import BUCKETS, Bucket, Size, run_in_buckets
from myofield.backends.device import DeviceBackend
from myofield.backends.operators import OPERATORS, product_operators
from myofield.backends.program import Expression, Program
from myofield.bundle.loading import GRAPHS, IMAGE_GRAPHS, Bundle


def kernel(expression: Expression) -> Callable[..., Array]:
    import cupy

    parameters = ", ".join(f"float32 x{i}" for i in range(len(expression.inputs)))
    return cupy.ElementwiseKernel(
        parameters, "float32 y", f"y = {expression.in_cuda()}", "myofield_fused"
    )


class CupyBackend(DeviceBackend):
    """The field graphs are hundreds of small kernels, so each is replayed as a CUDA graph."""

    name = "cupy"

    def __init__(self, bundle: Bundle) -> None:
        super().__init__()
        with self.held():
            operators = OPERATORS | product_operators(self.product)
            self._programs = {
                graph: Program(model, kernel, self.to_device, operators)
                for graph, model in bundle.graphs.items()
            }
            self._buckets = {
                graph: {
                    size: self._bucket(graph, bundle.shapes(graph, size)) for size in BUCKETS[graph]
                }
                for graph in bundle.graphs
                if graph not in IMAGE_GRAPHS
            }

    def _bucket(self, graph: str, shapes: dict[str, tuple[int, ...]]) -> Bucket:
        buffers = {name: self.cupy.zeros(shape, "f") for name, shape in shapes.items()}
        inputs, outputs = GRAPHS[graph]

        def work() -> None:
            found = self._programs[graph]({name: buffers[name] for name in inputs})
            for name, values in zip(outputs, found, strict=True):
                buffers[name][...] = values

        work()  # compiles the kernels, which a capture cannot
        return Bucket(buffers, self.recorded(work))

    def run(self, graph: str, **inputs: Array) -> Sequence[Array]:
        if graph in IMAGE_GRAPHS:
            return self._programs[graph](inputs)
        return run_in_buckets(self._buckets[graph], graph, inputs)

    def distinct_sizes(self, graph: str) -> Sequence[Size]:
        return () if graph in IMAGE_GRAPHS else BUCKETS[graph]
