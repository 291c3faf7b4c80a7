"""A reconstruction to a folder of files."""

import json
import os
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

import numpy as np

from myofield.data.reconstruction import Reconstruction
from myofield.data.study import Study
from myofield.errors import InputError
from myofield.geometry.slices import check_voxel_size, even_grid
from myofield.read import DICOM_RESULTS
from myofield.system.folders import replacing_folder
from myofield.wire.saving import MODEL_FILE, save_model
from myofield.write.formats import write_guide_points, write_nifti, write_ply, write_stl
from myofield.write.labelling import Labeller, signed_distances
from myofield.write.vtk import write_vtk_series

REPORT, PAGE = "report.json", "report.html"
FORMAT_VERSION = 1
EXTRAS = ("stl", "labels", "sdf", "vtk")
CONTOURS = "fitted-contours"
CT_RESULTS = "ct-results"
ENTRIES = ("meshes", PAGE, MODEL_FILE, CONTOURS, CT_RESULTS, DICOM_RESULTS, *EXTRAS)


def check_extras(extras: Collection[str], voxel_mm: float) -> None:
    if unknown := sorted(set(extras) - set(EXTRAS)):
        raise InputError(f"there is no output '{unknown[0]}': choose from {', '.join(EXTRAS)}")
    check_voxel_size(voxel_mm)


def earlier_output(folder: Path) -> list[str]:
    """The entries of `folder` that an earlier reconstruction wrote, as its report lists them."""
    try:
        listed = json.loads((folder / REPORT).read_bytes())["myofield_folders"]
        return [REPORT, *(name for name in ENTRIES if name in listed)]
    except (OSError, ValueError, KeyError, TypeError):
        return []


def _write_files(result: Reconstruction, draft: Path, extras: Collection[str], mm: float) -> None:
    def path(folder: str, name: str) -> Path:
        (draft / folder).mkdir(exist_ok=True)
        return draft / folder / name

    grid = even_grid(result.vertices_mm.reshape(-1, 3), mm) if extras else (np.eye(4), ())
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
    for own in result.ct:
        write_ply(path(CT_RESULTS, f"cloud_{own.phase:03d}.ply"), own.cloud_mm, result.faces[:0])
        write_nifti(
            path(CT_RESULTS, f"mask_{own.phase:03d}.nii.gz"),
            own.mask.labels,
            own.mask.voxel_to_patient,
        )
    if "vtk" in extras:
        write_vtk_series(result, path("vtk", ""))
    if result.source:
        from myofield.write.dicom import dicom_results

        for name, content in dicom_results(result, result.source):
            path(DICOM_RESULTS, name).write_bytes(content)


def write_reconstruction(
    reconstruction: Reconstruction,
    folder: str | os.PathLike[str],
    *,
    study: Study | None = None,
    extras: Collection[str] = (),
    voxel_mm: float = 1.0,
) -> None:
    """Write the meshes, the reports and what else there is, in place of all earlier output.

    With the `study`, the report shows the mesh on its images. `extras` are any of `EXTRAS`; the
    volumes have voxels of `voxel_mm`. The folder changes only once everything is written.
    """
    from myofield.write.page import write_page  # the template engine is slow to import

    check_extras(extras, voxel_mm)
    with replacing_folder(Path(folder), earlier_output(Path(folder))) as draft:
        _write_files(reconstruction, draft, extras, voxel_mm)
        save_model(reconstruction.model, draft / MODEL_FILE)
        write_page(reconstruction, study, draft / PAGE)
        report = {
            "format_version": FORMAT_VERSION,
            **asdict(reconstruction.report),
            "myofield_folders": sorted(entry.name for entry in draft.iterdir()),
        }
        (draft / REPORT).write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
