"""A backend as seen in another way."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from myofield.arrays import Array, Padded
from myofield.backends.arguments import rebuilt
from myofield.backends.interface import Backend, Item, Result, Work


class Staging(Backend):
    """Lays out the arguments of `replayed` on the host, with the sizes that `backend` wants.

    With none, it is plain numpy, for work that runs no network.
    """

    xp, batch_points = np, 1024

    def __init__(self, backend: Backend | None = None) -> None:
        self.pads = bool(backend and backend.pads)

    def run(self, graph: str, **inputs: Array) -> Sequence[Array]:
        raise TypeError("staged arguments run only through `replayed`")

    def to_device(self, array: Array) -> Array:
        return array if self.pads and isinstance(array, Padded) else super().to_device(array)

    def to_host(self, array: Array) -> Array:
        return array


def _prefixed_work(backend: Backend, prefix: str, work: Work, *arguments: Any) -> Sequence[Array]:
    view = Prefixed(backend, prefix)
    return work(view, *rebuilt(arguments, lambda array: array, view))


class Prefixed(Backend):
    """A backend on which each graph's name stands for the graph with `prefix` before that name."""

    def __init__(self, backend: Backend, prefix: str) -> None:
        self._backend, self._prefix = backend, prefix
        self.name, self.xp, self.pads = backend.name, backend.xp, backend.pads
        self.batch_points, self.query_gain = backend.batch_points, backend.query_gain

    def run(self, graph: str, **inputs: Array) -> Sequence[Array]:
        return self._backend.run(self._prefix + graph, **inputs)

    def run_in_batches(self, graph: str, **inputs: Array) -> list[Array]:
        return self._backend.run_in_batches(self._prefix + graph, **inputs)

    def computed(self, work: Work, *arguments: Any) -> list[Array]:
        return self._backend.computed(_prefixed_work, self._prefix, work, *arguments)

    def replayed(self, work: Work, *arguments: Any) -> list[Array]:
        return self._backend.replayed(_prefixed_work, self._prefix, work, *arguments)

    def solve_positive(self, matrix: Array, sides: Array) -> Array:
        return self._backend.solve_positive(matrix, sides)

    def on_raw(self, function: Callable[..., Array], *arguments: Any, **options: Any) -> Array:
        return self._backend.on_raw(function, *arguments, **options)

    def to_device(self, array: Array) -> Array:
        return self._backend.to_device(array)

    def to_host(self, array: Array) -> Array:
        return self._backend.to_host(array)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return self._backend.map(function, items)
