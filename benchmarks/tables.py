"""What the benchmarks share on the command line: options in, Markdown tables out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from myofield.bench.presentation import markdown_table

BundleOption = Annotated[Path | None, typer.Option(help="In place of the shipped bundle.")]
Row = dict[str, float]


def mean_row(rows: Sequence[Row]) -> Row:
    """Each measure's mean over the rows that have it."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: float(np.mean([row[name] for row in rows if name in row])) for name in names}


def print_table(title: str, rows: Mapping[str, Row]) -> None:
    names = list(dict.fromkeys(name for row in rows.values() for name in row))
    lines = [[label, *map(row.get, names)] for label, row in rows.items()]
    print(markdown_table([title, *names], lines), flush=True)
