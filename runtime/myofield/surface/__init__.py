"""The fitted fields to meshes."""

from myofield.surface.meshes import Meshes, cavity_rim

__all__ = ["Meshes", "cavity_rim"]
