"""A folder is written whole or not at all."""

from pathlib import Path

import pytest

from myofield import InputError, write_reconstruction
from myofield import write as write_module


def contents(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def test_a_new_result_replaces_the_old_and_nothing_else(clean, tmp_path):
    write_reconstruction(clean, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    expected = contents(tmp_path)
    (tmp_path / "meshes/phase_024.ply").write_text("of a longer study")
    write_reconstruction(clean, tmp_path)
    assert contents(tmp_path) == expected


@pytest.mark.parametrize("earlier", [False, True])
def test_a_full_disk_leaves_things_as_they_were(clean, tmp_path, monkeypatch, earlier):
    if earlier:
        write_reconstruction(clean, tmp_path / "a/out")
    before = contents(tmp_path)

    def fill(path, *mesh):
        path.write_text("half")
        raise OSError("no space left")

    monkeypatch.setattr(write_module, "write_ply", fill)
    with pytest.raises(OSError, match="no space"):
        write_reconstruction(clean, tmp_path / "a/out")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failing", range(4))
def test_an_interrupted_swap_is_undone(clean, tmp_path, monkeypatch, failing):
    write_reconstruction(clean, tmp_path)
    (tmp_path / "meshes/phase_000.ply").write_text("earlier")
    before, rename, calls = contents(tmp_path), Path.rename, iter(range(99))

    def interrupted(source, target):
        if next(calls) == failing:
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_reconstruction(clean, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("report", [None, '{"title": "my own"}'])
def test_a_users_own_files_are_not_replaced(clean, tmp_path, report):
    (tmp_path / "meshes").mkdir()
    (tmp_path / "meshes/mine.ply").write_text("mine")
    if report:
        (tmp_path / "report.json").write_text(report)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not myofield's output"):
        write_reconstruction(clean, tmp_path)
    assert contents(tmp_path) == before
