"""Generated cycles in which every point's path is known, as short-axis and long-axis labels."""

from collections.abc import Sequence

import numpy as np

from myofield import Labels, Phase, Study
from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY, WALL
from myofield.geometry.ed_space import ENDO
from myofield_training.slicing import heart_of, label_maps, long_axis_grid, planned_stack

AZIMUTHS = np.radians([20, 80, 140])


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
