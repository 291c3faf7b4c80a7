"""A cohort's CSV file, in which a user may also keep rows and columns of their own."""

import csv
import logging
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from myofield.errors import InputError
from myofield.system.folders import replacing_file
from myofield.system.scratch import unused_path

Row = dict[str, str | float | None]
Cells = list[str | float | None]

KEY = "study"
SIGNATURE = {KEY, "status", "message", "bundle"}
"""Columns that every release writes, which tell our table from another of the same name."""

logger = logging.getLogger(__name__)


class CohortTable:
    """Reads the file afresh for each change, and alters only `columns` of the study's own row.

    Raises `InputError` whenever the file exists and is not a cohort's table.
    """

    def __init__(self, file: Path, columns: Sequence[str]) -> None:
        self.file, self.columns = file, columns

    def _read(self) -> tuple[list[str], list[Cells]]:
        """The header and the lines, padded to one width."""
        try:
            with self.file.open(encoding="utf-8-sig", newline="") as stream:
                header, *lines = [*filter(any, csv.reader(stream))] or [list(self.columns)]
        except FileNotFoundError:
            header, lines = list(self.columns), []
        except (ValueError, csv.Error):
            header, lines = [], []
        if not set(header) >= SIGNATURE:
            raise InputError(
                f"{self.file} is not a cohort's table as myofield writes it, in UTF-8 with commas: "
                "choose another name"
            )
        width = max(map(len, (header, *lines)))
        header += [""] * (width - len(header))
        return header, [[*line, *[""] * (width - len(line))] for line in lines]

    def rows(self) -> dict[str, Row]:
        """Each study's first row, with those of `columns` that the file has."""
        header, lines = self._read()
        places = {name: header.index(name) for name in self.columns if name in header}
        rows = [{name: line[place] for name, place in places.items()} for line in lines]
        return {str(row[KEY]): row for row in reversed(rows)}

    def put(self, row: Mapping[str, str | float | None], *, before: Collection[str]) -> None:
        """Store a study's row. A new one goes above the first of the studies `before`.

        Missing columns are added on the right, after a copy is made of the file as it was.
        """
        header, lines = self._read()
        if missing := [name for name in self.columns if name not in header]:
            self._keep_a_copy()
            header, lines = header + missing, [[*line, *[None] * len(missing)] for line in lines]
        studies = [line[header.index(KEY)] for line in lines]
        if row[KEY] in studies:
            line = lines[studies.index(row[KEY])]
        else:
            place = next((i for i, study in enumerate(studies) if study in before), len(lines))
            line = [None] * len(header)
            lines.insert(place, line)
        for name in self.columns:
            line[header.index(name)] = row.get(name)
        # Excel takes a file as UTF-8 only if it starts with the byte order mark.
        with (
            replacing_file(self.file) as draft,
            draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as stream,
        ):
            csv.writer(stream).writerows([header, *lines])

    def _keep_a_copy(self) -> None:
        """Every row is about to be measured again, perhaps over cells that a user has edited."""
        copy = unused_path(self.file.with_stem(f"{self.file.stem}-earlier"))
        shutil.copy2(self.file, copy)
        logger.warning("note: the table gains columns, and a copy of it as it was is %s", copy)
