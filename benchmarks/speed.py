"""Three usual studies through each interface, beside the published procedure. Linux only."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Annotated

import typer

from benchmarks import floor
from benchmarks.baseline import time_baseline
from benchmarks.servers import server_process
from benchmarks.tables import Row, print_table
from myofield import Client, Reconstructor, Study, read_study
from myofield.bench.machine import describe_machine, peak_host_memory_mb
from myofield.bench.studies import as_points, study_of_size
from myofield.bench.timing import WARM_UP_CALLS, time_calls, time_command
from myofield.demo import DEMO_STUDY
from myofield.pipeline.engine import Engine

COMMANDS, CLIENTS, POINTS = 3, 4, 5000
LEFT, BOTH = "left ventricle", "both ventricles"


def _per_second(client: Client, study: Study, calls: int) -> float:
    with ThreadPoolExecutor(CLIENTS) as clients:
        start = perf_counter()
        list(clients.map(lambda _: client.reconstruct(study, right_ventricle=False), range(calls)))
        return calls / (perf_counter() - start)


def _warm(engines: dict[str, Engine], study: Study, calls: int) -> dict[str, tuple[Row, Row]]:
    """Each interface's seconds, and the first's stages: alone, and with any right ventricle."""
    rows = {}
    shows_right = next(iter(engines.values())).reconstruct(study).right_ventricle is not None
    for ventricles in (LEFT, BOTH)[: 1 + shows_right]:
        seconds: dict[str, list[float]] = {name: [] for name in engines}
        stages = []
        for _ in range(WARM_UP_CALLS + calls):  # by turns, so that a slow spell meets both alike
            for name, engine in engines.items():
                start = perf_counter()
                result = engine.reconstruct(study, right_ventricle=ventricles == BOTH)
                seconds[name].append(perf_counter() - start)
                stages.append(result.stage_seconds)
        warm = stages[WARM_UP_CALLS * len(engines) :: len(engines)]
        rows[ventricles] = (
            {f"{name}, s": median(times[WARM_UP_CALLS:]) for name, times in seconds.items()},
            {stage: 1000 * median(each[stage] for each in warm) for stage in warm[0]},
        )
    return rows


def _beside_the_baseline(study: Study, seconds: Row, device: str) -> dict[str, Row]:
    baseline = time_baseline(len(study.phases), device)
    if device == "cpu":
        needed, rate = floor.operations(study), floor.matrix_rate()
        seconds[f"floor: {needed / 1e9:.1f} GFLOP at {rate / 1e9:.0f} GFLOP/s"] = needed / rate
    seconds["baseline" + ", extrapolated" * baseline.extrapolated] = baseline.total_s
    return {
        name.removesuffix(", s"): {"s": s, "times the baseline's speed": baseline.total_s / s}
        for name, s in seconds.items()
    }


def main(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Contours or labels, else the demo's; then any further studies."),
    ] = None,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    calls: Annotated[int, typer.Option(help="Of the first study; the rest get a third.")] = 15,
) -> None:
    paths, backend = paths or [DEMO_STUDY], "cpu" if device == "cpu" else "gpu"
    studies = {"/".join(path.parts[-2:]): read_study(path) for path in paths}
    name, first = next(iter(studies.items()))
    with TemporaryDirectory() as scratch:
        for size, title in (("dicom", "250 cine images"), ("ct", "CT of 512 x 512 x 300")):
            made = study_of_size(size, Path(scratch))
            studies[title] = made if isinstance(made, Study) else read_study(made)

    with server_process(f"--backend={backend}") as (address, process), Client(address) as client:
        engines: dict[str, Engine] = {"Python": Reconstructor(backend=backend), "gRPC": client}
        rows = {
            f"{title}, {ventricles}": row
            for title, study in studies.items()
            for ventricles, row in _warm(
                engines, study, calls if study is first else calls // 3
            ).items()
        }
        print_table("Warm", {title: seconds for title, (seconds, _) in rows.items()})
        print_table("Stages, ms", {title: stages for title, (_, stages) in rows.items()})
        rate = _per_second(client, first, 2 * calls)
        print(f"{name}, {CLIENTS} clients: {rate:.1f} studies a second")
        print(f"The server peaked at {peak_host_memory_mb(process.pid):.0f} MB\n")

        seconds = dict(rows[f"{name}, {LEFT}"][0])
        for title, option in (
            ("cold", f"--backend={backend}"),
            ("with --server", f"--server={address}"),
        ):
            runs = (time_command(paths[0], option, "--no-right-ventricle") for _ in range(COMMANDS))
            seconds[f"command line, {title}"] = median(runs)
        print_table(f"{name}, {LEFT}", _beside_the_baseline(first, seconds, device))

        growth, count = {}, len(first.phases)
        for phases, points in ((count, POINTS), (10 * count, POINTS), (count, 10 * POINTS)):
            timed = time_calls(client, as_points(first, phases=phases, points=points), 3)
            growth[f"{phases} phases of {points:,} points"] = {"gRPC, s": timed["p50_ms"] / 1000}
        print_table("The same, resampled", growth)
    print(describe_machine())


if __name__ == "__main__":
    typer.run(main)
