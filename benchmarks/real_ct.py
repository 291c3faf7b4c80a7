"""A real chest scan, as it is and in other forms. It has no labels, so its intensities judge."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import trimesh
import typer
from scipy import ndimage
from scipy.spatial.transform import Rotation

from benchmarks import data
from benchmarks.tables import Row, print_table
from myofield import Image, Phase, Reconstruction, Reconstructor, Study, read_study
from myofield.arrays import Array
from myofield.bench.phantom import dicom_of_ct

DEPTH_MM, MUSCLE_HU, POINTS = 2.0, (0, 200), 20_000


def moved(scan: Image, *, degrees: tuple[float, ...] = (0, 0, 0), voxel_mm: float = 1.5) -> Image:
    """The patient turned about the scan's middle, and scanned again along the same axes."""
    own, size = scan.voxel_to_patient, np.array(scan.pixels.shape)
    scale = voxel_mm / np.linalg.norm(own[:3, :3], axis=0)
    shape = np.rint(size / scale).astype(int)
    turn = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    linear = np.linalg.solve(own[:3, :3], turn @ own[:3, :3]) * scale
    offset = (size - 1) / 2 - linear @ (shape - 1) / 2
    pixels = ndimage.affine_transform(
        scan.pixels, linear, offset, tuple(shape), order=1, cval=-1024
    )
    return Image(pixels, own * [*scale, 1])


def muscle_share(result: Reconstruction, scan: Image) -> float:
    """Of points 2 mm inside the mesh's surface."""
    mesh = trimesh.Trimesh(result.vertices_mm[0], result.faces, process=False)
    points_mm, faces = trimesh.sample.sample_surface(mesh, POINTS, seed=0)[:2]
    inside_mm: Array = points_mm - DEPTH_MM * mesh.face_normals[faces]
    to_voxel = np.linalg.inv(scan.voxel_to_patient)
    values = ndimage.map_coordinates(
        scan.pixels, to_voxel[:3, :3] @ inside_mm.T + to_voxel[:3, 3:], "f4", 1
    )
    return float(np.mean((values >= MUSCLE_HU[0]) & (values <= MUSCLE_HU[1])))


def as_dicom(scan: Image) -> Study:
    with tempfile.TemporaryDirectory() as folder:
        for index, dataset in enumerate(dicom_of_ct(scan)):
            dataset.save_as(Path(folder, f"{index}.dcm"), enforce_file_format=True)
        return read_study(folder)


def _forms(scan: Image) -> Iterator[tuple[str, Image | None]]:
    yield "as it is", scan
    for name, axis in zip("xyz", np.eye(3), strict=True):
        for sign in (1, -1):
            yield f"turned {20 * sign}° about {name}", moved(scan, degrees=tuple(20 * sign * axis))
    yield "at 0.5 mm", moved(scan, voxel_mm=0.5)
    yield "as DICOM", as_dicom(scan).phases[0].ct


def main() -> None:
    engine, rows = Reconstructor(), dict[str, Row]()
    original = read_study(data.folder("ct/chest_cta.nii.gz")).phases[0].ct
    assert original
    for name, scan in _forms(original):
        assert scan
        result = engine.reconstruct(Study((Phase(ct=scan),)))
        share = 100 * muscle_share(result, scan)
        rows[name] = {
            "0 to 200 HU, %": share,
            "cavity, ml": result.report.cavity_ml[0],
            "mass, g": result.report.mass_g,
        }
    print_table("The scan", rows)


if __name__ == "__main__":
    typer.run(main)
