"""The sizes to which a GPU pads a mesh, so that most studies replay one of a few graphs."""

PHASES = (2, 8, 32)
VERTICES = (2560, 9216)
"""A right ventricle has fewer than the first, and a left one's wall about 7,500."""
VERTICES_PER_RIM = 9
"""At least, for each one on a rim."""
FACES = tuple(2 * count for count in VERTICES)
