"""Find the left ventricle in a whole scan, and how it lies."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.bundle.ct_space import (
    HEIGHT,
    LOCATOR_MM,
    RIGHT_VENTRICLE,
    VENTRICLE,
    crop_pose,
    scaled,
)
from myofield.data.study import Image
from myofield.errors import InputError
from myofield.geometry.ed_space import Pose
from myofield.segment.ct.resampling import Scan, corners, resampled

LONGEST_SCAN_MM = (800, 800, 2500)
"""Wider than any bore, and longer than any patient."""
TILE_OVERLAP = 12
"""In voxels: wherever a ventricle lies, one tile holds most of it."""
LEAST_ML = 8
"""Of a ventricle with its wall: half a newborn's."""
SOFT_TISSUE_HU = -200
"""Between lung and fat."""
RIVAL_SHARE = 0.3
"""Of the strongest find. Weaker ones are not looked at again."""
MOST_RIVALS = 3
"""Places that are looked at closely. Each costs a pass of the locator."""
SEPTUM_REACH, MIDDLE_REACH, LEAST_SEPTUM = 0.85, 0.3, 10
"""In crop space, across and along, and in voxels: the right ventricle beside the mid septum."""
NOT_FOUND = (
    "no left ventricle was found in the CT scan: it must hold the whole heart, "
    "in Hounsfield units, with contrast in the left ventricle"
)


class Location(NamedTuple):
    pose: Pose
    """Of the crop."""
    right_ventricle_mm: Array | None
    """A point in it, opposite the middle of the septum; None if it was not seen."""
    weight: float
    """How much of a ventricle was seen, in voxels."""
    right: Image
    """The share of each of the locator's voxels that the right ventricle's cavity fills."""


def _run(backend: Backend, graph: str, volumes: Array) -> Sequence[Array]:
    return backend.run(graph, volumes=volumes)


def predicted(backend: Backend, graph: str, hounsfield: Array) -> list[Array]:
    """What one of the CT networks makes of a tile or a crop. All are numpy arrays."""
    return [
        output[0, 0] for output in backend.computed(_run, graph, scaled(hounsfield)[None, None])
    ]


def _grid(corner_mm: Array, voxel_mm: float) -> Array:
    matrix = np.diag([voxel_mm] * 3 + [1.0])
    matrix[:3, 3] = corner_mm + voxel_mm / 2
    return matrix


def _pieces(shares: Array) -> list[tuple[float, Array]]:
    """The weights and voxels (N, 3) of what may be ventricles, strongest first."""
    pieces, _ = ndimage.label(likely := shares > 0.25)
    index = np.flatnonzero(likely)
    pieces, voxels = pieces.take(index), np.column_stack(np.unravel_index(index, shares.shape))
    weights = np.bincount(pieces, shares.take(index) ** 2)[1:]
    best = np.argsort(-weights)[:MOST_RIVALS]
    least = max(LEAST_ML * 1000 / LOCATOR_MM**3, RIVAL_SHARE * weights.max(initial=0))
    return [(weights[i], voxels[pieces == i + 1]) for i in best if weights[i] >= least]


def candidates(backend: Backend, scan: Scan, side: int) -> list[Array]:
    """Points (3,) that may lie in the ventricle, from tiles of this side over the whole scan."""
    ends = corners(scan.voxel_to_patient, scan.shape)
    extent_mm = np.ptp(ends, axis=0)
    if (np.sort(extent_mm) > LONGEST_SCAN_MM).any():
        size = " x ".join(f"{side:.0f}" for side in extent_mm)
        raise InputError(
            f"the CT scan measures {size} mm, which no patient does: check its spacing"
        )
    shape = np.maximum(np.ceil(extent_mm / LOCATOR_MM).astype(int), side)
    matrix = _grid(ends.mean(axis=0) - shape * LOCATOR_MM / 2, LOCATOR_MM)
    image = resampled(backend, scan, matrix, tuple(shape.tolist()))
    counts = np.ceil((shape - side) / (side - TILE_OVERLAP)).astype(int) + 1
    starts = (
        np.linspace(0, n - side, count).round().astype(int)
        for n, count in zip(shape, counts, strict=True)
    )
    tiles = [tuple(slice(i, i + side) for i in start) for start in product(*starts)]
    tiles = [tile for tile in tiles if image[tile].max() > SOFT_TISSUE_HU]
    if not tiles:
        raise InputError(NOT_FOUND)
    ramp = np.minimum(np.arange(1, side + 1), np.arange(side, 0, -1)).astype(np.float32)
    trust = ramp[:, None, None] * ramp[:, None] * ramp
    total, weight = np.zeros((2, *shape), np.float32)
    found = backend.map(
        lambda tile: predicted(backend, "ct_locate", image[tile])[0][VENTRICLE], tiles
    )
    for tile, shares in zip(tiles, found, strict=True):
        total[tile] += trust * shares
        weight[tile] += trust
    pieces = _pieces(total / np.maximum(weight, 1))
    return [voxels.mean(axis=0) * LOCATOR_MM + matrix[:3, 3] for _, voxels in pieces]


def _look(backend: Backend, scan: Scan, centre_mm: Array, side: int) -> Location | None:
    matrix = _grid(centre_mm - side * LOCATOR_MM / 2, LOCATOR_MM)
    image = resampled(backend, scan, matrix, (side,) * 3, smooth=True)
    (shares,) = predicted(backend, "ct_locate", image)
    if not (pieces := _pieces(shares[VENTRICLE])):
        return None
    weight, voxels = pieces[0]
    points_mm, filled = voxels * LOCATOR_MM + matrix[:3, 3], shares[VENTRICLE][*voxels.T]
    middle_mm = np.average(points_mm, axis=0, weights=filled)
    design = np.column_stack([points_mm - middle_mm, np.ones(len(filled))]) * filled[:, None]
    axis = np.linalg.lstsq(design, shares[HEIGHT][*voxels.T])[0][:3]
    right = np.argwhere(shares[RIGHT_VENTRICLE] > 0.5) * LOCATOR_MM + matrix[:3, 3]
    seen = len(right) > 0.05 * weight
    right_mm = right.mean(axis=0) if seen else middle_mm + np.array([-1.0, -1, 0])
    pose = crop_pose(points_mm, filled, axis=axis, right_mm=right_mm)
    x, y, z = pose.patient_to_ed(right).T
    beside = right[(np.hypot(x, y) < SEPTUM_REACH) & (np.abs(z) < MIDDLE_REACH)]
    septum_mm = beside.mean(axis=0) if seen and len(beside) > LEAST_SEPTUM else None
    return Location(pose, septum_mm, weight, Image(shares[RIGHT_VENTRICLE], matrix))


def locate(backend: Backend, scan: Scan, centres_mm: list[Array], side: int) -> Location:
    """The best ventricle in tiles that are centred on each of these points."""
    found = [own for centre in centres_mm if (own := _look(backend, scan, centre, side))]
    if not found:
        raise InputError(NOT_FOUND)
    return max(found, key=lambda location: location.weight)
