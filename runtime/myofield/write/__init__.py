"""A reconstruction to a folder of files."""

import json
import os
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

import numpy as np

from myofield.errors import InputError
from myofield.folders import replacing_folder
from myofield.read import DICOM_RESULTS
from myofield.reconstruction import Reconstruction
from myofield.write.formats import write_guide_points, write_nifti, write_ply, write_stl
from myofield.write.labelling import Labeller, even_grid, signed_distances

REPORT = "report.json"
FORMAT_VERSION = 1
EXTRAS = ("stl", "labels", "sdf")
CONTOURS = "fitted-contours"
FOLDERS = ("meshes", CONTOURS, DICOM_RESULTS, *EXTRAS)
VOXEL_RANGE_MM = (0.4, 5)


def check_extras(extras: Collection[str], voxel_mm: float) -> None:
    if unknown := sorted(set(extras) - set(EXTRAS)):
        raise InputError(f"there is no output '{unknown[0]}': choose from {', '.join(EXTRAS)}")
    if not VOXEL_RANGE_MM[0] <= voxel_mm <= VOXEL_RANGE_MM[1]:
        raise InputError("a voxel must measure {} to {} mm".format(*VOXEL_RANGE_MM))


def earlier_output(folder: Path) -> list[str]:
    """The entries of `folder` that an earlier reconstruction wrote, as its report lists them."""
    try:
        listed = json.loads((folder / REPORT).read_bytes())["myofield_folders"]
        return [REPORT, *(name for name in FOLDERS if name in listed)]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def _write_files(result: Reconstruction, draft: Path, extras: Collection[str], mm: float) -> None:
    def path(folder: str, name: str) -> Path:
        (draft / folder).mkdir(exist_ok=True)
        return draft / folder / name

    grid = even_grid(result, mm) if extras else (np.eye(4), ())
    labeller = Labeller(result) if "labels" in extras else None
    for phase, vertices_mm in enumerate(result.vertices_mm):
        stem = f"phase_{phase:03d}"
        write_ply(path("meshes", f"{stem}.ply"), vertices_mm, result.faces)
        if "stl" in extras:
            write_stl(path("stl", f"{stem}.stl"), vertices_mm, result.faces)
        if labeller:
            write_nifti(path("labels", f"{stem}.nii.gz"), labeller.labels(phase, *grid), grid[0])
        if "sdf" in extras:
            distances = signed_distances(vertices_mm, result.faces, *grid)
            write_nifti(path("sdf", f"{stem}.nii.gz"), distances, grid[0])
    for phase, points in enumerate(result.contours):
        write_guide_points(path(CONTOURS, f"GPFile_{phase:03d}.txt"), points, phase)
    if result.source:
        from myofield.write.dicom import dicom_results

        for name, content in dicom_results(result, result.source):
            path(DICOM_RESULTS, name).write_bytes(content)


def write_reconstruction(
    reconstruction: Reconstruction,
    folder: str | os.PathLike[str],
    *,
    extras: Collection[str] = (),
    voxel_mm: float = 1.0,
) -> None:
    """Write `meshes/`, `report.json` and what else there is, in place of all earlier output.

    `extras` are any of `EXTRAS`; the two volumes have voxels of `voxel_mm`. The folder changes
    only once everything is written.
    """
    check_extras(extras, voxel_mm)
    with replacing_folder(Path(folder), earlier_output(Path(folder))) as draft:
        _write_files(reconstruction, draft, extras, voxel_mm)
        report = {
            "format_version": FORMAT_VERSION,
            **asdict(reconstruction.report),
            "myofield_folders": sorted(entry.name for entry in draft.iterdir()),
        }
        (draft / REPORT).write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
