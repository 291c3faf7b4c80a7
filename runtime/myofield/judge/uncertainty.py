"""How far the true volumes may lie from the fitted ones."""

import numpy as np

from myofield.arrays import Array
from myofield.contours import Contours
from myofield.data.model import Uncertainty
from myofield.fit import Fit
from myofield.geometry.ed_space import APEX_Z, ENDO, EPI
from myofield.observe.accuracy import INDEPENDENT_PHASES
from myofield.register import Registration
from myofield.register.base import DIRECTIONS, top_rings

POSTERIOR_GAIN = np.array([1.1, 2.2, 1.4])
"""On the solver's own spread of EDV, ESV and the wall, which takes the errors of neighbouring
sectors as independent. This and the rim's figures below were calibrated together."""
DOUBT_GAIN = np.array([0.45, 0.48, 0.8])
"""Of EDV, ESV and the wall, on the segmenter's own doubt of the cavity. It makes the intervals hold
the experts' values in validation patients."""
RIM_THINNING = 0.7
"""The wall's cross-section at the rim, over that in the top ring."""
APEX_SPREAD = np.array([0.4, 0.4, 0.7])
"""Of each volume that the first pose puts beyond the slices: how blunt an apex is, is unknown."""
RISES_MM = np.linspace(-16, 16, 33)
"""By which the whole base may lie higher than it was fitted, for slices 10 mm apart."""
ENDS_MM = np.reshape(np.meshgrid(RISES_MM, RISES_MM), (2, -1))
"""Every pair of those, for ED and ES."""
OPEN_SPREAD_MM = 7.0
"""Of that rise, before any slice bounds it."""
OPEN_DESCENT_MM = 3.5
"""Of the base's descent, where no slice bounds it. Hearts that contract alike descend alike."""
RIM_PLAY_MM = 1.2
"""By which one side of the rim may pass a bound, with the rest where it is."""
RIM_WAVE_MM = 3.4
"""By which a real rim's highest and lowest places stand out from the smooth one that is fitted."""
BASE_FLOOR_MM = 0.8
"""The spread that is left to the base however many slices it crosses."""
INDEPENDENT_DIRECTIONS = 2
"""Of the rim's directions, whose brackets mostly say the same."""


def _base_rises(registration: Registration, fitted: Fit) -> tuple[Array, Array]:
    """The mean (2,) and covariance (2, 2) of the rise left to the base at ED and at ES.

    In between, the rise follows the contraction. So a slice that the base crosses during the beat
    narrows both.
    """
    brackets, distances_mm = fitted.brackets, fitted.bracket_distances_mm
    phases = brackets.phase[::DIRECTIONS]
    if not len(phases):
        return np.zeros(2), np.zeros((2, 2))
    scale = registration.stack.spacing_mm / 10
    rises_mm = (scale * RISES_MM).astype(np.float32)
    lowered = distances_mm[:, None] - rises_mm
    passed = np.stack([lowered - brackets.most_mm[:, None], brackets.least_mm[:, None] - lowered])
    passed = (passed + min(scale, 1) * RIM_WAVE_MM) / (RIM_PLAY_MM / 2)
    costs = (np.maximum(passed, 0) + np.log(1 + np.exp(-np.abs(passed).clip(max=30)))).sum(axis=0)
    costs = costs.reshape(len(phases), DIRECTIONS, -1).mean(axis=1) * INDEPENDENT_DIRECTIONS

    ends = scale * ENDS_MM
    contraction = registration.timing.contraction[phases]
    paths = np.column_stack([1 - contraction, contraction]) @ ends
    cost = sum(np.interp(path, rises_mm, own) for path, own in zip(paths, costs, strict=True))
    cost *= min(1, INDEPENDENT_PHASES / len(phases))
    cost += 0.5 * np.square(ends / (scale * OPEN_SPREAD_MM)).sum(axis=0)
    is_open = np.isinf(brackets.least_mm).mean()
    cost += 0.5 * is_open * np.square((ends[0] - ends[1]) / OPEN_DESCENT_MM)
    weights = np.exp(cost.min() - cost)
    weighted = ends * (weights / weights.sum())
    mean = weighted.sum(axis=1)
    return mean, weighted @ (ends.T - mean)


def _extrapolated_ml(contours: Contours, registration: Registration) -> Array:
    """(3,): roughly, the cavity at ED and at ES and the wall that lie beyond the slices' reach."""
    stack, ends = registration.stack, registration.timing.extremes
    last = registration.last_rings.plane[ends]
    apex_mm = registration.pose.ed_to_patient(np.array([0, 0, APEX_Z])) @ stack.up
    beyond_mm = stack.height_mm[last] - stack.spacing_mm / 2 - apex_mm
    beyond_mm = beyond_mm.clip(0).min() * ~registration.lengthwise[ends]
    caps_ml = 2 / 3 * np.pi * contours.rings.radius_mm[ends, last] ** 2 * beyond_mm[:, None] / 1000
    return np.array([*caps_ml[:, ENDO], caps_ml[0, EPI] - caps_ml[0, ENDO]])


def top_ring_ml_per_mm(contours: Contours, registration: Registration) -> Array:
    """(3,): the cross-sections, in the top ring, of the cavity at ED and at ES and of the wall."""
    ends = registration.timing.extremes
    areas = np.pi * contours.rings.radius_mm[ends, top_rings(registration.stack)[ends]] ** 2 / 1000
    return np.array([*areas[:, ENDO], max(areas[0, EPI] - areas[0, ENDO], 0)])


def uncertainty(
    contours: Contours, registration: Registration, fitted: Fit, doubt_ml: dict[int, float]
) -> Uncertainty:
    """Join the solver's posterior, the base's range, and the segmenter's `doubt_ml` by phase."""
    at_ed, at_es, wall = top_ring_ml_per_mm(contours, registration)
    ml_per_mm = np.array([[at_ed, 0], [0, at_es], [RIM_THINNING * wall, 0]])
    ml_per_mm *= registration.bracketed[registration.timing.extremes]
    rise_mm, rise_mm2 = _base_rises(registration, fitted)
    covariance = np.outer(POSTERIOR_GAIN, POSTERIOR_GAIN) * fitted.covariance_ml2[:3, :3]
    covariance += ml_per_mm @ (rise_mm2 + BASE_FLOOR_MM**2 * np.eye(2)) @ ml_per_mm.T
    apex_ml = APEX_SPREAD * _extrapolated_ml(contours, registration)
    covariance += np.outer(apex_ml, apex_ml)
    doubts_ml = [doubt_ml.get(phase, 0) for phase in registration.timing.extremes]
    covariance += np.diag(np.square(DOUBT_GAIN * [*doubts_ml, doubts_ml[0]]))
    return Uncertainty(tuple((ml_per_mm @ rise_mm).tolist()), tuple(covariance.ravel().tolist()))
