"""The closed wall at ED.

The two surfaces are meshed apart and joined across the base. Marching Cubes on the wall's own SDF
would round the rim, and would leave holes wherever the wall is thinner than a cell.
"""

from dataclasses import dataclass

from myofield.arrays import Array, namespace
from myofield.backends.interface import Backend
from myofield.geometry.ed_space import BASE, ENDO, EPI
from myofield.surface.cups import Cup, mesh_cup
from myofield.surface.grid import sample_grid


@dataclass(frozen=True)
class Wall:
    """The closed mesh at ED, as arrays on the backend."""

    vertices: Array
    """(V, 3) in ED-space."""
    faces: Array
    """(F, 3), facing out of the wall."""
    face_surfaces: Array
    """(F,), ENDO, EPI or BASE."""


def _annulus(endo: Cup, epi: Cup) -> Array:
    """Faces between the rims: each edge of one, with the vertex that the other has reached."""
    xp = namespace(endo.vertices)
    rims = []
    for cup, offset in ((endo, 0), (epi, endo.vertices.shape[0])):
        outline = xp.take(cup.vertices, cup.rim, axis=0)
        outline = outline - xp.mean(outline, axis=0)
        angles = xp.atan2(outline[:, 1], outline[:, 0])
        # Sorting gives an increasing angle along the rim even where the rim doubles back.
        middles = xp.sort(angles)
        middles = (middles + xp.concat([middles[1:], middles[:1] + 2 * xp.pi])) / 2
        rims.append((xp.roll(cup.rim, -int(xp.argmin(angles))) + offset, middles))
    (inner, inner_angles), (outer, outer_angles) = rims
    facing_inner = xp.take(
        outer, xp.searchsorted(outer_angles, inner_angles, side="left") % outer.shape[0]
    )
    facing_outer = xp.take(
        inner, xp.searchsorted(inner_angles, outer_angles, side="right") % inner.shape[0]
    )
    return xp.concat(
        [
            xp.stack([xp.roll(inner, -1), inner, facing_inner], axis=1),
            xp.stack([outer, xp.roll(outer, -1), facing_outer], axis=1),
        ]
    )


def mesh_wall(backend: Backend, shape_code: Array) -> Wall:
    xp = backend.xp
    grid = sample_grid(backend, shape_code)
    endo, epi = (mesh_cup(backend, grid, surface, shape_code) for surface in (ENDO, EPI))
    parts = {
        ENDO: xp.flip(endo.faces, axis=1),
        EPI: epi.faces + endo.vertices.shape[0],
        BASE: _annulus(endo, epi),
    }
    return Wall(
        xp.concat([endo.vertices, epi.vertices]),
        xp.concat(list(parts.values())),
        xp.concat(
            [xp.full(faces.shape[0], surface, dtype=xp.uint8) for surface, faces in parts.items()]
        ),
    )
