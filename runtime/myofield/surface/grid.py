"""Sample the shape network on a grid whose top face is the ventricle's base."""

import numpy as np

from myofield.arrays import Array, lengths
from myofield.backends.interface import Backend
from myofield.geometry.ed_space import BASE, BASE_Z, ENDO, EPI

STEP = 0.06
"""In ED-space units, about 2.4 mm in an adult."""
REFINEMENT = 3
"""Fine cells to a coarse one. Over more, interpolation would miss the near band."""
HALF_WIDTH, FLOOR_Z = 1.35, -1.4
"""Room for an aneurysm, or an apex well off the axis."""
ROUNDED_BELOW_Z = -0.5
"""Where the searched space starts to narrow as an apex does."""


def _query(backend: Backend, points: Array, shape_code: Array) -> Array:
    xp = backend.xp
    (fields,) = backend.run_in_batches(
        "shape", points=xp.reshape(points, (1, -1, 3)), shape_code=shape_code
    )
    return xp.reshape(fields, points.shape)


def _upsampled(backend: Backend, values: Array) -> Array:
    """(X, Y, Z, C), interpolated linearly along the first three axes."""
    xp = backend.xp
    for _ in range(3):  # each pass refines the third axis, and makes it the first
        count = values.shape[2]
        position = np.arange((count - 1) * REFINEMENT + 1) / REFINEMENT
        weights = backend.to_device(np.maximum(0, 1 - np.abs(position[:, None] - np.arange(count))))
        rows = xp.permute_dims(values, (2, 0, 1, 3))
        values = xp.reshape(weights @ xp.reshape(rows, (count, -1)), (-1, *rows.shape[1:]))
    return values


def _refined(backend: Backend, points: Array, fields: Array, shape_code: Array) -> Array:
    """Interpolated `fields` (N, 2) at `points` (N, 3), made exact near either surface."""
    xp = backend.xp
    near = xp.minimum(xp.abs(fields[:, ENDO]), xp.abs(fields[:, EPI])) < STEP
    if backend.pads:  # a GPU takes every point sooner than it could wait to pick some
        return xp.where(near[:, None], _query(backend, points, shape_code)[:, :2], fields)
    exact = _query(backend, xp.take(points, xp.nonzero(near)[0], axis=0), shape_code)
    for surface in (ENDO, EPI):
        fields[:, surface][near] = exact[:, surface]
    return fields


def sample_grid(backend: Backend, shape_code: Array) -> tuple[Array, Array]:
    """Query a coarse grid everywhere, then a fine one near the surfaces. All is on the backend.

    Returns points (X, Y, Z, 3) in ED-space, whose last layer along Z lies on the base, and the
    fields ENDO and EPI there (X, Y, Z, 2), which are positive on the grid's five other faces.
    """
    xp, coarse = backend.xp, STEP * REFINEMENT
    across = np.linspace(-HALF_WIDTH, HALF_WIDTH, round(2 * HALF_WIDTH / coarse) + 1)
    up = backend.to_device(np.linspace(0, 1, round((BASE_Z - FLOOR_Z) / coarse) + 1))
    columns = backend.to_device(np.stack(np.meshgrid(across, across, indexing="ij"), axis=-1))
    top = backend.to_device(np.full((len(across), len(across), 1), BASE_Z))
    for _ in range(3):
        above = _query(backend, xp.concat([columns, top], axis=-1), shape_code)[
            ..., BASE : BASE + 1
        ]
        top = xp.minimum(xp.maximum(top - above, BASE_Z - 0.7), BASE_Z + 0.7)
    z = (FLOOR_Z + (top - FLOOR_Z) * up)[..., None]
    points = xp.concat([xp.broadcast_to(columns[:, :, None, :], (*z.shape[:3], 2)), z], axis=-1)
    # Far from any training point the fields mean nothing, so no surface may lie in the corners.
    below = xp.minimum(z - ROUNDED_BELOW_Z, 0) * (HALF_WIDTH / (FLOOR_Z - ROUNDED_BELOW_Z))
    beyond = lengths(xp.concat([points[..., :2], below], axis=-1))[..., None] - HALF_WIDTH + STEP
    fields = xp.maximum(_query(backend, points, shape_code)[..., :2], beyond)

    points, fields = _upsampled(backend, points), _upsampled(backend, fields)
    flat = _refined(backend, xp.reshape(points, (-1, 3)), xp.reshape(fields, (-1, 2)), shape_code)
    return points, xp.reshape(flat, fields.shape)
