"""The fitted fields to meshes."""

from myofield.surface.meshes import Meshes, build_meshes, cavity_rim

__all__ = ["Meshes", "build_meshes", "cavity_rim"]
