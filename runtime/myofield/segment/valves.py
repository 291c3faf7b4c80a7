"""The left ventricle and its valves in one long-axis crop."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.bundle.crop_space import AORTA, ATRIUM, CAVITY, PIXEL_MM, WALL
from myofield.data.study import PointKind
from myofield.segment.rings import Ring, find_ring

BEYOND = {PointKind.MITRAL_VALVE: ATRIUM, PointKind.AORTIC_VALVE: AORTA}
"""What lies on the far side of each valve."""
LEAST_VALVE_MM = 10
"""A shorter cut only grazes the valve, and its ends are not the annulus's."""
LEAST_ENCLOSED = 0.55
"""Of the cavity's edge, that has wall beside it. The two valves take up to a third."""
LEAST_CONFIDENCE = 0.88
"""Of an outline that is believed."""
LEAST_CAVITY_MM2 = 200
"""Half of the most obliterated cavity's section."""


class Section(NamedTuple):
    """A lengthwise cut through the ventricle."""

    ring: Ring
    valves: dict[PointKind, Array]
    """The two ends (2, 2) of each valve that it crosses, in pixels."""

    @property
    def is_sound(self) -> bool:
        """Whether it is a sure wall round a cavity that opens through a valve."""
        ring = self.ring
        return bool(
            self.valves
            and ring.confidence > LEAST_CONFIDENCE
            and ring.enclosed > LEAST_ENCLOSED
            and PIXEL_MM**2 * np.count_nonzero(ring.labels == CAVITY) > LEAST_CAVITY_MM2
        )


def _ends(cavity: Array, beyond: Array) -> Array | None:
    """(2, 2): the ends of the line along which two masks meet, if that is long enough."""
    # The seam is as wide on either side, and bridges a leaflet between the two.
    seam = ndimage.maximum_filter(cavity, 5) & ndimage.maximum_filter(beyond, 5)
    pieces, count = ndimage.label(seam & (cavity | beyond), np.ones((3, 3)))
    if not count:
        return None
    pixels = np.argwhere(pieces == 1 + np.bincount(pieces.ravel())[1:].argmax())
    middle = pixels.mean(axis=0)
    along = np.linalg.eigh(np.cov(pixels.T, bias=True))[1][:, -1]
    places = (pixels - middle) @ along
    if PIXEL_MM * np.ptp(places) < LEAST_VALVE_MM:
        return None
    ends = (places < places.min() + 2, places > places.max() - 2)
    return np.array([pixels[end].mean(axis=0) for end in ends]) + np.outer([-1, 1], along)


def find_section(shares: Array) -> Section:
    """From probabilities (classes, SIDE, SIDE)."""
    ring = find_ring(shares)
    cavity = ring.labels == CAVITY
    open_blood = (shares[list(BEYOND.values())].sum(axis=0) > 0.5) & (ring.labels < WALL)
    atrial = shares[ATRIUM] > shares[AORTA]
    found = {
        kind: _ends(cavity, open_blood & (atrial == (label == ATRIUM)))
        for kind, label in BEYOND.items()
    }
    return Section(ring, {kind: ends for kind, ends in found.items() if ends is not None})
