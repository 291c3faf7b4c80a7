"""A folder is written whole or not at all."""

from pathlib import Path

import nibabel
import numpy as np
import pytest
import trimesh

from benchmarks import metrics
from myofield import InputError, read_study, write_reconstruction
from myofield.write import results as write_module


def contents(folder):
    return {p.relative_to(folder): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


def test_no_folder_of_an_earlier_result_stays(clean, tmp_path):
    write_reconstruction(clean, tmp_path, extras=["stl"])
    (tmp_path / "labels").mkdir()
    write_reconstruction(clean, tmp_path)
    assert {entry.name for entry in tmp_path.iterdir()} == {
        "meshes",
        "report.json",
        "report.html",
        "model.pb",
        "labels",
    }
    with pytest.raises(InputError, match="not myofield's output"):
        write_reconstruction(clean, tmp_path, extras=["labels"])


def test_volumes_and_stl_hold_the_same_wall(clean, tmp_path):
    write_reconstruction(clean, tmp_path, extras=["stl", "labels", "sdf"], voxel_mm=0.8)
    mesh, report = trimesh.load(tmp_path / "stl/phase_001.stl"), clean.report
    assert mesh.volume / 1000 == pytest.approx(report.wall_ml[1], rel=1e-4)
    view = read_study(tmp_path / "labels").phases[1].label_maps[0]
    _, _, *counted = np.bincount(view.labels.ravel()) * 0.8**3 / 1000
    assert counted == pytest.approx([report.wall_ml[1], report.cavity_ml[1]], rel=0.01)

    distances = nibabel.load(tmp_path / "sdf/phase_001.nii.gz").get_fdata()
    assert np.array_equal(distances < 0, view.labels == 2)
    index = np.argwhere(distances < 15)[::97]
    exact = metrics.distances(trimesh.transform_points(index, view.voxel_to_patient), mesh)
    errors = np.abs(np.abs(distances[*index.T]) - exact)
    assert errors.mean() < 0.1
    assert errors.max() < 0.8


def test_an_input_inside_earlier_output_is_not_replaced(command, clean, tmp_path):
    write_reconstruction(clean, tmp_path, extras=["labels"])
    done = command("myofield", "reconstruct", tmp_path / "labels", "-o", tmp_path, succeeds=False)
    assert "would be replaced" in done.stderr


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
