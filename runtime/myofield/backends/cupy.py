"""CuPy, running the graphs through the operator table. It needs no inference library."""

from collections.abc import Callable, Sequence

from myofield.arrays import Array
from myofield.backends.device import DeviceBackend
from myofield.backends.program import Expression, Program
from myofield.bundle import Bundle


def kernel(expression: Expression) -> Callable[..., Array]:
    import cupy

    parameters = ", ".join(f"float32 x{i}" for i in range(len(expression.inputs)))
    return cupy.ElementwiseKernel(
        parameters, "float32 y", f"y = {expression.in_cuda()}", "myofield_fused"
    )


class CupyBackend(DeviceBackend):
    name = "cupy"

    def __init__(self, bundle: Bundle) -> None:
        super().__init__()
        with self.working():
            self._programs = {
                graph: Program(model, kernel, self.to_device)
                for graph, model in bundle.graphs.items()
            }

    def run(self, graph: str, **inputs: Array) -> Sequence[Array]:
        return self._programs[graph](inputs)
