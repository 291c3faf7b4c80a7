"""The installed `myofield` command."""

import json
import subprocess
import sys

import numpy as np
import pytest
import trimesh

from myofield_training.slicing import write_stacks


@pytest.fixture
def study(stacks, tmp_path):
    write_stacks(stacks, tmp_path / "study.nii.gz")
    return tmp_path / "study.nii.gz"


def test_the_files_hold_the_reconstruction(command, study, clean, tmp_path):
    command("myofield", "reconstruct", study, "-o", tmp_path / "out", "--backend", "cpu")
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert report["ef_percent"] == pytest.approx(clean.report.ef_percent, abs=0.01)
    assert (report["ed_phase"], report["es_phase"], report["backend"]) == (0, 1, "cpu")
    assert set(report["slice_shifts"][0]) == {"origin_mm", "normal", "shift_mm"}
    meshes = [trimesh.load(f, process=False) for f in sorted((tmp_path / "out/meshes").iterdir())]
    assert [mesh.volume / 1000 for mesh in meshes] == pytest.approx(report["wall_ml"], rel=1e-4)
    assert np.array_equal(meshes[0].faces, meshes[1].faces)


def test_serving_until_terminated(command, study, tmp_path):
    serve = [sys.executable, "-m", "myofield", "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[2]
            command(
                "myofield",
                "reconstruct",
                study,
                "-o",
                tmp_path / "out",
                "--server",
                address,
                "--phases",
                5,
            )
        finally:
            server.terminate()
    assert server.returncode == 0
    assert len(list((tmp_path / "out/meshes").iterdir())) == 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["missing.obj"], "does not exist"),
        (["--labels", "wall=9"], "no voxel has"),
        (["--labels", "2,3"], "--labels takes"),
        (["--base-plane", "1,2"], "--base-plane takes"),
        (["--backend", "abacus"], "no backend"),
        (["--bundle", "nowhere"], "not a readable bundle"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(command, study, tmp_path, options, cause):
    done = command(
        "myofield", "reconstruct", study, *options, "-o", tmp_path / "out", succeeds=False
    )
    assert done.stderr.count("\n") == 1
    assert cause in done.stderr
    assert list(tmp_path.iterdir()) == [study]


@pytest.mark.parametrize("remote", [False, True])
def test_bench(command, address, tmp_path, remote):
    where = ["--server", address] if remote else []
    done = command("myofield", "bench", "--sizes", "small", "--calls", 3, "-o", tmp_path, *where)
    results = json.loads((tmp_path / "bench.json").read_text())
    row = results["results"][-1]["sizes"]["small"]
    assert row["p50_ms"] == np.median(row["calls_ms"])
    assert (row["peak_host_mb"] is None) == remote
    assert {"fit", "surface"} < set(row["stage_ms"])
    assert len(results["results"]) + len(results["unavailable"]) == (1 if remote else 5)
    assert (tmp_path / "bench.md").read_text() in done.stdout
    assert (tmp_path / "bench.png").read_bytes().startswith(b"\x89PNG")
