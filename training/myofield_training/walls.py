"""The wall as two grids of points: the form in which all training data is held.

A wall is an array (2, ROWS, COLUMNS, 3): endocardium then epicardium, rows from beside the apex to
the basal rim, columns anticlockwise round the axis as seen from the base.
"""

import numpy as np

from myofield.arrays import Array
from myofield.geometry.ed_space import ENDO, EPI, Pose

ROWS, COLUMNS = 28, 48
ROW_FRACTION = (np.arange(ROWS) + 0.5) / (ROWS - 0.5)
AZIMUTH = np.arange(COLUMNS) * 2 * np.pi / COLUMNS


def closed_mesh(wall: Array) -> tuple[Array, Array]:
    """Vertices (V, 3) and outward faces (F, 3) of the closed myocardium."""
    rings = np.concatenate([wall[EPI], wall[ENDO, ::-1]])
    vertices = np.concatenate([rings.reshape(-1, 3), rings[[0, -1]].mean(axis=1)])
    here = np.arange(2 * ROWS * COLUMNS).reshape(2 * ROWS, COLUMNS)
    beside = np.roll(here, -1, axis=1)
    epi_apex, endo_apex = np.full(COLUMNS, here.size), np.full(COLUMNS, here.size + 1)
    corners = [
        (here[:-1], beside[:-1], beside[1:]),
        (here[:-1], beside[1:], here[1:]),
        (epi_apex, beside[0], here[0]),
        (endo_apex, here[-1], beside[-1]),
    ]
    return vertices, np.concatenate([np.stack(c, axis=-1).reshape(-1, 3) for c in corners])


def enclosed_volume(surface: Array) -> Array:
    """The volume (...) within a surface (..., ROWS, COLUMNS, 3), closed across its rim."""
    points = surface - surface[..., -1:, :, :].mean(axis=-2, keepdims=True)
    apex = np.broadcast_to(
        points[..., :1, :, :].mean(axis=-2, keepdims=True), points[..., :1, :, :].shape
    )
    points = np.concatenate([apex, points], axis=-3)
    beside = np.roll(points, -1, axis=-2)
    diagonal = np.cross(beside[..., 1:, :, :], points[..., :-1, :, :])
    return (diagonal * (beside[..., :-1, :, :] - points[..., 1:, :, :])).sum((-1, -2, -3)) / 6


def ed_pose(wall_mm: Array) -> Pose:
    """The pose that takes an end-diastolic wall to ED-space, with column 0 along x."""
    centres = wall_mm[EPI].mean(axis=1)
    middle = centres.mean(axis=0)
    axis = np.linalg.svd(centres - middle, full_matrices=False)[2][0]
    axis *= np.sign(axis @ (centres[-1] - centres[0]))
    apex_mm, base_mm = middle + np.outer((centres[[0, -1]] - middle) @ axis, axis)
    spokes = wall_mm[EPI] - centres[:, None]
    return Pose.from_landmarks(
        apex_mm=apex_mm,
        base_mm=base_mm,
        radius_mm=np.linalg.norm(spokes, axis=-1).mean(axis=1).max(),
        toward_x=np.einsum("rck,c->k", spokes, np.cos(AZIMUTH)),
    )


def turned(walls: Array, columns: int) -> Array:
    """Walls in ED-space, turned about z by whole columns so that their grids still correspond."""
    cos, sin = np.cos(AZIMUTH[columns]), np.sin(AZIMUTH[columns])
    rotation = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]], dtype=walls.dtype)
    return np.roll(walls, columns, axis=-2) @ rotation
