"""The public data sets, in the folder that MYOFIELD_DATA names. See docs/benchmarks.md."""

import csv
import os
from pathlib import Path

import numpy as np
import trimesh
from scipy.io import loadmat

from myofield.arrays import Array
from myofield.geometry.slices import plane_axes
from myofield_training.remesh import find_opening
from myofield_training.slicing import Heart


def folder(name: str) -> Path:
    if "MYOFIELD_DATA" not in os.environ:
        raise SystemExit("error: set MYOFIELD_DATA to the folder of public data sets")
    return Path(os.environ["MYOFIELD_DATA"], name)


def acdc_diagnoses() -> dict[int, str]:
    with folder("acdc/patients.csv").open(newline="") as file:
        return {int(row["id"]): row["diagnosis"] for row in csv.DictReader(file)}


def acdc_files(patient: int) -> list[Path]:
    return [folder(f"acdc/{patient:03d}/{patient:03d}_{p}_seg.nii.gz") for p in ("ED", "ES")]


def _border(faces: Array) -> Array:
    """The directed edges (E, 2) that only one face has."""
    edges = trimesh.geometry.faces_to_edges(faces)
    return edges[trimesh.grouping.group_rows(np.sort(edges, axis=1), require_count=1)]


def _capped(vertices: Array, faces: Array) -> trimesh.Trimesh:
    border = _border(faces)
    fan = np.column_stack([border[:, ::-1], np.full(len(border), len(vertices))])
    centre = vertices[border[:, 0]].mean(axis=0)
    return trimesh.Trimesh(np.vstack([vertices, centre]), np.vstack([faces, fan]), process=False)


def _mesa_heart(vertices: Array, endo: Array) -> Heart:
    """The two surfaces share one layout, in which some points stand twice."""
    count = len(vertices) // 2
    _, first, same = np.unique(
        vertices[:count].round(4), axis=0, return_index=True, return_inverse=True
    )
    endo = first[same][endo]
    endo = endo[(endo != np.roll(endo, 1, axis=1)).all(axis=1)]
    a, b = _border(endo).T
    rim = [np.column_stack([b, a, a + count]), np.column_stack([b, a + count, b + count])]
    wall = trimesh.Trimesh(vertices, np.vstack([endo, endo[:, ::-1] + count, *rim]))
    wall.fix_normals()
    return Heart(wall, _capped(vertices, endo))


def mesa_hearts(subject: int) -> list[Heart]:
    """ED and ES of one of 1,991 subjects, with the base upwards along z."""
    endo = loadmat(folder("mesa/SurfaceFaces.mat"), simplify_cells=True)["Face"]["Endo"]
    hearts = []
    for name in ("PCA_ED", "PCA_ES"):
        model = loadmat(folder(f"mesa/{name}.mat"), simplify_cells=True)[name]
        points = (model["MEAN"] + model["COEFF"] @ model["SCORE"][subject]).reshape(-1, 3)
        hearts.append(_mesa_heart(points[:, ::-1] * (1, 1, -1), endo.astype(int) - 1))
    return hearts


def rodero_heart() -> Heart:
    """Turned so that the line from its apex to the middle of its opening is z."""
    import pyvista

    surface = pyvista.read(folder("ct/rodero_01_myocardium.vtp"))
    vertices, faces = np.asarray(surface.points, float), surface.regular_faces
    base = find_opening(trimesh.Trimesh(vertices, faces)).origin_mm
    up = base - vertices[np.linalg.norm(vertices - base, axis=1).argmax()]
    up /= np.linalg.norm(up)
    wall = trimesh.Trimesh(vertices @ np.vstack([plane_axes(up), up]).T, faces, process=False)
    part_of = np.asarray(surface["surface-id"])
    parts = [faces[part_of == part] for part in np.unique(part_of)]
    large = [part for part in parts if len(part) > len(faces) / 5]
    endo = min(large, key=lambda part: np.ptp(wall.vertices[part], axis=(0, 1)).prod())
    return Heart(wall, _capped(wall.vertices, endo))
