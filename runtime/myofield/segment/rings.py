"""The left ventricle in one crop, and how sure the segmenter is of it."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.crop_space import CAVITY, PIXEL_MM, SIDE, WALL

CENTRALITY = np.exp(-(((np.indices((SIDE, SIDE)) - SIDE / 2) * PIXEL_MM / 40) ** 2).sum(axis=0))


class Ring(NamedTuple):
    labels: Array
    """(SIDE, SIDE) of WALL, CAVITY and 0: of the largest and most central piece alone."""
    area_mm2: float
    offset_mm: Array
    """(2,), of its middle from the crop's."""
    confidence: float
    """The mean probability that its pixels are the left ventricle's."""
    enclosed: float
    """The share of the cavity's edge that has wall beside it; 0 with no cavity."""


def find_ring(shares: Array) -> Ring:
    """From probabilities (classes, SIDE, SIDE)."""
    left = shares[WALL] + shares[CAVITY]
    pieces, count = ndimage.label(left > 0.5)
    if not count:
        return Ring(np.zeros(left.shape, np.uint8), 0, np.zeros(2), 0, 0)
    piece = pieces == 1 + np.bincount(pieces.ravel(), CENTRALITY.ravel())[1:].argmax()
    cavity = piece & (shares[CAVITY] > shares[WALL])
    beside = ndimage.binary_dilation(cavity) & ~cavity
    return Ring(
        np.where(cavity, CAVITY, WALL * piece).astype(np.uint8),
        PIXEL_MM**2 * piece.sum(),
        PIXEL_MM * (np.argwhere(piece).mean(axis=0) - (SIDE - 1) / 2),
        float(left[piece].mean()),
        piece[beside].sum() / max(beside.sum(), 1),
    )
