"""Generated cycles in which every point's path is known, as short-axis and long-axis labels."""

from collections.abc import Sequence

import numpy as np
import trimesh
from scipy import ndimage
from scipy.spatial import KDTree

from myofield import Labels, Phase, Reconstruction, Study
from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY, WALL
from myofield.geometry.ed_space import ENDO, EPI
from myofield_training.slicing import heart_of, label_maps, long_axis_grid, planned_stack

AZIMUTHS = np.radians([20, 80, 140])
REFINEMENT = 8
"""Of the epicardium's grid, which puts its points under a millimetre apart."""


def study_of(walls_mm: Array, azimuths: Sequence[float] = tuple(AZIMUTHS)) -> Study:
    hearts = [heart_of(wall_mm) for wall_mm in walls_mm]
    long = (label_maps(hearts, *long_axis_grid(hearts, azimuth=own)) for own in azimuths)
    phases = map(Phase, zip(planned_stack(walls_mm), *long, strict=True))
    return Study(tuple(phases), Labels(WALL, CAVITY), ed_phase=0)


def true_strains(walls_mm: Array) -> tuple[Array, Array]:
    """(T,) each, in per cent: of the summed lengths of the endocardium's rings, and meridians."""
    surfaces = walls_mm[:, ENDO]
    around = np.linalg.norm(surfaces - np.roll(surfaces, 1, axis=2), axis=-1).sum(axis=(1, 2))
    along = np.linalg.norm(np.diff(surfaces, axis=1), axis=-1).sum(axis=(1, 2))
    return 100 * (around / around[0] - 1), 100 * (along / along[0] - 1)


def true_thickness_mm(wall_mm: Array) -> Array:
    """(ROWS, COLUMNS): from each point of the endocardium to the nearest of the epicardium."""
    closed = np.concatenate([wall_mm[EPI], wall_mm[EPI, :, :1]], axis=1)
    fine = ndimage.zoom(closed, (REFINEMENT, REFINEMENT, 1), order=1, mode="nearest")
    return KDTree(fine.reshape(-1, 3)).query(wall_mm[ENDO])[0]


def true_radial_strain(walls_mm: Array, phase: int) -> float:
    """In per cent, from phase 0: of the mean thickness over the endocardium's area at ED."""
    area = np.linalg.norm(np.cross(*np.gradient(walls_mm[0, ENDO], axis=(0, 1))), axis=-1)
    before, after = (np.sum(area * true_thickness_mm(own)) for own in walls_mm[[0, phase]])
    return float(100 * (after / before - 1))


def radial_strain_by_volume(result: Reconstruction) -> float:
    """At ES, in per cent: the strain that the wall's volume and its two areas imply.

    A shell between areas A and B holds its thickness times (A + B + sqrt(A B)) / 3.
    """

    def thickness(phase: int) -> float:
        areas = trimesh.triangles.area(result.vertices_mm[phase][result.faces])
        inner, outer = (areas[result.face_surfaces == own].sum() for own in (ENDO, EPI))
        return float(result.report.wall_ml[phase] / (inner + outer + np.sqrt(inner * outer)))

    return 100 * (thickness(result.report.es_phase or 0) / thickness(result.report.ed_phase) - 1)
