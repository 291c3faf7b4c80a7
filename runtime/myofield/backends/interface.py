"""The one way in which the runtime reaches the networks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from myofield.arrays import Array
from myofield.bundle import GRAPHS
from myofield.errors import BackendError

TOLERANCE = 1e-3
"""Of an output's largest value: 0.05 mm in a position, and far above float32 rounding."""

Item = TypeVar("Item")
Result = TypeVar("Result")


class Backend(ABC):
    """Runs a bundle's graphs on arrays of its own kind."""

    name: str
    xp: Any
    """The array API module of the arrays that `run` takes and returns."""
    batch_points: int
    """How many points one call should get, at most."""

    @abstractmethod
    def run(self, graph: str, **inputs: Array) -> Sequence[Array]:
        """The outputs in the order of `GRAPHS`. They are the caller's to keep."""

    @abstractmethod
    def to_host(self, array: Array) -> Array:
        """One of this backend's arrays as a numpy array."""

    def to_device(self, array: Array) -> Array:
        """A numpy array as one of this backend's; real numbers become float32."""
        array = np.asarray(array)
        return self.xp.asarray(array.astype(np.float32) if array.dtype.kind == "f" else array)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Apply `function` to independent batches."""
        return [function(item) for item in items]

    @contextmanager
    def working(self) -> Iterator[None]:
        """Held for the length of one reconstruction."""
        yield

    def phase_batches(self, phases: int, points: int) -> list[slice]:
        """Runs of phases with about `batch_points` points in each."""
        step = max(1, self.batch_points // points)
        return [slice(start, min(start + step, phases)) for start in range(0, phases, step)]

    def run_in_batches(self, graph: str, **inputs: Array) -> list[Array]:
        """`run`, for any number of points."""
        phases, points, _ = inputs["points"].shape
        spans = [
            slice(start, min(start + self.batch_points, points))
            for start in range(0, points, self.batch_points)
        ]

        def run_one(batch: tuple[slice, slice]) -> Sequence[Array]:
            some, span = batch
            cut = {"points": (some, span), "field": (some, span), "shape_code": ()}
            return self.run(graph, **{k: v[*cut.get(k, (some,)), ...] for k, v in inputs.items()})

        batches = [(some, span) for some in self.phase_batches(phases, points) for span in spans]
        results = self.map(run_one, batches)
        if len(results) == 1:
            return list(results[0])
        joined = []
        for parts in zip(*results, strict=True):
            rest = parts[0].shape[2:]
            flat = self.xp.concat([self.xp.reshape(part, (-1, *rest)) for part in parts])
            joined.append(self.xp.reshape(flat, (phases, points, *rest)))
        return joined


def check_outputs(backend: Backend, graph: str, vectors: dict[str, Array]) -> None:
    """Raise unless the backend turns these inputs into these outputs."""
    signature = GRAPHS[graph]
    outputs = backend.run(
        graph, **{name: backend.to_device(vectors[name]) for name in signature.inputs}
    )
    for name, output in zip(signature.outputs, outputs, strict=True):
        found, expected = backend.to_host(output), vectors[name]
        limit = TOLERANCE * max(np.abs(expected).max(), 1e-2)
        if found.shape != expected.shape or not np.abs(found - expected).max() <= limit:
            raise BackendError(
                f"the {backend.name} backend gives a wrong '{name}' in graph '{graph}'"
            )
