"""Plan slices through a generated heart, as a radiographer would."""

import numpy as np
from scipy.spatial.transform import Rotation

from myofield.arrays import Array
from myofield.bundle.crop_space import LONG_AXIS_MIDDLE
from myofield.geometry.ed_space import EPI
from myofield_training.generator.chest import Chest

PLANNING_RMS = np.radians(6)
"""By which a plane misses the direction that was meant."""


def _in_patient(chest: Chest, rng: np.random.Generator, axes: Array, middle_mm: Array) -> Array:
    axes = axes @ Rotation.from_rotvec(rng.normal(0, PLANNING_RMS, 3)).as_matrix()
    return np.vstack([axes, middle_mm]) @ chest.heart_to_patient[:3] + np.outer(
        [0, 0, 0, 1], chest.heart_to_patient[3]
    )


def short_axis_plane(rng: np.random.Generator, chest: Chest, wall_mm: Array) -> Array:
    """(4, 3): the directions down the image, across it and through it, and then its middle.

    Many lie near the base or the apex, where a ventricle is hardest to outline.
    """
    centres = wall_mm[EPI].mean(axis=1)
    apex, base = centres[[0, -1], 2]
    heights = [rng.uniform(apex, base), rng.normal(base, 9), rng.normal(apex + 6, 8)]
    height = rng.choice(heights, p=[0.45, 0.35, 0.2])
    middle_mm = np.append(centres[len(centres) // 3 :, :2].mean(axis=0), height)
    turn = Rotation.from_rotvec([0, 0, rng.uniform(0, 2 * np.pi)]).as_matrix()
    return _in_patient(chest, rng, turn, middle_mm)


def long_axis_plane(rng: np.random.Generator, chest: Chest, wall_mm: Array) -> Array:
    """As `short_axis_plane`, for a two-, three- or four-chamber view with the apex at the top."""
    outflow = np.arctan2(*(chest.outflow_mm - wall_mm[EPI, -1].mean(axis=0))[1::-1])
    azimuth = rng.choice([outflow, outflow + np.pi / 3, outflow - np.pi / 3]) + rng.normal(0, 0.2)
    apex, base = wall_mm[EPI, [0, -1]].mean(axis=1)
    down = (base - apex) / np.linalg.norm(base - apex)
    through = np.cross(down, [np.cos(azimuth), np.sin(azimuth), 0])
    through /= np.linalg.norm(through)
    middle_mm = apex + LONG_AXIS_MIDDLE * (base - apex)
    middle_mm += rng.normal(0, rng.choice([3, 9], p=[0.7, 0.3])) * through
    return _in_patient(chest, rng, np.array([down, np.cross(through, down), through]), middle_mm)
