"""Time a job's stages, and tell a caller how it is going."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from myofield.arrays import Array
from myofield.system.cancellation import checkpoint


class Observer:
    """Override what is of use. Both are called while the job runs, so they must be quick."""

    def started(self, stage: str) -> None:
        """A stage may come again, if a fit is repeated."""

    def meshed(self, vertices_mm: Array, faces: Array, face_surfaces: Array) -> None:
        """The final meshes, as in `Reconstruction`, before they are measured."""


class Stages:
    def __init__(self, observer: Observer | None = None) -> None:
        self.observer = observer or Observer()
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        self.observer.started(stage)
        checkpoint()
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[stage] = self.seconds.get(stage, 0) + time.perf_counter() - start
