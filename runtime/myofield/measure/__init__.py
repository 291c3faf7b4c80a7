"""The clinical numbers, measured on the meshes."""

from myofield.measure.report import measure

__all__ = ["measure"]
