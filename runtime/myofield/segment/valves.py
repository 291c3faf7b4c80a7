"""The left ventricle and its valves in long-axis crops.

The valves hinge where the wall ends. That shows far more clearly than their leaflets do, or than
the line between the cavity's blood and the atrium's.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.bundle.crop_space import AORTA, ATRIUM, CAVITY, PIXEL_MM, WALL
from myofield.data.study import PointKind
from myofield.segment.rings import Ring, find_ring

OPENING_RANGE_MM = (12, 75)
"""From a child's mitral valve, cut off its middle, to both valves of a dilated heart."""
LEAST_ENCLOSED = 0.55
"""Of the cavity's edge, that has wall beside it. The two valves take up to a third."""
LEAST_CONFIDENCE = 0.88
"""Of an outline that is believed."""
LEAST_CAVITY_MM2 = 200
"""Half of the most obliterated cavity's section."""
SCRAP_SHARE = 0.25
"""Of the largest piece of wall. A smaller piece is the atrium's wall, or a leaflet."""
ALONG = np.linspace(0, 1, 20)
BEYOND_MM = np.array([8, 14, 20])
"""Where the blood beyond the opening is looked at: shares of its width, and distances from it."""
AORTIC_SHARE_RANGE = (0.3, 0.65)
"""Of the opening, in a view through both valves. Outside it, one of the two is only grazed."""


class Section(NamedTuple):
    """A lengthwise cut through the ventricle."""

    ring: Ring
    hinges: Array | None = None
    """(2, 2), in pixels: the ends of the endocardium, if it opens downwards into blood."""
    aortic: Array | None = None
    """Along the opening: how much likelier the blood beyond it is the aorta's than the atrium's."""

    @property
    def is_sound(self) -> bool:
        """Whether it is a sure wall round a cavity that opens through a valve."""
        ring = self.ring
        return bool(
            self.hinges is not None
            and ring.confidence > LEAST_CONFIDENCE
            and ring.enclosed > LEAST_ENCLOSED
            and PIXEL_MM**2 * np.count_nonzero(ring.labels == CAVITY) > LEAST_CAVITY_MM2
        )


def _without_scraps(labels: Array) -> Array:
    pieces, _ = ndimage.label(labels == WALL, np.ones((3, 3)))
    areas = np.bincount(pieces[pieces > 0], minlength=2)
    return np.where((pieces > 0) & (areas < SCRAP_SHARE * areas.max())[pieces], 0, labels)


def _hinges(labels: Array) -> Array | None:
    """(2, 2): either side of the widest gap in the endocardium, if that faces downwards."""
    cavity = labels == CAVITY
    if len(edge := np.argwhere(cavity & ndimage.binary_dilation(labels == WALL))) < 2:
        return None
    offsets = edge - np.argwhere(cavity).mean(axis=0)
    order = np.argsort(angles := np.arctan2(offsets[:, 1], offsets[:, 0]))
    gap = np.diff(angles[order]).argmax()
    return edge[order[gap : gap + 2]] if abs(angles[order[gap : gap + 2]].mean()) < 1 else None


def find_section(shares: Array, ring: Ring | None = None) -> Section:
    """From probabilities (classes, SIDE, SIDE), and their `ring` if that is known."""
    ring = ring or find_ring(shares)
    ring = ring._replace(labels=_without_scraps(ring.labels))
    if (hinges := _hinges(ring.labels)) is None:
        return Section(ring)
    width = np.linalg.norm(across := hinges[1] - hinges[0])
    outward = np.array([across[1], -across[0]]) / max(width, 1)
    places = hinges[0] + np.outer(ALONG, across) + (BEYOND_MM / PIXEL_MM)[:, None, None] * outward
    cavity, atrium, aorta = (
        ndimage.map_coordinates(shares[own], places.T, order=1, mode="nearest").mean(axis=1)
        for own in (CAVITY, ATRIUM, AORTA)
    )
    is_open = OPENING_RANGE_MM[0] < PIXEL_MM * width < OPENING_RANGE_MM[1]
    if not is_open or (cavity + atrium + aorta).mean() < 0.4:
        return Section(ring)
    return Section(ring, hinges, aorta - atrium)


def valve_points(sections: Sequence[Section]) -> tuple[Array, list[PointKind]]:
    """The ends (T, N, 2) of each valve, in pixels, in the sound sections of one view; and kinds.

    The phases decide together whether the view shows the aortic valve too, and where the two meet.
    """
    aortic = np.mean([np.asarray(own.aortic) for own in sections], axis=0)
    places, kinds = [0.0, 1.0], [PointKind.MITRAL_VALVE] * 2
    if AORTIC_SHARE_RANGE[0] <= (share := float(np.mean(aortic > 0))) <= AORTIC_SHARE_RANGE[1]:
        places, kinds = [0, 1 - share, 1 - share, 1], kinds + [PointKind.AORTIC_VALVE] * 2
        if aortic @ (ALONG - 0.5) < 0:
            places = [1 - place for place in places]
    hinges = np.array([own.hinges for own in sections])
    return hinges[:, :1] + np.reshape(places, (-1, 1)) * np.diff(hinges, axis=1), kinds
