"""The sizes to which a GPU pads a fit, so that most studies replay one of a few recorded graphs."""

PHASES = (2, 8, 32)
POINTS = (256, 512, 1024)
"""Of one phase."""
OBSERVATIONS = (32768,)
"""Of a study, from which the steps choose."""
HOLDS = (16,)
CURVES = (2, 8)
