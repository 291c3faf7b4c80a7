"""Follow any points from one phase to others (section 4.1.1 of Yuan et al.)."""

import math
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.data.model import Cycle, HeartModel
from myofield.data.reconstruction import DisplacementField
from myofield.data.study import PointSet
from myofield.errors import InputError
from myofield.geometry.slices import check_voxel_size, even_grid
from myofield.surface.tracking import carry

MOST_TRACKED = 20_000_000
"""Points times phases: a cube of 270 voxels."""
FARTHEST = 4.5
"""Along any axis of ED-space, in which the ventricle reaches to 1."""
FIELD_REACH = np.array([1.1, 1.1, 1.2])
"""Of the box in ED-space that a displacement field covers."""


class Motion(NamedTuple):
    """How one ventricle of a model moves."""

    networks: Backend
    cycle: Cycle
    to_ed_space: Callable[[Array, int], Array]
    """Takes points (N, 3) of the patient in a phase to where the networks take them."""
    to_patient: Callable[[Array, Array], Array]
    """The reverse, for points (T, N, 3) of phases (T,)."""
    extent_mm: Array
    """(N, 3), points that a displacement field must cover."""


def left_motion(backend: Backend, model: HeartModel) -> Motion:
    axes, origin_mm = model.ed_to_patient[:3], model.ed_to_patient[3]
    return Motion(
        backend,
        model.shown,
        lambda points_mm, _: (points_mm - origin_mm) @ np.linalg.inv(axes),
        lambda points, _: points @ axes.astype(np.float32) + origin_mm.astype(np.float32),
        np.array(list(product((-1, 1), repeat=3))) * FIELD_REACH @ axes + origin_mm,
    )


def check_tracking(cycle: Cycle, phases: Sequence[int], tracked: int) -> None:
    count = len(cycle.tau)
    for phase in phases:
        if not 0 <= phase < count:
            raise InputError(f"there is no phase {phase}: they run from 0 to {count - 1}")
    if tracked > MOST_TRACKED:
        raise InputError(
            f"that is {tracked:,} points over all phases; the limit is {MOST_TRACKED:,}"
        )


def _at_ed(backend: Backend, points: Array, codes: Array, tau: Array) -> list[Array]:
    return backend.run_in_batches("motion", points=points, motion_codes=codes, tau=tau)


def track(motion: Motion, points_mm: Array, from_phase: int, to_phases: Sequence[int]) -> Array:
    """(phases, N, 3): where the tissue at points (N, 3) lies in each of `to_phases`."""
    points_mm = PointSet(points_mm).points_mm
    check_tracking(motion.cycle, [from_phase, *to_phases], len(points_mm) * len(to_phases))
    if not len(points_mm):
        return np.empty((len(to_phases), 0, 3), np.float32)
    backend, cycle = motion.networks, motion.cycle
    points = motion.to_ed_space(points_mm, from_phase)
    if (far := np.abs(points).max(axis=1) > FARTHEST).any():
        raise InputError(
            f"point {far.argmax()} is far from the ventricle: coordinates must be LPS, in mm"
        )
    at = cycle.motion_codes[[from_phase]], cycle.tau[[from_phase]]
    (at_ed,) = backend.computed(_at_ed, points[None], *at)
    shown = np.array(to_phases)
    moved = carry(backend, at_ed[0], cycle.motion_codes[shown], cycle.tau[shown])
    return motion.to_patient(moved, shown)


def displacement(
    motion: Motion, from_phase: int, to_phase: int, voxel_mm: float
) -> DisplacementField:
    """On a grid along the patient's axes that holds the ventricle."""
    check_voxel_size(voxel_mm)
    matrix, shape = even_grid(motion.extent_mm, voxel_mm)
    check_tracking(motion.cycle, [from_phase, to_phase], math.prod(shape))
    centres_mm = (np.indices(shape, np.float32).reshape(3, -1).T * voxel_mm + matrix[:3, 3]).astype(
        np.float32
    )
    (moved_mm,) = track(motion, centres_mm, from_phase, [to_phase])
    return DisplacementField((moved_mm - centres_mm).reshape(*shape, 3), matrix)
