"""Refuse a fit that does not explain the contours."""

import numpy as np

from myofield.contours.groups import group_quantiles
from myofield.errors import FitError
from myofield.fit import Fit
from myofield.observe import Scene

MOST_MEDIAN_MM = 1.5
MOST_WORST_FIFTH_MM = 3.0
"""In any one phase. Expert contours leave about a fifth of these."""


def check_misfit(scene: Scene, fitted: Fit) -> None:
    """Raise `FitError` unless the fit explains every phase."""
    apart_mm = np.nan_to_num(np.abs(fitted.distances_mm - fitted.biases_mm), nan=1e3).clip(0, 1e3)
    median, worst = group_quantiles(apart_mm, scene.judged.phase, len(scene.timing.tau), 0.5, 0.8)
    if (failed := (median > MOST_MEDIAN_MM) | (worst > MOST_WORST_FIFTH_MM)).any():
        phase = failed.argmax()
        raise FitError(
            f"no left ventricle fits the contours of phase {phase}: half of them lie over "
            f"{median[phase]:.1f} mm from the best fit, and a fifth over {worst[phase]:.1f} mm"
        )
