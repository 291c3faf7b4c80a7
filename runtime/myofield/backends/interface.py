"""The one way in which the runtime reaches the networks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import product
from typing import Any, TypeVar

import numpy as np

from myofield.arrays import Array
from myofield.backends.arguments import Host, Kept, rebuilt
from myofield.bundle.loading import STUDY_AXES, size_of
from myofield.system.blas import OneBlasThread

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[..., Sequence[Array]]
"""A module's function of a backend and of arguments on it, which returns arrays of float32."""


class Backend(Host, ABC):
    """Runs a bundle's graphs on arrays of its own kind."""

    name: str
    xp: Any
    """The array API module of the arrays that `run` takes and returns."""
    batch_points: int
    """How many points one call should get, at most."""
    query_gain = 1.0
    """How many more than that `run_in_batches` takes, since its graphs keep less of each point."""
    pads = False
    """Whether sizes must be few, and must not depend on the values of arrays."""
    why_no_gpu = ""
    """If `auto` fell back to the CPU, the reason."""
    untested: frozenset[str] = frozenset()
    """Graphs whose self-test is slow, and waits until a study needs them."""

    @abstractmethod
    def run(self, graph: str, **inputs: Array) -> Sequence[Array]:
        """The outputs in the order of `GRAPHS`. They are the caller's to keep."""

    @abstractmethod
    def to_host(self, array: Array) -> Array:
        """One of this backend's arrays as a numpy array."""

    def to_device(self, array: Array) -> Array:
        """A numpy array as one of this backend's; real numbers become float32."""
        array = np.asarray(array)
        return self.xp.asarray(
            array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        )

    def kept(self, array: Array) -> Kept:
        """Upload a numpy array once, for `computed` to take any number of times."""
        with self.held():
            return Kept(self.to_device(array))

    def computed(self, work: Work, *arguments: Any) -> list[Array]:
        """Upload the numpy arrays among `arguments`, do the `work`, and download its results."""
        with self.held():
            results = work(self, *rebuilt(arguments, self.to_device, self))
            return [self.to_host(result) for result in results]

    def replayed(self, work: Work, *arguments: Any) -> list[Array]:
        """`computed`, for work that a GPU replays as one graph.

        The work may use only what `recordable` offers, and its sizes should come from `capacity`.
        """
        return self.computed(work, *arguments)

    def capacity(self, count: int, rungs: Sequence[int]) -> int:
        """The size to which a GPU pads `count` items: a rung, or a multiple of the last."""
        if not self.pads:
            return count
        return next((rung for rung in rungs if rung >= count), -(-count // rungs[-1]) * rungs[-1])

    def solve_positive(self, matrix: Array, sides: Array) -> Array:
        """Solve a positive definite `matrix` (N, N) for right-hand `sides` (N, C)."""
        return self.xp.linalg.solve(matrix, sides)

    def on_raw(self, function: Callable[..., Array], *arguments: Any, **options: Any) -> Array:
        """Call a function that takes and returns numpy's or CuPy's own arrays, on this backend's.

        It is for what the array API lacks. In recorded work it must not wait for the device.
        """
        return function(*arguments, **options)

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Apply `function` to independent batches."""
        return [function(item) for item in items]

    @cached_property
    def _blas(self) -> OneBlasThread:
        return OneBlasThread()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Held for the length of one reconstruction."""
        with self._blas.held():
            yield

    @contextmanager
    def held(self) -> Iterator[None]:
        """Held while this backend's arrays are in use, as `computed` and `replayed` do.

        Between those, another study has the device.
        """
        yield

    def phase_batches(self, phases: int, points: int) -> list[slice]:
        """Runs of phases with about `batch_points` points in each.

        Several are equally long and even in number, so that neither of two cores waits.
        """
        count = phases * points / self.batch_points
        count = min(phases, 1 if count <= 0.5 else 2 * max(1, round(count / 2)))
        edges = np.linspace(0, phases, count + 1).round().astype(int).tolist()
        return list(map(slice, edges[:-1], edges[1:]))

    def run_in_batches(self, graph: str, **inputs: Array) -> list[Array]:
        """`run`, for any number of points."""
        phases, points = size_of(inputs)
        most = int(self.query_gain * self.batch_points)
        tiles = -(-points // most)
        if phases == 1 < tiles:  # an even number, so that neither of two cores waits
            tiles += tiles % 2
        runs, spans = slices(phases, max(1, most // points)), slices(points, -(-points // tiles))

        def join(parts: Sequence[Array], axis: int) -> Array:
            return self.xp.concat(parts, axis=axis) if len(parts) > 1 else parts[0]

        results = self.map(
            lambda tile: self.run(graph, **cut(inputs, tile)), list(product(runs, spans))
        )
        return [
            join([join(parts[row], 1) for row in slices(len(parts), len(spans))], 0)
            for parts in zip(*results, strict=True)
        ]

    def distinct_sizes(self, graph: str) -> Sequence[tuple[int, int]]:
        """Phases and points that reach each separately compiled form of a graph, if it has many."""
        return ()


def cut(inputs: dict[str, Array], tile: tuple[slice, slice]) -> dict[str, Array]:
    """A graph's inputs for some of their phases and points."""
    return {name: array[*tile[: STUDY_AXES[name]], ...] for name, array in inputs.items()}


def slices(count: int, step: int) -> list[slice]:
    """Runs of `step` items that cover `count` of them."""
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]
