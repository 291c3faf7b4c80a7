"""Refuse a stack in which part of the ventricle gives no signal, as beside an implant.

The segmenter draws a plausible wall through such a void and is sure of it, so the pixels decide.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.bundle.crop_space import CAVITY, PIXEL_MM, WALL
from myofield.errors import InputError
from myofield.segment.crops import Crop, crop_pixels
from myofield.segment.rings import Ring
from myofield.segment.vetting import SURE, looks_empty, spanned
from myofield.system.threads import in_parallel

DARK_SHARE = 0.2
"""Of the wall's usual signal. Noise is about half of that, and no tissue of the heart is darker."""
MOST_DARK_MM2 = 200
"""In one slice: a patch 16 mm across. The dark lines between fat and muscle add up to 80."""
PHASES_TRIED = 3
"""A void lasts through the beat, and a jet's does not."""


def _dark_mm2(backend: Backend, crops: list[Crop], rings: list[Ring], kept: Array) -> Array:
    """(slices,): the area without signal within the ventricle, in one phase.

    A slice whose ring is in doubt is searched where its neighbours have their cavities.
    """
    pixels = crop_pixels(backend, crops)
    pixels -= pixels.min()
    labels = np.array([ring.labels for ring in rings]) * kept[:, None, None]
    inner = spanned(kept)
    doubtful = inner | [not looks_empty(ring) for ring in rings]
    beside = ndimage.maximum_filter1d(labels == CAVITY, 3, axis=0) & doubtful[:, None, None]
    # A believed ring at either end may rightly be narrower than its neighbour's cavity.
    is_end = np.isin(np.arange(len(kept)), np.flatnonzero(kept)[[0, -1]])
    sure = kept & (is_end | [ring.confidence > SURE for ring in rings])
    within = ndimage.minimum_filter((labels > 0) | (beside & ~sure[:, None, None]), (1, 3, 3))
    dark = ndimage.uniform_filter(pixels, (1, 3, 3)) < DARK_SHARE * np.median(
        pixels[labels == WALL]
    )
    imaged = np.ptp(pixels, axis=(1, 2)) > 0  # a blank slice is merely unseen
    return PIXEL_MM**2 * np.count_nonzero(dark & within, axis=(1, 2)) * imaged


def check_signal(
    backend: Backend,
    crops: list[list[Crop]],
    rings: list[list[Ring]],
    kept: list[Array],
    struck_out: Sequence[int] = (),
) -> None:
    """Raise `InputError` if a void covers part of the ventricle. Each list is by phase."""
    phases = [own for own in zip(crops, rings, kept, strict=True) if own[2].any()]
    areas_mm2 = in_parallel(
        lambda own: _dark_mm2(backend, *own), phases[:: -(-len(phases) // PHASES_TRIED)]
    )
    areas_mm2 = [area * ~np.isin(np.arange(len(area)), struck_out) for area in areas_mm2]
    if np.median([own.max() for own in areas_mm2]) > MOST_DARK_MM2:
        raise InputError(
            f"part of the ventricle gives no signal, most of all in slice {areas_mm2[0].argmax()}, "
            "as beside an implant. Acquire the slices with another sequence, or give contours"
        )
