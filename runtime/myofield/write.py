"""A reconstruction to a folder of files."""

import json
import os
from dataclasses import asdict
from pathlib import Path

import numpy as np

from myofield.arrays import Array
from myofield.folders import replacing_folder
from myofield.reconstruction import Reconstruction

REPORT = "report.json"
FORMAT_VERSION = 1


def write_ply(path: Path, vertices_mm: Array, faces: Array) -> None:
    """Binary PLY. The comment tells 3D Slicer which patient frame the mesh is in."""
    header = (
        "ply\nformat binary_little_endian 1.0\ncomment SPACE=LPS\n"
        f"element vertex {len(vertices_mm)}\nproperty float x\nproperty float y\nproperty float z\n"
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    rows = np.empty(len(faces), [("count", "u1"), ("corners", "<i4", 3)])
    rows["count"], rows["corners"] = 3, faces
    path.write_bytes(header.encode() + vertices_mm.astype("<f4").tobytes() + rows.tobytes())


def write_reconstruction(reconstruction: Reconstruction, folder: str | os.PathLike[str]) -> None:
    """Write `meshes/` and `report.json`, replacing earlier ones only once both are complete."""
    with replacing_folder(Path(folder), marker=REPORT, signature=b'"slice_shifts"') as draft:
        (draft / "meshes").mkdir()
        for phase, vertices_mm in enumerate(reconstruction.vertices_mm):
            write_ply(draft / f"meshes/phase_{phase:03d}.ply", vertices_mm, reconstruction.faces)
        report = {"format_version": FORMAT_VERSION, **asdict(reconstruction.report)}
        (draft / REPORT).write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
