"""The closed wall at ED.

The two surfaces are meshed apart and joined across the base. Marching Cubes on the wall's own SDF
would round the rim, and would leave holes wherever the wall is thinner than a cell.
"""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.geometry.ed_space import BASE, ENDO, EPI
from myofield.surface.cups import Cup, mesh_cups


@dataclass(frozen=True)
class Wall:
    """The closed mesh at ED, as numpy arrays."""

    vertices: Array
    """(V, 3) in ED-space."""
    faces: Array
    """(F, 3), facing out of the wall."""
    face_surfaces: Array
    """(F,), ENDO, EPI or BASE."""


def _annulus(endo: Cup, epi: Cup) -> Array:
    """Faces between the rims: each edge of one, with the vertex that the other has reached."""
    rims = []
    for cup, offset in ((endo, 0), (epi, endo.vertices.shape[0])):
        outline = np.take(cup.vertices, cup.rim, axis=0)
        outline = outline - np.mean(outline, axis=0)
        angles = np.atan2(outline[:, 1], outline[:, 0])
        # Sorting gives an increasing angle along the rim even where the rim doubles back.
        middles = np.sort(angles)
        middles = (middles + np.concat([middles[1:], middles[:1] + 2 * np.pi])) / 2
        rims.append((np.roll(cup.rim, -int(np.argmin(angles))) + offset, middles))
    (inner, inner_angles), (outer, outer_angles) = rims
    facing_inner = np.take(
        outer, np.searchsorted(outer_angles, inner_angles, side="left") % outer.shape[0]
    )
    facing_outer = np.take(
        inner, np.searchsorted(inner_angles, outer_angles, side="right") % inner.shape[0]
    )
    return np.concat(
        [
            np.stack([np.roll(inner, -1), inner, facing_inner], axis=1),
            np.stack([outer, np.roll(outer, -1), facing_outer], axis=1),
        ]
    )


def mesh_wall(backend: Backend, shape_code: Array) -> Wall:
    """Mesh the wall of a shape code. Raises `TopologyError` unless it is one closed surface."""
    endo, epi = mesh_cups(backend, shape_code, 2)
    parts = {
        ENDO: np.flip(endo.faces, axis=1),
        EPI: epi.faces + endo.vertices.shape[0],
        BASE: _annulus(endo, epi),
    }
    return Wall(
        np.concat([endo.vertices, epi.vertices]),
        np.concat(list(parts.values())),
        np.repeat(np.array(list(parts), np.uint8), [len(faces) for faces in parts.values()]),
    )
