"""Segment a cine while it is still being acquired.

Whenever its images pause, all that have come are read, segmented and traced as a rehearsal, and
what is made of each image is remembered. The real run then takes the whole exam as it would any
other, and finds most of that done. So a rehearsal can change the time, but never the result.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Self

from myofield.contours.extraction import trace
from myofield.data.cine_slices import CineSlice
from myofield.data.study import Study
from myofield.errors import InputError
from myofield.read.cine_slices import CineSlices
from myofield.right.tracing import trace_right
from myofield.segment.images import CINE_GRAPHS, graphs_for, phases_to_segment, segment
from myofield.system.cancellation import Cancellation, Cancelled
from myofield.system.memory import ScanMemory

if TYPE_CHECKING:
    from myofield.pipeline.reconstructor import Reconstructor

PAUSE_S = 0.1
"""With no image for this long, a slice has come whole. Its images follow one another faster."""
LONGEST_WAIT_S = 2.0
"""For a pause, after which images that trickle in are rehearsed anyway."""
MOST_SCANS = 4
"""That are rehearsed at once in one process, which bounds their memory. Others wait to the end."""

_ROOM = threading.Semaphore(MOST_SCANS)


def rehearse(engine: "Reconstructor", study: Study, *, right_ventricle: bool) -> None:
    """Fill the `ScanMemory` in use from a cine that is not yet whole. May raise `InputError`."""
    from myofield.segment.cine import prepare_for_next_slice  # scipy is slow to import

    backend, bundle, phases = engine.backend, engine.bundle, phases_to_segment(study)
    if not graphs_for(phases) == CINE_GRAPHS <= bundle.graphs.keys():
        return
    with backend.working():
        with suppress(InputError):  # too few slices for a ventricle are classified all the same
            found = segment(backend, bundle, study, phases, right_ventricle=right_ventricle)
            trace_right(backend, study, found, None, trace(backend, study, found).planes[0])
        prepare_for_next_slice(backend, phases)


class Ahead:
    """Rehearses one scan, from a thread of its own. Use it in a `with` block, or `close` it.

    Args:
        engine: Whose segmenter to use.
        so_far: Gives the study as it now stands, or raises if there is none yet.
        right_ventricle: Whether the real run may want that too.
    """

    def __init__(
        self, engine: "Reconstructor", so_far: Callable[[], Study], *, right_ventricle: bool = True
    ) -> None:
        self._engine, self._so_far, self._right_ventricle = engine, so_far, right_ventricle
        self._memory: ScanMemory | None = None
        self._thread: threading.Thread | None = None
        self._stop, self._change = Cancellation(), threading.Condition()
        self._first_at: float | None = None
        """When the oldest image came that no rehearsal has seen."""
        self._last_at = 0.0

    def arrived(self) -> None:
        """Note that the scan has more MR images. This returns at once."""
        with self._change:
            self._last_at = time.monotonic()
            self._first_at = self._first_at or self._last_at
            if not (self._thread or self._stop.requested) and _ROOM.acquire(blocking=False):
                self._thread = threading.Thread(target=self._rehearse_at_pauses, daemon=True)
                self._thread.start()
            if self._first_at == self._last_at:
                self._change.notify()

    def _paused(self) -> bool:
        """Wait until a rehearsal is due. False if there will be none."""
        with self._change:
            while not self._stop.requested:
                if self._first_at is None:
                    self._change.wait()
                    continue
                due = min(self._last_at + PAUSE_S, self._first_at + LONGEST_WAIT_S)
                if due <= time.monotonic():
                    self._first_at = None
                    return True
                self._change.wait(due - time.monotonic())
            return False

    def _rehearse_at_pauses(self) -> None:
        try:
            while self._paused():
                self._rehearse()
        finally:
            _ROOM.release()

    def _rehearse(self) -> None:
        self._memory = self._memory or ScanMemory()
        # Part of a scan is often no study. Any fault that lasts is the real run's to report.
        with suppress(Exception, Cancelled), self._stop.watched(), self._memory.in_use():
            rehearse(self._engine, self._so_far(), right_ventricle=self._right_ventricle)

    def stop(self) -> None:
        """End the rehearsals, and keep what they have done."""
        with self._change:
            self._stop.cancel()
            self._change.notify()
        if self._thread:
            self._thread.join()

    @contextmanager
    def recalled(self) -> Iterator[None]:
        """Stop, and let a reconstruction within the block use what was done."""
        self.stop()
        with self, self._memory.in_use() if self._memory else nullcontext():
            yield

    def close(self) -> None:
        """Stop, and forget the scan."""
        self.stop()
        self._memory = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@contextmanager
def acquired(
    engine: "Reconstructor", slices: Iterable[CineSlice], *, right_ventricle: bool
) -> Iterator[Study]:
    """Take slices as they come, and give their study to a reconstruction within the block."""
    cine = CineSlices()
    with Ahead(engine, lambda: Study(cine.phases()), right_ventricle=right_ventricle) as ahead:
        for cine_slice in slices:
            cine.add(cine_slice)
            ahead.arrived()
        with ahead.recalled():
            yield Study(cine.phases())
