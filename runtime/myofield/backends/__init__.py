"""Backends: the libraries that run a bundle's graphs."""

from myofield.backends.opening import BACKENDS, open_backend

__all__ = ["BACKENDS", "open_backend"]
