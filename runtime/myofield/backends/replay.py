"""Record work on arrays once for each size, and replay it with one upload, launch and download.

The first use of a size runs call by call. The second does too, then records the work, and keeps
the recording only if it gives the same numbers. Work that cannot be recorded goes on call by call.
"""

import logging
import math
import operator
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from myofield.arrays import Array, Padded
from myofield.backends.arguments import outline, rebuilt
from myofield.backends.interface import Backend, Work
from myofield.backends.recordable import Recordable, Recorded
from myofield.bundle.loading import GRAPHS

MOST_RECORDINGS = 48
"""Each holds its inputs on the device. The one unused for longest makes room."""
ALIGNMENT = 64
"""Of each array in an upload, in its four-byte numbers."""
TOLERANCE = 1e-5
"""Between a replay and the same calls one by one, of the largest value of each result."""

logger = logging.getLogger(__name__)


class Recorder(Backend):
    """What recorded work sees of a GPU backend."""

    pads = True

    def __init__(self, backend: "ReplayingBackend") -> None:
        self.name, self.batch_points = backend.name, backend.batch_points
        self.xp, self._backend = Recordable(backend), backend

    def run(self, graph: str, **inputs: Recorded) -> Sequence[Recorded]:
        def run_raw(*raw: Array) -> Sequence[Array]:
            return self._backend.run_raw(graph, dict(zip(names, raw, strict=True)))

        names = GRAPHS[graph].inputs
        outputs = self._backend.issue(run_raw, *(inputs[name].raw for name in names))
        return [Recorded(self.xp, output) for output in outputs]

    def run_in_batches(self, graph: str, **inputs: Recorded) -> list[Recorded]:
        return list(self.run(graph, **inputs))

    def solve_positive(self, matrix: Recorded, sides: Recorded) -> Recorded:
        return self.xp.call(self._backend.cholesky_solve, matrix, sides)

    def on_raw(self, function: Callable[..., Array], *arguments: Any, **options: Any) -> Recorded:
        return self.xp.call(function, *arguments, **options)

    def to_host(self, array: Recorded) -> Array:
        raise TypeError("recorded work cannot download")


@dataclass
class _Recording:
    """One piece of work at one size."""

    staged: Array
    """Every input, on the host."""
    inputs: Array
    """The same on the device, where they never move."""
    places: list[Array]
    """Of each input, in `staged`."""
    filled: list[tuple[int, ...]]
    """The shape of what each input last held. Beyond that it is zero."""
    uses: int = 0
    shapes: list[tuple[int, ...]] = field(default_factory=list)
    """Of the results."""
    launch: Callable[[], Array] | None = None

    def stage(self, arrays: list[Array]) -> None:
        for index, (place, array) in enumerate(zip(self.places, arrays, strict=True)):
            if not isinstance(array, Padded):
                place[...], self.filled[index] = array, array.shape
                continue
            if any(map(operator.gt, self.filled[index], shape := array.values.shape)):
                place[...] = 0
            place[tuple(map(slice, shape))], self.filled[index] = array.values, shape

    def results(self, flat: Array) -> list[Array]:
        ends = pairwise([0, *accumulate(map(math.prod, self.shapes))])
        return [flat[a:b].reshape(shape) for (a, b), shape in zip(ends, self.shapes, strict=True)]


def _four_bytes(array: Array) -> Any:
    return np.float32 if array.dtype.kind == "f" else np.int32


