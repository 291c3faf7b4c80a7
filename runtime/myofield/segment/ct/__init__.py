"""Contrast CT to masks and point clouds."""

from myofield.segment.ct.prediction import segment_ct

__all__ = ["segment_ct"]
