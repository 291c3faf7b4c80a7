"""A first guess of the ventricle's pose and timing, from the contours' geometry."""

from myofield.register.registration import OPEN_TAPER, Registration, register

__all__ = ["OPEN_TAPER", "Registration", "register"]
