"""Fit the codes, the pose and the slice shifts to what was observed."""

from myofield.fit.fitting import Fit, fit

__all__ = ["Fit", "fit"]
