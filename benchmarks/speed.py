"""One study through each interface, beside the published procedure in the same run. Linux only."""

from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from benchmarks import floor
from benchmarks.baseline import time_baseline
from benchmarks.servers import server_process
from benchmarks.tables import Row, print_table
from myofield import Client, Reconstructor, Study, read_study
from myofield.bench.machine import describe_machine, peak_host_memory_mb
from myofield.bench.studies import as_points
from myofield.bench.timing import time_calls, time_command
from myofield.demo import DEMO_STUDY
from myofield.segment.images import phases_to_segment

COMMANDS = 5
POINTS = 5000


def _served(study: Study | Path, backend: str, calls: int) -> Row:
    with server_process(f"--backend={backend}") as (address, process), Client(address) as client:
        seconds = time_calls(client, study, calls)["p50_ms"] / 1000
        return {"median, s": seconds, "server's peak, MB": peak_host_memory_mb(process.pid)}


def _interfaces(path: Path, study: Study | Path, backend: str, calls: int) -> dict[str, Row]:
    def command(option: str) -> Row:
        return {"median, s": median(time_command(path, option) for _ in range(COMMANDS))}

    timed = time_calls(Reconstructor(backend=backend), study, calls)
    print_table("Stage", {name: {"ms": ms} for name, ms in timed["stage_ms"].items()})
    rows = {
        f"Python, warm ({timed['backend']})": {"median, s": timed["p50_ms"] / 1000},
        "gRPC, warm": _served(study, backend, calls),
        "command line, cold": command(f"--backend={backend}"),
    }
    with server_process(f"--backend={backend}") as (address, _):
        return rows | {"command line with --server": command(f"--server={address}")}


def main(
    path: Annotated[Path, typer.Argument(help="A study; else the demo's.")] = DEMO_STUDY,
    device: Annotated[str, typer.Option(help="cpu or cuda.")] = "cpu",
    calls: int = 20,
) -> None:
    study, backend = read_study(path), "cpu" if device == "cpu" else "auto"
    phases = len(study.phases)
    if phases_to_segment(study):  # the baseline starts from contours, and here reading counts too
        print_table("Interface", _interfaces(path, path, backend, calls))
        return
    rows = _interfaces(path, study, backend, calls)
    baseline = time_baseline(phases, device)
    if device == "cpu":
        needed, rate = floor.operations(study), floor.matrix_rate()
        name = f"floor: {needed / 1e9:.1f} GFLOP at {rate / 1e9:.0f} GFLOP/s"
        rows[name] = {"median, s": needed / rate}
    rows["baseline" + ", extrapolated" * baseline.extrapolated] = {"median, s": baseline.total_s}
    for row in rows.values():
        row["times the baseline's speed"] = baseline.total_s / row["median, s"]
    print_table("Interface", rows)
    print(baseline, "\n")

    sizes = [(phases, POINTS), (10 * phases, POINTS), (phases, 10 * POINTS)]
    growth = {
        f"{t} phases of {p:,} points": _served(as_points(study, phases=t, points=p), backend, 3)
        for t, p in sizes
    }
    print_table("gRPC, warm", growth)
    print(describe_machine())


if __name__ == "__main__":
    typer.run(main)
