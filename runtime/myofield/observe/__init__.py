"""Contours and points to observations, which are the fit's only input."""

from myofield.observe.gathering import Scene, observe
from myofield.observe.observations import Observations

__all__ = ["Observations", "Scene", "observe"]
