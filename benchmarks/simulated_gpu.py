"""The GPU backends' own logic on the processor, where its calls and waits can be counted.

A recording keeps only the array calls and the arrays that they read, as a CUDA graph does. So work
that took anything else from its study would replay wrongly here too.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.backends.cpu import CpuBackend
from myofield.backends.recordable import Recorded
from myofield.backends.replay import ReplayingBackend
from myofield.bundle.loading import Bundle


class _Made(NamedTuple):
    """Stands for a result of an earlier call of the recording."""

    call: int
    part: int


class _Tape:
    def __init__(self) -> None:
        self._calls: list[tuple[Callable[..., Any], list[Any], dict[str, Any]]] = []
        self._made: dict[int, _Made] = {}
        self._last_read: dict[int, int] = {}

    def add(self, function: Callable[..., Any], given: Any, options: Any, results: Any) -> None:
        step = len(self._calls)
        reads = [self._made.get(id(a), a) if isinstance(a, np.ndarray) else a for a in given]
        self._calls.append((function, reads, options))
        self._last_read |= {read.call: step for read in reads if isinstance(read, _Made)}
        self._made |= {id(result): _Made(step, i) for i, result in enumerate(results)}

    def play(self) -> Array:
        """The result of the last call."""
        made: dict[int, list[Array]] = {}
        for step, (function, reads, options) in enumerate(self._calls):
            given = (made[r.call][r.part] if isinstance(r, _Made) else r for r in reads)
            made[step] = _arrays(function(*given, **options))
            for read in reads:
                if isinstance(read, _Made) and self._last_read[read.call] == step:
                    made.pop(read.call, None)
        return made[len(self._calls) - 1][0]


def _arrays(results: Any) -> list[Array]:
    return [np.asarray(r) for r in (results if isinstance(results, list) else [results])]


class SimulatedGpu(ReplayingBackend):
    """Its arrays allow no `bool`, `int`, `nonzero` or mask, so a download is the only wait."""

    name, library = "simulated GPU", np

    def __init__(self, bundle: Bundle) -> None:
        super().__init__()
        self.xp, self._processor = self.recorder.xp, CpuBackend(bundle)
        self._tape: _Tape | None = None
        self.counts: Counter[str] = Counter()
        """`calls` from Python outside recordings; and among those, `launches` and `waits`."""
        self.device_s = 0.0
        """The processor's time in work that a GPU would have done."""

    @contextmanager
    def _on_device(self, *kinds: str) -> Iterator[None]:
        self.counts.update(["calls", *kinds])
        start = time.thread_time()
        with np.errstate(all="ignore"):  # padding divides by zero, as silently as on a GPU
            yield
        self.device_s += time.thread_time() - start

    def issue(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        with self._on_device():
            found = function(*arguments, **options)
        results = _arrays(found)
        if self._tape:
            self._tape.add(function, arguments, options, results)
        return results if isinstance(found, list) else results[0]

    def recorded(self, work: Callable[[], Array]) -> Callable[[], Array]:
        self._tape = tape = _Tape()
        try:
            work()
        finally:
            self._tape = None

        def launch() -> Array:
            with self._on_device("launches"):
                return tape.play()

        return launch

    def product(self, a: Array, b: Array) -> Array:
        return a @ b

    def cholesky_solve(self, matrix: Array, sides: Array) -> Array:
        return self._processor.solve_positive(matrix, sides)

    def run_raw(self, graph: str, inputs: dict[str, Array]) -> Sequence[Array]:
        return list(self._processor.run_in_batches(graph, **inputs))

    def run(self, graph: str, **inputs: Recorded) -> Sequence[Recorded]:
        return self.recorder.run(graph, **inputs)

    def on_raw(self, function: Callable[..., Array], *arguments: Any, **options: Any) -> Recorded:
        return self.recorder.on_raw(function, *arguments, **options)

    def to_device(self, array: Array) -> Recorded:
        self.counts["calls"] += 1
        array = np.asarray(array)
        return Recorded(self.xp, array.astype(np.float32) if array.dtype.kind == "f" else array)

    def upload(self, staged: Array, inputs: Array) -> None:
        with self._on_device():
            inputs[...] = staged

    def download(self, raw: Array) -> Array:
        with self._on_device("waits"):
            return raw.copy()

    def to_host(self, array: Recorded) -> Array:
        return self.download(array.raw)