def _room(array: Array) -> int:
    return -(-array.size // ALIGNMENT) * ALIGNMENT


def _places(buffer: Array, arrays: list[Array]) -> list[Array]:
    """Views of a buffer of int32, one after another, for arrays like these."""
    starts = accumulate(map(_room, arrays), initial=0)
    return [
        buffer[start : start + like.size].view(_four_bytes(like)).reshape(like.shape)
        for start, like in zip(starts, arrays, strict=False)
    ]


def _agree(found: Iterable[Array], expected: Iterable[Array]) -> bool:
    return all(
        np.allclose(a, b, 0, TOLERANCE * np.abs(b[np.isfinite(b)]).max(initial=0), equal_nan=True)
        for a, b in zip(found, expected, strict=True)
    )


class ReplayingBackend(Backend):
    """A backend whose device can record. Subclasses give the few calls that touch the device."""

    pads = True
    batch_points = 65536
    library: Any
    """The module of the device's raw arrays."""
    records = True
    """If not, the work always runs call by call."""

    def __init__(self) -> None:
        self.recorder = Recorder(self)
        self._recordings: dict[tuple[object, ...], _Recording] = {}
        self._constants: dict[tuple[object, ...], Array] = {}

    @abstractmethod
    def product(self, a: Array, b: Array) -> Array:
        """`a @ b`, for matrices or stacks of them."""

    @abstractmethod
    def cholesky_solve(self, matrix: Array, sides: Array) -> Array:
        """`solve_positive`, on raw arrays."""

    @abstractmethod
    def upload(self, staged: Array, inputs: Array) -> None:
        """Copy from the host into an array on the device."""

    @abstractmethod
    def recorded(self, work: Callable[[], Array]) -> Callable[[], Array]:
        """Record `work`, which has run before. The result launches it, and returns its array."""

    def staging(self, size: int) -> Array:
        """Zeros of int32 on the host, from which an upload is quick."""
        return np.zeros(size, np.int32)

    def run_raw(self, graph: str, inputs: dict[str, Array]) -> Sequence[Array]:
        return self.run(graph, **inputs)

    def download(self, raw: Array) -> Array:
        return self.to_host(raw)

    def issue(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Every call of recorded work passes through here."""
        return function(*arguments, **options)

    def constant(self, values: Array) -> Array:
        """Uploaded in the work's first run, so that its recording finds it there."""
        key = values.dtype, values.shape, values.tobytes()
        if key not in self._constants:
            self._constants[key] = self.library.array(values)
        return self._constants[key]

    def _recording(self, key: tuple[object, ...], arrays: list[Array]) -> _Recording:
        if (recording := self._recordings.pop(key, None)) is None:
            staged = self.staging(sum(map(_room, arrays)))
            recording = _Recording(
                staged,
                self.library.zeros(len(staged), np.int32),
                _places(staged, arrays),
                [(0,) * len(array.shape) for array in arrays],
            )
        self._recordings[key] = recording
        if len(self._recordings) > MOST_RECORDINGS:
            del self._recordings[next(iter(self._recordings))]
        return recording

    def replayed(self, work: Work, *arguments: Any) -> list[Array]:
        arrays, key = outline((work, arguments))
        with self.held():
            return self._replayed(self._recording(key, arrays), arrays, work, arguments)

    def _replayed(
        self, recording: _Recording, arrays: list[Array], work: Work, arguments: tuple[Any, ...]
    ) -> list[Array]:
        recording.stage(arrays)
        self.upload(recording.staged, recording.inputs)
        if recording.launch:
            return recording.results(self.download(recording.launch()))

        def flattened() -> Array:
            # Afresh each time, or a recording would take what an earlier run had cached in them.
            xp, places = self.recorder.xp, iter(_places(recording.inputs, arrays))
            on_device = rebuilt(arguments, lambda _: Recorded(xp, next(places)), self.recorder)
            results = work(self.recorder, *on_device)
            if any(result.dtype != np.float32 for result in results):
                raise TypeError("recorded work returns only float32")
            recording.shapes = [result.shape for result in results]
            return xp.concat([xp.reshape(result, (-1,)) for result in results]).raw

        results = recording.results(self.download(flattened()))
        recording.uses += 1
        if self.records and recording.uses == 2:
            recording.launch = self._checked(work, flattened, recording, results)
        return results

    def _checked(
        self,
        work: Work,
        flattened: Callable[[], Array],
        recording: _Recording,
        expected: list[Array],
    ) -> Callable[[], Array] | None:
        """The launch of a recording that gives the `expected` results; or else None."""
        try:
            launch = self.recorded(flattened)
            if _agree(recording.results(self.download(launch())), expected):
                return launch
            reason = "its replay gave other numbers"
        except Exception as error:  # the GPU libraries' errors share no narrower class
            reason = f"it could not be recorded ({error})"
        logger.warning("%s will run call by call, because %s", work.__name__, reason)
        return None
