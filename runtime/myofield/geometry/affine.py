"""Points through a 4 x 4 matrix."""

import numpy as np

from myofield.arrays import Array


def apply_affine(matrix: Array, points: Array) -> Array:
    """Take points (..., 3) through a matrix (4, 4), such as `voxel_to_patient`."""
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]
