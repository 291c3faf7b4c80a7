"""Label maps and points to contours on planes."""

from myofield.contours.extraction import Contours, extract_contours

__all__ = ["Contours", "extract_contours"]
