"""What a scanner and a careful reader would make of walls whose long axis is z."""

from pathlib import Path

import nibabel
import numpy as np
import trimesh

from myofield.arrays import Array
from myofield.ed_space import ENDO, EPI
from myofield.read.nifti import RAS_TO_LPS
from myofield.study import LabelMap
from myofield_training.walls import closed_mesh

WALL_LABEL, CAVITY_LABEL = 2, 3
MARGIN_MM = 12


def cut(vertices_mm: Array, faces: Array, origin_mm: Array, normal: Array) -> Array:
    """The segments (N, 2, 3) in which a mesh meets a plane."""
    mesh = trimesh.Trimesh(vertices_mm, faces, process=False)
    return trimesh.intersections.mesh_plane(mesh, normal, origin_mm)


def rasterise(segments: Array, xs: Array, ys: Array) -> Array:
    """Which points of the grid xs by ys lie within closed outlines of segments (N, 2, 2 or more)."""
    start, end = segments[:, 0], segments[:, 1]
    segment, row = np.nonzero((start[:, 1, None] > ys) != (end[:, 1, None] > ys))
    start, end = start[segment], end[segment]
    x = start[:, 0] + (ys[row] - start[:, 1]) / (end[:, 1] - start[:, 1]) * (
        end[:, 0] - start[:, 0]
    )
    crossings = np.zeros((len(xs) + 1, len(ys)), int)
    np.add.at(crossings, (np.searchsorted(xs, x), row), 1)
    return crossings.cumsum(axis=0)[:-1] % 2 == 1


def short_axis_labels(
    walls_mm: Array,
    *,
    spacing_mm: float = 10,
    pixel_mm: float = 1.4,
    shifts_mm: Array | None = None,
) -> list[LabelMap]:
    """A stack for each phase, from apex to base. Slice k is displaced by `shifts_mm[k]` (2,)."""
    low, high = (f(walls_mm.reshape(-1, 3), axis=0) for f in (np.min, np.max))
    xs, ys = (np.arange(low[i] - MARGIN_MM, high[i] + MARGIN_MM, pixel_mm) for i in range(2))
    # As a radiographer plans it: the first slice's edge lies on the base at ED.
    top = walls_mm[0, EPI, -1, :, 2].mean() - spacing_mm / 2
    zs = top + spacing_mm * np.arange(
        np.floor((low[2] - top) / spacing_mm), np.ceil((high[2] - top) / spacing_mm) + 1
    )
    affine = np.diag([pixel_mm, pixel_mm, spacing_mm, 1.0])
    affine[:3, 3] = xs[0], ys[0], zs[0]
    maps = []
    for wall in walls_mm:
        lid = np.broadcast_to(wall[ENDO, -1].mean(axis=0), wall[ENDO].shape)
        solids = {
            WALL_LABEL: closed_mesh(wall),
            CAVITY_LABEL: closed_mesh(np.stack([lid, wall[ENDO]])),
        }
        labels = np.zeros((len(xs), len(ys), len(zs)), np.uint8)
        for k, z in enumerate(zs):
            dx, dy = (0, 0) if shifts_mm is None else shifts_mm[k]
            for label, mesh in solids.items():
                segments = cut(*mesh, np.array([0, 0, z]), np.array([0, 0, 1]))
                labels[rasterise(segments, xs - dx, ys - dy), k] = label
        maps.append(LabelMap(labels, affine))
    return maps


def write_nifti(maps: list[LabelMap], file: Path) -> None:
    """One 4D file, or 3D for a single map."""
    labels = np.stack([m.labels for m in maps], axis=-1) if len(maps) > 1 else maps[0].labels
    image = nibabel.Nifti1Image(labels, RAS_TO_LPS @ maps[0].voxel_to_patient)
    image.header.set_xyzt_units("mm")
    nibabel.save(image, file)
