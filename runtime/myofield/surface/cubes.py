"""Marching Cubes."""

import numpy as np
from skimage.measure import marching_cubes

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.errors import TopologyError


def zero_surface(backend: Backend, field: Array) -> tuple[Array, Array]:
    """Vertices (V, 3), as grid indices, and faces (F, 3) that look towards positive values."""
    values = backend.to_host(field)
    # A value of zero would put several vertices on one point.
    values = np.where(np.abs(values) < 1e-4, 1e-4, values)
    if not values.min() < 0 < values.max():
        raise TopologyError("the best fit has no cavity or no wall")
    vertices, faces, _, _ = marching_cubes(values, 0)
    return backend.to_device(vertices), backend.to_device(faces.astype(np.int64))
