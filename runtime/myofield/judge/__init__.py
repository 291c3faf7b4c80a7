"""Hold a fit against its input: whether to believe it, how far, and what to say beside it."""

from myofield.judge.evidence import gather_evidence, outlines

__all__ = ["gather_evidence", "outlines"]
