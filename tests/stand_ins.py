"""Backends that run the GPU backends' own logic on the processor, with the real graphs."""

from functools import partial

import array_api_strict
import numpy as np

from myofield.backends.buckets import BUCKETS, Bucket, run_in_buckets
from myofield.backends.cpu import CpuBackend
from myofield.backends.cuda import run_in_place
from myofield.backends.interface import Backend
from myofield.backends.program import Program
from myofield.backends.replay import ReplayingBackend
from myofield.bundle.loading import GRAPHS


class TableBackend(Backend):
    """CuPy's operator table, on numpy."""

    name, xp, batch_points = "table", np, 4096

    def __init__(self, bundle, *, half=False):
        models = bundle.graphs | (bundle.half_graphs if half else {})
        self.programs = {graph: Program(model) for graph, model in models.items()}

    def run(self, graph, **inputs):
        return self.programs[graph](inputs)

    def to_host(self, array):
        return array


class BucketBackend(CpuBackend):
    """TensorRT's buckets, each launched through the cuda backend's I/O binding."""

    name, batch_points = "buckets", ReplayingBackend.batch_points
    map, pads = Backend.map, True

    def __init__(self, bundle):
        super().__init__(bundle)
        self.buckets = {
            graph: {size: self.bucket(graph, bundle.shapes(graph, size)) for size in BUCKETS[graph]}
            for graph in bundle.graphs
        }

    def bucket(self, graph, shapes):
        buffers = {name: np.zeros(shape, "f") for name, shape in shapes.items()}
        tensors = ({name: buffers[name] for name in names} for names in GRAPHS[graph])
        launch = partial(
            run_in_place,
            self.session(graph),
            *tensors,
            device="cpu",
            address=lambda a: a.ctypes.data,
        )
        return Bucket(buffers, launch)

    def run(self, graph, **inputs):
        return run_in_buckets(self.buckets[graph], graph, inputs)

    def distinct_sizes(self, graph):
        return BUCKETS[graph]


class StrictBackend(CpuBackend):
    """Arrays that allow only the array API standard, and no mixing with numpy's."""

    name, xp, batch_points = "strict", array_api_strict, ReplayingBackend.batch_points
    solve_positive = Backend.solve_positive

    def run(self, graph, **inputs):
        assert all(array.dtype == self.xp.float32 for array in inputs.values())
        outputs = super().run(graph, **{name: array._array for name, array in inputs.items()})
        return [self.xp.asarray(output) for output in outputs]

    def on_raw(self, function, *arguments, **options):
        raw = (getattr(argument, "_array", argument) for argument in arguments)
        return self.xp.asarray(function(*raw, **options))

    def to_host(self, array):
        return array._array
