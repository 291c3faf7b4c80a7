"""Which of the segmenter's rings to believe, given that together they are one ventricle."""

from collections.abc import Sequence

import numpy as np

from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY
from myofield.errors import InputError
from myofield.geometry.slices import LEAST_SLICES
from myofield.segment.rings import Ring
from myofield.segment.search import NO_HEART

SURE, WHOLE = 0.9, 0.9
"""The confidence and the enclosure of a ring that the others are judged by."""
LEAST_CONFIDENCE = 0.75
"""Of a ring that is believed: halfway from the least that a mask can have to certainty."""
DOUBTFUL = 0.6
"""Below this, a mask is what the segmenter makes of fat or of the atrium's floor."""
LEAST_AREA_MM2 = 40
"""A disc 7 mm across, which is less than any apex."""
LEAST_SURE_RINGS = 2
"""One round thing may be a vessel or the stomach."""
MOST_BLUR_MM = 3.6
"""The mean `blur_mm` of the wide, inner rings. Sound cines have 1.5 to 3.5, and outlines that an
implant or a fold-over has spoilt mostly more."""
MOST_ELONGATION = 1.5
"""Of the usual ring. In short axis it is about 1.1, and 1.4 with a flattened septum."""
LEAST_BEAT = 0.04
"""Of the cavity. A failing heart ejects a tenth, and a cyst or the stomach nothing."""
FARTHEST_MM = 20
"""From one ring's middle to the next slice's."""
LEAST_ENCLOSED = 0.35
"""A cavity with less wall round it is the atrium or the outflow tract."""


def _is_sure(ring: Ring) -> bool:
    return ring.confidence > SURE and ring.enclosed > WHOLE


def believed(rings: list[Ring]) -> Array:
    """Which of one phase's rings (slices,) are the ventricle's; none if too few are sure.

    Between the sure rings a doubtful one is left out, and the fit bridges it. Beyond them the
    ventricle goes on only while each ring follows from the last.
    """
    area, confidence, enclosed = np.array([(r.area_mm2, r.confidence, r.enclosed) for r in rings]).T
    offsets = np.array([ring.offset_mm for ring in rings])
    sure = np.array([_is_sure(ring) for ring in rings])
    if sure.any():
        sure &= (
            np.linalg.norm(offsets - np.median(offsets[sure], axis=0), axis=1) < 1.5 * FARTHEST_MM
        )
    # One doubtful slice may part the sure rings; past a longer gap they are something else.
    runs = np.split(found := np.flatnonzero(sure), np.flatnonzero(np.diff(found) > 3) + 1)
    core = max(runs, key=lambda run: area[run].sum())
    if len(core) < LEAST_SURE_RINGS:
        return np.zeros(len(rings), bool)
    plausible = (confidence > LEAST_CONFIDENCE) & (area > LEAST_AREA_MM2)
    plausible &= (enclosed > LEAST_ENCLOSED) | (enclosed == 0)
    kept = np.bincount(core, minlength=len(rings)) > 0
    kept[core[0] : core[-1]] |= (plausible & (enclosed > WHOLE))[core[0] : core[-1]]
    for index, step in ((core[0], -1), (core[-1], 1)):
        while 0 <= (index := index + step) < len(rings) and plausible[index]:
            if np.linalg.norm(offsets[index] - offsets[index - step]) > FARTHEST_MM:
                break
            kept[index] = True
    return kept


def spanned(kept: Array) -> Array:
    """Which slices lie from the first that is `kept` to the last, gaps included."""
    return np.logical_or.accumulate(kept) & np.logical_or.accumulate(kept[::-1])[::-1]


def looks_empty(ring: Ring) -> bool:
    """Whether a slice that was not believed shows no wall. If it may, it is merely unseen."""
    walled = ring.enclosed > LEAST_ENCLOSED or ring.enclosed == 0
    is_atrium = not walled and ring.confidence > LEAST_CONFIDENCE
    return is_atrium or ring.area_mm2 <= LEAST_AREA_MM2 or ring.confidence <= DOUBTFUL


def check_ventricle(phases: list[list[Ring]]) -> None:
    """Raise unless the believed rings of all phases are a beating ventricle in short axis."""
    sure = [list(filter(_is_sure, own)) for own in phases]
    if max(map(len, sure), default=0) < LEAST_SLICES:
        raise InputError(NO_HEART)
    fullest = max(sure, key=lambda own: sum(ring.area_mm2 for ring in own))
    if np.median([ring.elongation for ring in fullest]) > MOST_ELONGATION:
        raise InputError(
            "the slices cut the ventricle obliquely or lengthwise: the short-axis stack is missing"
        )
    sizes = [sum(np.count_nonzero(ring.labels == CAVITY) for ring in own) for own in phases]
    if len(sizes) > 1 and min(sizes) > (1 - LEAST_BEAT) * max(sizes):
        raise InputError("no left ventricle was found in the images: the likeliest does not beat")


def check_confidence(
    rings: list[list[Ring]], kept: list[Array], struck_out: Sequence[int] = ()
) -> None:
    """Raise if the segmenter doubts the body of the ventricle, away from the valve and the tip."""
    blurs_mm, worst = [], (0.0, 0)
    for own, believed_rings in zip(rings, kept, strict=True):
        found = np.flatnonzero(believed_rings)
        inner = np.arange(found[0] + 1, found[-1]) if len(found) > 2 else found[:0]
        if len(inner := np.setdiff1d(inner, struck_out)):
            area, blur_mm = np.array([(own[i].area_mm2, own[i].blur_mm) for i in inner]).T
            weights = area * (area > area.max() / 2)
            blurs_mm.append(np.average(blur_mm, weights=weights))
            worst = max(worst, *zip(blur_mm * (weights > 0), inner, strict=True))
    if blurs_mm and np.mean(blurs_mm) > MOST_BLUR_MM:
        raise InputError(
            f"the wall cannot be outlined with confidence, least of all in slice {worst[1]}: an "
            "artefact may cover it. Acquire the slices again, or give contours"
        )
