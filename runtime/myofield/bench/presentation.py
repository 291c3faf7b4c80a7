"""A benchmark's results as Markdown and as a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from myofield.bench.studies import SIZES

COLUMNS = {
    "p50_ms": "p50, ms",
    "p95_ms": "p95, ms",
    "p99_ms": "p99, ms",
    "studies_per_second": "studies/s",
    "peak_host_mb": "host, MB",
    "peak_device_mb": "device, MB",
}


def _cell(value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str | float | None]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "".join(f"| {' | '.join(map(_cell, line))} |\n" for line in lines)


def tables(benchmark: dict[str, Any]) -> str:
    results, plan = benchmark["results"], benchmark["plan"]
    rows = [(r["name"], size, row) for r in results for size, row in r["sizes"].items()]
    stages = list(dict.fromkeys(stage for *_, row in rows for stage in row["stage_ms"]))
    notes = benchmark["machine"] | {size: SIZES[size] for size in plan["sizes"]}
    notes["method"] = f"{plan['calls']} warm calls; throughput with {plan['clients']} clients"
    notes |= {f"not measured, {name}": why for name, why in benchmark["unavailable"].items()}
    parts = [
        markdown_table(
            ["backend", "study", *COLUMNS.values()],
            [[name, size, *(row[key] for key in COLUMNS)] for name, size, row in rows],
        ),
        markdown_table(
            ["backend", "study", *(f"{stage}, ms" for stage in stages)],
            [[name, size, *map(row["stage_ms"].get, stages)] for name, size, row in rows],
        ),
        markdown_table(
            ["backend", "opening it, s", "whole command on the demo study, s"],
            [[r["name"], r["open_seconds"], r["cold_command_seconds"]] for r in results],
        ),
        "".join(f"- {name}: {text}\n" for name, text in notes.items()),
    ]
    return "\n".join(parts)


def plot(benchmark: dict[str, Any], file: Path) -> None:
    """Each stage's median as a bar, and each whole call as a dot."""
    results, sizes = benchmark["results"], benchmark["plan"]["sizes"]
    figure = Figure(figsize=(9, 1 + len(sizes) * (0.9 + 0.35 * len(results))), layout="constrained")
    names = [result["name"] for result in results]
    stages = sorted({stage for row in results[0]["sizes"].values() for stage in row["stage_ms"]})
    for axes, size in zip(figure.subplots(len(sizes), squeeze=False)[:, 0], sizes, strict=True):
        rows = [result["sizes"][size] for result in results]
        starts = [0.0] * len(rows)
        for stage in stages:
            widths = [row["stage_ms"].get(stage, 0) for row in rows]
            axes.barh(names, widths, left=starts, label=stage)
            starts = [start + width for start, width in zip(starts, widths, strict=True)]
        for name, row in zip(names, rows, strict=True):
            axes.plot(row["calls_ms"], [name] * len(row["calls_ms"]), "k.", alpha=0.4)
        axes.set_title(f"{size}: {SIZES[size]}", loc="left")
    axes.set_xlabel("ms")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(file, dpi=100)
