"""A folder of studies to one table."""

import csv
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import fields
from pathlib import Path

from myofield.data.reconstruction import Function, Report
from myofield.errors import InputError, MyofieldError
from myofield.pipeline.engine import Engine
from myofield.read import could_be_a_study, natural_order, read_study
from myofield.system.folders import replacing_file

Row = dict[str, str | float | None]

NUMBERS = ("edv_ml", "esv_ml", "ef_percent", "mass_g", "contour_distance_mm")
STRAINS = ("circumferential_percent", "longitudinal_percent", "radial_percent")
COLUMNS = [
    *("study", "status", *NUMBERS, "thickness_mm", *STRAINS),
    *(field.name for field in fields(Function)),
    *("message", "bundle"),
]
DONE = ("ok", "refused")
"""A study that `failed`, through no fault of its own, is tried again by the next run."""
_PLAIN_NAME = re.compile(
    r"(?!(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\W\d]*\d$)[^\W\d_]",
    re.I,
)


def study_cell(path: Path) -> str:
    """Its name; as `./NAME` if a spreadsheet would read that as a formula, a number or a date."""
    name = path.name.encode(errors="backslashreplace").decode()
    return name if _PLAIN_NAME.match(name) else f"./{name}"


def _measured(report: Report) -> Row:
    wall = report.whole_wall
    numbers = {name: getattr(report, name) for name in NUMBERS} | vars(report.function)
    numbers["thickness_mm"] = wall.thickness_mm[report.ed_phase]
    numbers |= {name: own[report.es_phase] for name in STRAINS if (own := getattr(wall, name))}
    rounded: Row = {name: own and round(own, 3) for name, own in numbers.items()}
    return rounded | {"status": "ok", "message": " ".join(report.warnings), "bundle": report.bundle}


def _row(engine: Engine, path: Path) -> Row:
    try:
        row = _measured(engine.reconstruct(read_study(path)).report)
    except Exception as error:  # one study must not end the run
        status = "refused" if isinstance(error, InputError) else "failed"
        cause = error if isinstance(error, MyofieldError | OSError) else type(error).__name__
        row = {"status": status, "message": f"error: {' '.join(str(cause).split())}"}
    return row | {"study": study_cell(path)}


class Cohort:
    """Each folder or file of a known kind in `folder` is a study. An existing table is resumed."""

    def __init__(self, folder: Path, table: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        self.table, self.rows = table, _earlier_rows(table)
        studies = sorted(filter(could_be_a_study, folder.iterdir()), key=natural_order)
        studies = [path for path in studies if path.resolve() != table.parent.resolve()]
        if not studies:
            raise InputError(f"{folder} holds no study")
        for path in studies:  # which keeps the rows in order
            self.rows.setdefault(study_cell(path), {})
        self.count = len(studies)
        self.waiting = [p for p in studies if self.rows[study_cell(p)].get("status") not in DONE]

    def run(self, engine: Engine, at_once: int) -> Iterator[Row]:
        """The table is whole after every study."""
        threads = ThreadPoolExecutor(at_once)
        try:
            for future in as_completed([threads.submit(_row, engine, p) for p in self.waiting]):
                row = future.result()
                self.rows[str(row["study"])] = row
                self._save()
                yield row
        finally:
            threads.shutdown(cancel_futures=True)

    def _save(self) -> None:
        # Excel takes a file as UTF-8 only if it starts with the mark.
        with (
            replacing_file(self.table) as draft,
            draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
        ):
            writer = csv.DictWriter(file, COLUMNS)
            writer.writeheader()
            writer.writerows(filter(None, self.rows.values()))


def _earlier_rows(table: Path) -> dict[str, Row]:
    if not table.exists():
        return {}
    try:
        with table.open(encoding="utf-8-sig", newline="") as file:
            header, *rows = [*filter(any, csv.reader(file))] or [COLUMNS]
            if header == COLUMNS:
                return {row[0]: dict(zip(COLUMNS, row, strict=True)) for row in rows}
    except (ValueError, csv.Error):
        pass
    raise InputError(
        f"{table} is not a cohort's table as myofield writes it, in UTF-8 with commas: "
        "choose another name"
    )
