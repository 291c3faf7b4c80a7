"""The left ventricle in each of some crops, and how sure the segmenter is of it."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from myofield.arrays import Array, as_number
from myofield.backends.interface import Backend
from myofield.backends.pixels import piece_sizes, window_sums
from myofield.backends.views import Staging
from myofield.bundle.crop_space import CAVITY, PIXEL_MM, RIGHT_VENTRICLE, SIDE, WALL
from myofield.segment.doubt import doubt_mm2

SECOND_CAVITY_SHARE = 0.3
"""Of the cavity. A smaller second piece is blood beyond a papillary muscle."""
LEAST_SEPTUM = 15
"""Pixels of the right ventricle beside the wall."""
SURE_DOUBT = 0.2
"""The mean doubt in a patch of 5 by 5 pixels on a clear edge. The error of an edge grows with its
doubt beyond that."""
CENTRALITY = np.exp(-(((np.indices((SIDE, SIDE)) - SIDE / 2) * PIXEL_MM / 40) ** 2).sum(axis=0))
"""A pixel's vote for its piece, which falls off over a ventricle's radius from the middle."""
VOTES = np.ceil(2**18 * CENTRALITY).astype(np.int32)


class RightCavity(NamedTuple):
    """The right ventricle in one crop."""

    mask: Array
    """(SIDE, SIDE): where its cavity is likeliest, in any number of pieces."""
    confidence: float
    """The mean probability within that."""
    doubt_mm2: float
    """The area that is expected to be on the wrong side of the mask's edge."""


class Ring(NamedTuple):
    labels: Array
    """(SIDE, SIDE) of WALL, CAVITY and 0: of the largest and most central piece alone."""
    right: RightCavity
    area_mm2: float
    offset_mm: Array
    """(2,), of its middle from the crop's."""
    confidence: float
    """The mean probability that its pixels are the left ventricle's."""
    enclosed: float
    """The share of the cavity's edge that has wall beside it; 0 with no cavity."""
    elongation: float = 1
    """Its length over its width."""
    right_mm: Array | None = None
    """(2,), from its middle to where the right ventricle lies against it, if that was seen."""
    weights: Array | None = None
    """(SIDE, SIDE): 1 where an edge is as sure as usual, and less where it is not."""
    blur_mm: float = 0
    """The width over which the probabilities cross at its edges, on average."""
    doubt_mm2: float = 0
    """Of the cavity, as in `RightCavity`."""


@cache
def _powers() -> Array:
    """(SIDE², 6): 1, i, j, i², ij and j² of each pixel, counted from the crop's middle."""
    i, j = np.indices((SIDE, SIDE)).reshape(2, -1) - (SIDE - 1) / 2
    return np.column_stack([i**0, i, j, i * i, i * j, j * j]).astype(np.float32)


def _most_central(backend: Backend, mask: Array) -> Array:
    votes, most = piece_sizes(backend, mask, backend.to_device(VOTES))
    return mask & (votes == most)


def _without_a_second_ventricle(
    backend: Backend, piece: Array, cavity: Array, other: Array
) -> Array:
    """If the right ventricle was taken for a left one, the septum is ours, and its free wall not.

    `other` is the blood in the `piece` that is not its `cavity`. This is rare, so the host does it.
    """
    xp = backend.xp
    others, own = (xp.sum(as_number(mask), axis=(1, 2)) for mask in (other, cavity))
    if not len(doubled := np.flatnonzero(backend.to_host(others > SECOND_CAVITY_SHARE * own))):
        return piece
    piece, cavity, other = (np.array(backend.to_host(mask)) for mask in (piece, cavity, other))
    for n in doubled:
        to_ours, to_other = map(ndimage.distance_transform_edt, (~cavity[n], ~other[n]))
        piece[n] &= to_ours < 5 * to_other
    return backend.to_device(piece)


def measure_crops(backend: Backend, shares: Array) -> list[Array]:
    """Work on a backend, from probabilities (N, classes, SIDE, SIDE), for `as_rings` to read."""
    xp, count = backend.xp, shares.shape[0]
    wall, blood, right = (shares[:, part, ...] for part in (WALL, CAVITY, RIGHT_VENTRICLE))
    piece = _most_central(backend, (left := wall + blood) > 0.5)
    cavity = _most_central(backend, pool := piece & (blood > wall))
    piece = _without_a_second_ventricle(backend, piece, cavity, pool & ~cavity)
    labels = WALL * xp.astype(piece, xp.uint8) + (CAVITY - WALL) * xp.astype(cavity, xp.uint8)
    right_mask = right > 0.5
    piece, cavity, in_right = map(as_number, (piece, cavity, right_mask))

    beside = window_sums(backend, cavity, 3, 1) + window_sums(backend, cavity, 1, 3)
    beside = as_number(beside > 0) - cavity
    near = as_number(window_sums(backend, piece, 5, 5) > 0)
    doubt = xp.maximum(left * (1 - left), blood * (1 - blood))
    unsure = xp.maximum(window_sums(backend, doubt, 5, 5) * (2 / 25 / SURE_DOUBT), 1.0)
    blurred = doubt * as_number(window_sums(backend, near, 5, 5) > 0)

    def summed(images: Array, powers: int = 1) -> Array:
        return xp.reshape(images, (count, -1)) @ backend.to_device(_powers()[:, :powers].copy())

    sums = (cavity, left * piece, beside, beside * piece, blurred, in_right, right * in_right)
    table = [summed(piece, 6), summed(near * in_right, 3), *map(summed, sums)]
    table += [doubt_mm2(part)[:, None] for part in (blood, right)]
    return [labels, right_mask, 1 / (unsure * unsure), xp.concat(table, axis=1)]


def as_rings(labels: Array, right_masks: Array, weights: Array, table: Array) -> list[Ring]:
    """Each crop's ring, from the results of `measure_crops` on the host."""
    size, i, j, ii, ij, jj, septum, septum_i, septum_j, *rest = table.T.astype(float)
    cavity, likely, beside, walled, blurred, right, right_likely, doubt, right_doubt = rest
    i, j, ii, ij, jj, confidence = np.array([i, j, ii, ij, jj, likely]) / size.clip(1)
    ii, ij, jj = ii - i * i, ij - i * j, jj - j * j
    spread, stretch = (ii + jj) / 2 + 1, np.hypot((ii - jj) / 2, ij)
    offsets_mm = PIXEL_MM * np.column_stack([i, j])
    right_mm = (
        PIXEL_MM * np.column_stack([septum_i, septum_j]) / septum.clip(1)[:, None] - offsets_mm
    )
    edges = 2 * np.sqrt(np.pi) * (np.sqrt(size) + np.sqrt(cavity))
    columns: Sequence[Array] = (
        labels,
        map(
            RightCavity, right_masks, (right_likely / right.clip(1)).tolist(), right_doubt.tolist()
        ),
        (PIXEL_MM**2 * size).tolist(),
        offsets_mm,
        confidence.tolist(),
        (walled / beside.clip(1)).tolist(),
        np.sqrt((spread + stretch) / (spread - stretch)).tolist(),
        [
            toward if seen else None
            for toward, seen in zip(right_mm, septum > LEAST_SEPTUM, strict=True)
        ],
        weights,
        (4 * PIXEL_MM * blurred / edges.clip(1)).tolist(),
        doubt.tolist(),
    )
    return list(map(Ring, *columns))


def find_ring(shares: Array) -> Ring:
    """From one crop's probabilities (classes, SIDE, SIDE) on the host."""
    return as_rings(*Staging().computed(measure_crops, shares[None]))[0]
