"""A folder of studies to one table."""

import csv
from pathlib import Path

import pytest

from myofield import Client, InputError
from myofield.pipeline.cohort import Cohort, study_cell
from myofield_training.slicing import write_stacks


def rows_of(table):
    with table.open(encoding="utf-8-sig", newline="") as file:
        return {row["study"]: row for row in csv.DictReader(file)}


@pytest.fixture
def folder(stacks, tmp_path):
    for name in ("007", "=1+1", "Müller, A"):
        (tmp_path / "in" / name).mkdir(parents=True)
        write_stacks(stacks, tmp_path / "in" / name / "labels.nii.gz")
    (tmp_path / "in/broken.nii.gz").write_bytes(b"not an image")
    (tmp_path / "in/notes.md").write_text("not a study")
    return tmp_path / "in"


def test_one_bad_study_does_not_stop_the_run(command, folder, clean):
    assert "3 ok, 1 refused" in command("myofield", "cohort", folder, "-o", folder / "t.csv").stdout
    rows = rows_of(folder / "t.csv")
    assert list(rows) == ["./007", "./=1+1", "broken.nii.gz", "Müller, A"]
    assert float(rows["./007"]["ef_percent"]) == pytest.approx(clean.report.ef_percent, abs=0.01)
    assert (rows["broken.nii.gz"]["status"], rows["./007"]["longitudinal_percent"]) == (
        "refused",
        "",
    )
    assert "broken.nii.gz" in rows["broken.nii.gz"]["message"]


def test_a_run_resumes_and_retries_only_what_failed(reconstructor, folder, tmp_path):
    table = tmp_path / "t.csv"
    next(Cohort(folder, table).run(reconstructor, 1))
    first = rows_of(table)
    with Client(f"unix:{tmp_path}/nobody") as absent:
        assert [row["status"] for row in Cohort(folder, table).run(absent, 1)] == [
            "failed",
            "refused",
            "failed",
        ]
    assert len(list(Cohort(folder, table).run(reconstructor, 2))) == 2
    assert first.items() < rows_of(table).items()
    assert not Cohort(folder, table).waiting


def test_another_file_is_never_replaced(folder, tmp_path):
    (tmp_path / "t.csv").write_text("name;age\n")
    with pytest.raises(InputError, match="choose another name"):
        Cohort(folder, tmp_path / "t.csv")


@pytest.mark.parametrize(
    "name", ["=A1", "+1", "-1", "@x", "\tx", "1e5", "1-2", "MARCH1", "Sep-7", "TRUE"]
)
def test_a_name_stays_text(name):
    assert study_cell(Path(name)) == f"./{name}"
