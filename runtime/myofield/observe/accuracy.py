"""How far each source of contours is trusted."""

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.contours.tracing import Source
from myofield.observe.observations import NO_HOLD

CONTOUR_NOISE_MM = 0.35
"""Of one sector of a ring: what the best fits leave of experts' contours."""
INDEPENDENT_PHASES = 3
"""A contour's errors last through the cycle, so many phases say no more than this many."""
INDEPENDENT_SPACING_MM = 6.0
"""Slices nearer than this share their errors, as the cuts of a volume do."""
CLOUD_NOISE_MM = 1.17
"""Of PC-U Net's cloud, which lies 0.93 mm from the true surface on average."""
BIAS_MM = {
    Source.UNSEEN: [[0, 0], [0, 0]],
    Source.CINE_SEGMENTER: [[0.1, 0.1], [0.7, 1.6]],
    Source.CT_SEGMENTER: [[0.15, 0.1], [0.2, 0.1]],
    Source.DRAWN: [[0.05, 0.05], [0.05, 0.4]],
    Source.CORRECTED: [[0.05, 0.05], [0.05, 0.4]],
}
"""`Observations.bias_mm` of the endocardium and of the epicardium. The cine segmenter's epicardium
swells by up to a third of the wall, and its cavity's error is mostly left to its own doubt.
CT's are from generated scans. A drawing's is what its pixels leave."""
_BIAS_MM = np.array([BIAS_MM[source] for source in Source], np.float32).transpose(2, 0, 1)
LEAST_TRUST = 0.1
"""A point of less weight has hardly any say in the fit, so its bias need not grow further."""


def lasting(contours: Contours, observed: Array) -> Array:
    """(T, S): the factor by which a plane's noise grows, since its phases repeat one another.

    Each source counts by itself, so that one corrected phase outweighs the segmenter's.
    """
    return lasting_growth(np.where(observed[:, None], contours.tracing.source, Source.UNSEEN))


def lasting_growth(source: Array) -> Array:
    """`lasting`, from a table (T, S) of `Source`."""
    counts = (source[..., None] == np.arange(len(Source))).sum(axis=0).T
    return np.sqrt(np.maximum(1, np.take_along_axis(counts, source, 0) / INDEPENDENT_PHASES))


def bias_mm(source: Array, surface: Array, weight: Array = 1.0) -> Array:
    """(2, ...), for points (...) of these sources on these surfaces. An unsure one has more."""
    growth = 1 / np.sqrt(np.minimum(np.maximum(weight, LEAST_TRUST), 1))
    return _BIAS_MM[:, source, surface] * growth


def holds(contours: Contours) -> Array:
    """(S + 1,): each plane's breath-hold. The last entry serves points that lie on no plane."""
    planes = np.arange(len(contours.normals))
    at_once = bool(contours.tracing.volume_slices)
    return np.append(np.where(at_once, NO_HOLD, planes), NO_HOLD)
