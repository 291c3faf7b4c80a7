"""Images to label maps, by the networks."""

from myofield.segment.cine import segment

__all__ = ["segment"]
