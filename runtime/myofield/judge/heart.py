"""Refuse a fit that no heart explains, or whose numbers the input leaves too open to be of use."""

import numpy as np

from myofield.data.model import Uncertainty
from myofield.errors import FitError
from myofield.fit import Fit
from myofield.register import Registration
from myofield.register.base import DIRECTIONS

LEAST_EJECTION = 0.02
"""Of a whole beat. The worst failing hearts eject about a tenth."""
LEAST_EJECTION_OF_FEW, FEW_PHASES = 0.075, 4
"""A few phases that differ by less are more likely to be neighbours than ED and ES."""
WALL_RATIO_RANGE = (0.72, 1.75)
"""Of its volume at ES over that at ED. ACDC's experts drew 0.88 to 1.47."""
DESCENT_RANGE = (-0.14, 0.38)
"""Of the base by ES, in lengths of the ventricle: from none to a quarter, give or take a slice."""
CUT_SHORT = (0.82, 0.24)
"""A ratio and a descent that may each occur, but not together: a wall that shortens thickens."""
MOST_SPREAD = 0.2
"""Of EDV or ESV, in EDVs. The interval then spans several grades of function."""


def _check_ejection(registration: Registration, fitted: Fit) -> None:
    few = registration.timing.observed.sum() <= FEW_PHASES
    ejected = abs(1 - fitted.volumes_ml[1] / fitted.volumes_ml[0])
    if ejected < LEAST_EJECTION:
        raise FitError(
            f"the ventricle does not beat: its cavity changes by only {ejected:.0%}, so the phases "
            "do not hold both end-diastole and end-systole"
        )
    if few and ejected < LEAST_EJECTION_OF_FEW:
        raise FitError(
            f"the cavity changes by only {ejected:.0%}: either the phases do not hold both "
            "end-diastole and end-systole, or the ventricle ejects too little for so few phases "
            "to measure. Give the whole beat"
        )


def _check_ends_agree(registration: Registration, fitted: Fit) -> None:
    ed, es = registration.timing.extremes
    descent = 0.0
    if registration.bracketed[[ed, es]].all():
        heights_mm = fitted.brackets.points_mm @ registration.stack.up - fitted.bracket_distances_mm
        by_phase = dict(
            zip(
                fitted.brackets.phase[::DIRECTIONS], heights_mm.reshape(-1, DIRECTIONS), strict=True
            )
        )
        descent = (by_phase[ed] - by_phase[es]).mean() / (2 * registration.pose.unit_mm[2])
    ratio = fitted.volumes_ml[3] / fitted.volumes_ml[2]
    cut_short = ratio < CUT_SHORT[0] and descent > CUT_SHORT[1]
    if cut_short or ratio < WALL_RATIO_RANGE[0] or descent > DESCENT_RANGE[1]:
        short, other = es, ed
    elif ratio > WALL_RATIO_RANGE[1] or descent < DESCENT_RANGE[0]:
        short, other = ed, es
    else:
        return
    raise FitError(
        f"phase {short} holds much less of the wall than phase {other}, which no beat explains: "
        "slices are missing or undrawn in it, or the two are labelled differently"
    )


def check_heart(registration: Registration, fitted: Fit, uncertainty: Uncertainty) -> None:
    """Raise `FitError` unless the fit beats as a heart does, and its volumes are determined."""
    if registration.timing.es_phase is not None:
        _check_ends_agree(registration, fitted)
        _check_ejection(registration, fitted)
    spread_ml = np.sqrt(np.reshape(uncertainty.covariance_ml2, (3, 3)).diagonal()[:2].max())
    if not spread_ml < MOST_SPREAD * fitted.volumes_ml[0]:
        raise FitError(
            f"the slices leave the volumes uncertain by {spread_ml / fitted.volumes_ml[0]:.0%}: "
            "they are too few or too far apart, or do not reach the base and the apex"
        )
