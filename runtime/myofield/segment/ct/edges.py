"""Hold PC-U Net's cloud against its mask."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from myofield.arrays import Array
from myofield.crop_space import CAVITY, WALL
from myofield.study import LabelMap, PointKind, PointSet

RIM_REACH_MM = 12
"""From the cavity's mouth. A point this near may lie on the rim, which is neither surface."""
FARTHEST_USED_MM = 2.0


class Match(NamedTuple):
    distances_mm: Array
    """(N,), from each point of the cloud to the edge of the mask's wall."""
    points: PointSet
    """Those that clearly belong to the endocardium or the epicardium."""


def _faces(mask: LabelMap) -> tuple[Array, Array]:
    """The middles (F, 3) of the faces between unlike voxels, and the sums (F,) of their labels."""
    places, sums = [], []
    for axis in range(3):
        here, there = (
            mask.labels[(slice(None),) * axis + (part,)] for part in (slice(-1), slice(1, None))
        )
        where = np.nonzero(here != there)
        places.append(np.column_stack(where) + np.eye(3)[axis] / 2)
        sums.append(here[where] + there[where])
    matrix = mask.voxel_to_patient
    return np.concatenate(places) @ matrix[:3, :3].T + matrix[:3, 3], np.concatenate(sums)


def match_cloud(cloud_mm: Array, mask: LabelMap) -> Match:
    faces_mm, sums = _faces(mask)
    mouth = sums == CAVITY
    distances_mm, nearest = KDTree(faces_mm[~mouth]).query(cloud_mm)
    kinds = np.where(sums[~mouth][nearest] == WALL, PointKind.EPICARDIUM, PointKind.ENDOCARDIUM)
    from_mouth_mm, _ = KDTree(faces_mm[mouth]).query(cloud_mm, distance_upper_bound=RIM_REACH_MM)
    clear = np.isinf(from_mouth_mm) & (distances_mm < FARTHEST_USED_MM)
    return Match(distances_mm, PointSet(cloud_mm[clear], kinds[clear]))
