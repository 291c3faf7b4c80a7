"""The right ventricle's cuts: one for each plane and phase that has a contour of it."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.backends.pixels import holes
from myofield.contours.tracing import Points, Tracing
from myofield.data.model import SliceShift
from myofield.data.study import PointKind
from myofield.geometry.slices import STACK_COSINE, plane_axes, shift_at

SIDES = np.exp(2j * np.pi * np.arange(24) / 24)
"""The normals of the polygon that stands for a contour's convex hull."""
POINT_STEP_MM = 3.0
"""Along a contour. Nearer points share their errors, and add only time."""
CELL_MM = 3.0
"""More than any image's pixels, so that a mask's contour leaves no gap between cells."""


@dataclass(frozen=True)
class Sections:
    """C cuts, in order of phase, and the N points of their contours, with the slices' shifts."""

    phase: Array
    plane: Array
    source: Array
    """(C,) each; the last of `Source`."""
    weight: Array
    """(C,), the mean of its traced points', which a correction raises and its neighbours lose."""
    in_stack: Array
    """(C,), whether a cut is in short axis."""
    height_mm: Array
    """(C,), of its middle along `up`."""
    up: Array
    """(3,), the stack's normal, towards the base."""
    points: Points
    """Each has the weight of the length of contour that it stands for, in `POINT_STEP_MM`."""
    section: Array
    """(N,), the cut that a point belongs to."""
    axes: Array
    """(C, 2, 3), in a cut's plane. Those of the stack all have the same."""
    reach_mm: Array
    """(C, SIDES), how far its contour goes along each normal."""
    filled: Array
    """(C, X, Y): the cells that a mask's contour passes through or encloses. For a contour that
    came as points, which may be open or far apart, all of them."""
    corner: complex
    """The position of the first cell of the stack's cuts."""

    @property
    def perimeter_mm(self) -> Array:
        """(C,), of the convex hulls, by Cauchy's formula."""
        return 2 * np.pi * self.reach_mm.mean(axis=1)

    def in_plane(self, points_mm: Array, section: Array) -> Array:
        """Points (N, 3) as complex positions (N,) in their cuts' planes."""
        return np.einsum("nk,nak->na", points_mm, self.axes[section]) @ np.array([1, 1j])

    def encloses(self, position: Array, section: Array) -> Array:
        """Whether complex positions (...) lie in the convex hulls of their cuts (...)."""
        return (_along_sides(position) < self.reach_mm[section]).all(axis=-1)

    def covers(self, position: Array, section: Array) -> Array:
        """As `encloses`, for cuts of the stack, without bays and the gaps between lobes."""
        cells = _cells(position - self.corner, self.filled.shape)
        return self.encloses(position, section) & self.filled[section, *cells]


def _cells(offsets: Array, shape: tuple[int, ...]) -> list[Array]:
    parts = zip((offsets.real, offsets.imag), shape[1:], strict=True)
    return [(part // CELL_MM).astype(int).clip(0, size - 1) for part, size in parts]


def _filled(position: Array, section: Array, from_mask: Array) -> tuple[Array, complex]:
    """`Sections.filled` and `corner`, from the points (N,) of the cuts `from_mask` (C,)."""
    position, section = position[from_mask[section]], section[from_mask[section]]
    if not len(position):
        return np.ones((len(from_mask), 1, 1), bool), 0j
    corner = complex(position.real.min(), position.imag.min())
    sides = (int(np.ptp(part) // CELL_MM) + 1 for part in (position.real, position.imag))
    edges = np.zeros((len(from_mask), *sides), bool)
    edges[section, *_cells(position - corner, edges.shape)] = True
    return edges | holes(edges) | ~from_mask[:, None, None], corner


def _along_sides(position: Array) -> Array:
    parts = np.stack([position.real, position.imag], axis=-1).astype(np.float32)
    return parts @ np.stack([SIDES.real, SIDES.imag]).astype(np.float32)


def _stack(normals: Array, used: Array, toward_base: Array) -> tuple[Array, Array]:
    """Which planes (S,) are parallel to the most of those `used`, and their mean normal."""
    parallel = np.abs(normals @ normals.T) > STACK_COSINE
    members = parallel[parallel[:, np.unique(used)].sum(axis=1).argmax()]
    up = np.copysign(1, normals[members] @ toward_base) @ normals[members]
    return members, up / np.linalg.norm(up)


def find_sections(tracing: Tracing, shifts: tuple[SliceShift, ...], toward_base: Array) -> Sections:
    """Group the traced points into cuts. `shifts` are those that the left ventricle's fit found."""
    planes, points = tracing.planes, tracing.points
    cut = points.phase * len(planes) + points.plane
    kept = np.argsort(cut, kind="stable")
    cuts, starts, section, counts = np.unique(
        cut[kept], return_index=True, return_inverse=True, return_counts=True
    )
    phase, plane = np.divmod(cuts, len(planes))

    shifts_mm = np.array([shift_at(p.origin_mm, p.normal, shifts) for p in planes])
    points_mm = points.points_mm[kept] + shifts_mm[plane][section]
    in_stack, up = _stack(np.array([p.normal for p in planes]), plane, toward_base)
    axes = np.array(
        [plane_axes(up if flat else p.normal) for p, flat in zip(planes, in_stack, strict=True)]
    )
    position = np.einsum("nk,nak->na", points_mm, axes[plane][section]) @ np.array([1, 1j])
    reach_mm = np.maximum.reduceat(_along_sides(position), starts)
    from_mask = in_stack[plane] & (points.kinds[kept[starts]] != PointKind.RIGHT_VENTRICLE.value)
    filled = _filled(position, section, from_mask)

    # By the golden ratio, so that the order in which points were traced leaves no pattern.
    per_point = 2 * np.pi * reach_mm.mean(axis=1) / POINT_STEP_MM / counts
    rank = np.arange(len(kept)) - starts[section]
    chosen = np.flatnonzero(rank * 0.618034 % 1 <= per_point[section])
    weight = points.weight[kept[chosen]] * np.maximum(per_point, 1)[section[chosen]]
    section = section[chosen]
    return Sections(
        phase,
        plane,
        tracing.source[phase, plane],
        np.add.reduceat(points.weight[kept], starts) / counts,
        in_stack[plane],
        np.add.reduceat(points_mm @ up, starts) / counts,
        up,
        Points(
            points_mm[chosen], points.kinds[kept[chosen]], phase[section], plane[section], weight
        ),
        section,
        axes[plane],
        reach_mm,
        *filled,
    )
