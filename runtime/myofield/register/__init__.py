"""A first guess of the ventricle's pose and timing, from the contours' geometry."""

from myofield.register.registration import Registration, register

__all__ = ["Registration", "register"]
