"""The array type that the stages share, on the host or on a device."""

from typing import Any, TypeAlias

Array: TypeAlias = Any
"""A numpy array, or a backend's own array where a docstring says so."""
