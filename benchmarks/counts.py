"""What decides a GPU's latency and needs no GPU: the host's time, its calls and its waits."""

import time
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from unittest.mock import patch

import typer

from benchmarks.simulated_gpu import SimulatedGpu
from benchmarks.tables import Row, print_table
from myofield import Reconstructor, Study, read_study
from myofield.bench.studies import study_of_size
from myofield.demo import DEMO_STUDY
from myofield.pipeline.progress import Observer
from myofield.service.process import limit_heap_growth
from myofield.system import threads

UNTIL_RECORDED = 2
"""Calls: work is recorded at its second use."""


class _HostClock(Observer):
    """Each stage's time in the calling thread, less what the device took of it."""

    def __init__(self, gpu: SimulatedGpu) -> None:
        self._gpu, self._stage = gpu, "before"
        self._since, self.ms = self._now(), dict[str, float]()

    def _now(self) -> float:
        return 1000 * (time.thread_time() - self._gpu.device_s)

    def started(self, stage: str) -> None:
        now = self._now()
        self.ms[self._stage] = self.ms.get(self._stage, 0) + now - self._since
        self._stage, self._since = stage, now


def count(study: Study, *, right_ventricle: bool, calls: int) -> Row:
    """Of the quickest of some warm calls. Work that the host's cores would share counts in full."""
    engine = Reconstructor(backend="cpu")
    engine.backend, clocks = (gpu := SimulatedGpu(engine.bundle)), []
    with patch.object(threads, "_IN_A_WORKER", ContextVar("in_a_worker", default=True)):
        for _ in range(UNTIL_RECORDED + calls):
            gpu.counts.clear()
            clocks.append(clock := _HostClock(gpu))
            engine.reconstruct(study, right_ventricle=right_ventricle, observer=clock)
            clock.started("after")
    ms = min((clock.ms for clock in clocks[UNTIL_RECORDED:]), key=lambda ms: sum(ms.values()))
    stages = {f"{stage}, ms": value for stage, value in ms.items() if value > 0.2}
    return {**gpu.counts, "host, ms": sum(ms.values()), **stages}


def main(
    paths: Annotated[list[Path] | None, typer.Argument(help="Studies; else the demo's.")] = None,
    sizes: Annotated[
        list[str] | None, typer.Option("--size", help="As for `myofield bench`.")
    ] = None,
    calls: int = 5,
) -> None:
    limit_heap_growth()  # as the server does
    studies = {"/".join(p.parts[-2:]): read_study(p) for p in paths or [DEMO_STUDY] * (not sizes)}
    with TemporaryDirectory() as scratch:
        for size in sizes or ():
            made = study_of_size(size, Path(scratch))
            studies[size] = made if isinstance(made, Study) else read_study(made)
    rows = {
        f"{title}, {name}": count(study, right_ventricle=both, calls=calls)
        for title, study in studies.items()
        for name, both in (("left ventricle", False), ("both ventricles", True))
    }
    print_table("Simulated GPU", rows)


if __name__ == "__main__":
    typer.run(main)
