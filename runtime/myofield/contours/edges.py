"""The edges of the wall and the cavity in arrays of labels, without their stray islands."""

import hashlib
from collections.abc import Callable, Hashable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import ndimage

from myofield.arrays import Array, taken
from myofield.backends.interface import Backend
from myofield.backends.kernels import listed
from myofield.backends.pixels import SIDES_AND_CORNERS, holes, piece_sizes
from myofield.backends.views import Staging
from myofield.data.study import Labels, PointKind
from myofield.system.memory import recalled

FRAGMENT_SHARE = 0.15
"""A piece smaller than this share of its slice's largest is a stray island."""
SUBSTANTIAL_SHARE = 0.04
"""Of the widest slice's area. Beyond an empty slice, a smaller piece is not the ventricle's."""
OUTSIDE, IN_WALL, IN_CAVITY = 0, 1, 2
"""The regions of a slice, from the outside in."""
PIXELS_PER_POINT = 200
"""Of a batch of slices, for each of a backend's `batch_points`."""

Edges = tuple[Array, Array]
"""The midpoints (N, 3), in voxels, between unlike neighbours in a slice, and their kinds (N,)."""


def _large_pieces(backend: Backend, mask: Array) -> Array:
    """The pieces of a mask (K, I, J) that are large for their slice."""
    xp, (sizes, largest) = backend.xp, piece_sizes(backend, mask, corners=True)
    return sizes > xp.astype(FRAGMENT_SHARE * xp.astype(largest, xp.float32), xp.int32)


def _lined_up(host: Backend, mask: Array) -> Array:
    """The `_large_pieces` that line up with the largest of the stack, in a numpy array."""
    solid = (kept := _large_pieces(host, mask)) | holes(kept)
    pieces, count = ndimage.label(solid, SIDES_AND_CORNERS)
    several = count > np.count_nonzero(solid.any(axis=(1, 2)))
    areas = np.count_nonzero(solid, axis=(1, 2))
    widest = int(areas.argmax())
    for direction in (1, -1):
        previous = widest
        for k in range(widest + direction, len(kept) if direction > 0 else -1, direction):
            overlap = solid[k] & (solid[previous] | solid[widest])
            if several:
                solid[k] = (np.bincount(pieces[k][overlap], minlength=count + 1) > 0)[pieces[k]]
            else:  # each slice is one piece
                solid[k] &= overlap.any()
            if abs(k - previous) > 1 and solid[k].sum() < SUBSTANTIAL_SHARE * areas[widest]:
                solid[k] = False
            previous = k if solid[k].any() else previous
    return kept & solid


def _regions(
    backend: Backend,
    wall: Array,
    cavity: Array,
    undrawn: Array | None,
    without_islands: Callable[[Backend, Array], Array],
) -> Array:
    """(K, I, J) of OUTSIDE, IN_WALL and IN_CAVITY, from two masks.

    In any slices whose cavity is `undrawn` (K, 1, 1), it is what the wall encloses.
    """
    xp, filled = backend.xp, partial(backend.on_raw, holes)
    solid = without_islands(backend, wall | cavity)
    solid = solid | filled(solid)
    if undrawn is not None:
        cavity = cavity | (undrawn & filled(wall))
    cavity = without_islands(backend, solid & cavity)
    return xp.astype(solid, xp.uint8) + xp.astype(cavity | filled(cavity), xp.uint8)


def _steps(backend: Backend, *arguments: Any) -> list[Array]:
    """Where `_regions` changes, as flat indices into (K, 2, I, J), each with the next pixel down or
    across; the sum of those two's regions; and (2, K) whether a slice has any wall, and any cavity.

    The regions must not reach their border.
    """
    xp, regions = backend.xp, _regions(backend, *arguments)
    rows = xp.reshape(regions, (regions.shape[0], 1, -1))
    shifted = [xp.concat([rows[..., n:], rows[..., :n]], axis=2) for n in (regions.shape[2], 1)]
    others = xp.concat(shifted, axis=1)
    index = backend.on_raw(listed, others != rows, None)[:-1]
    present = [xp.astype(rows == region, xp.uint8) for region in (IN_WALL, IN_CAVITY)]
    return [index, taken(others + rows, index), xp.max(xp.stack(present), axis=(2, 3))]


def _edges(backend: Backend, stack: Array, labels: Labels, *, apart: bool) -> Edges:
    """Of labels (K, I, J), by slice. The slices are one ventricle's unless they are `apart`."""
    ventricle = ((stack == labels.wall) | (stack == (labels.cavity or labels.wall))).any(axis=0)
    rows, columns = (np.flatnonzero(ventricle.any(axis=other)) for other in (1, 0))
    if not len(rows):
        return np.empty((0, 3)), np.empty(0, int)
    crop = stack[:, rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    wall, cavity = masks = np.zeros((2, len(crop), crop.shape[1] + 2, crop.shape[2] + 2), bool)
    for mask, label in zip(masks, (labels.wall, labels.cavity), strict=True):
        mask[:, 1:-1, 1:-1] = (crop == label) if label else False
    undrawn = ~cavity.any(axis=(1, 2) if apart else None, keepdims=True)
    index, pair, (has_wall, has_cavity) = backend.computed(
        _steps,
        wall,
        cavity,
        undrawn if undrawn.any() else None,
        _large_pieces if apart else _lined_up,
    )
    k, across, i, j = np.unravel_index(index, (len(wall), 2, *wall.shape[1:]))
    kinds = np.where(pair == OUTSIDE + IN_WALL, PointKind.EPICARDIUM, PointKind.ENDOCARDIUM)
    kinds[has_cavity[k] == 0] = PointKind.UNLABELLED
    voxels = np.column_stack(
        [k, i + (rows[0] - 0.5) - across / 2, j + (columns[0] - 1) + across / 2]
    )
    # Where a drawn wall leaves the cavity open, its edge is a valve or a gap, not a surface.
    real = (pair != OUTSIDE + IN_CAVITY) | (has_wall[k] == 0)
    return voxels.compress(real, axis=0), kinds[real]


def stack_edges(stack: Array, labels: Labels) -> Edges:
    """Of one ventricle's labels (K, I, J). Each slice depends on the last, so the host does it."""
    return _edges(Staging(), stack, labels, apart=False)


def slice_edges(backend: Backend, slices: list[Array], labels: Labels) -> list[Edges]:
    """Of each of some lone slices (1, I, J) of one size. A growing scan's are traced only once."""

    def key(one: Array) -> Hashable:
        return labels, one.shape, one.dtype, hashlib.sha256(one.tobytes()).digest()

    def traced(batch: list[Array]) -> list[Edges]:
        voxels, kinds = _edges(backend, np.concatenate(batch), labels, apart=True)
        ends = np.searchsorted(voxels[:, 0], np.arange(len(batch) + 1)).tolist()
        voxels[:, 0] = 0
        return [(voxels[start:stop], kinds[start:stop]) for start, stop in pairwise(ends)]

    size = max(1, PIXELS_PER_POINT * backend.batch_points // slices[0].size)
    return recalled(slices, key, traced, size, backend.map)
