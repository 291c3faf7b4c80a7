"""`myofield bench`: latency, throughput and memory, on the machine that runs it."""

import json
import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from myofield.bench.machine import describe_machine
from myofield.bench.timing import Plan, Target, measure
from myofield.errors import BackendError
from myofield.system.folders import Output, file_contains, replacing_folder

RESULTS = "bench.json"
FILES = (RESULTS, "bench.md", "bench.png")
OUTPUT = Output(
    "bench", FILES, lambda folder: FILES if file_contains(folder / RESULTS, b'"stage_ms"') else ()
)


def run_benchmark(targets: Sequence[Target], plan: Plan) -> dict[str, Any]:
    """Measure each target in a fresh process. Of several, those that cannot run are listed."""
    results, unavailable = [], {}
    for target in targets:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            try:
                results.append(process.submit(measure, target, plan).result())
            except BackendError as error:
                if len(targets) == 1:
                    raise
                unavailable[target.backend] = str(error)
    return {
        "machine": describe_machine(),
        "plan": asdict(plan),
        "results": results,
        "unavailable": unavailable,
    }


def write_benchmark(benchmark: dict[str, Any], folder: Path) -> str:
    """Write the JSON, the tables and the plot, and return the tables."""
    from myofield.bench.presentation import plot, tables

    text = tables(benchmark)
    with replacing_folder(folder, OUTPUT) as draft:
        (draft / RESULTS).write_text(json.dumps(benchmark, indent=2) + "\n", encoding="utf-8")
        (draft / "bench.md").write_text(text, encoding="utf-8")
        plot(benchmark, draft / "bench.png")
    return text
