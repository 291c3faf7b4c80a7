"""A study to endocardial and epicardial contours, sorted by phase and plane."""

from dataclasses import dataclass, field

import numpy as np

from myofield.arrays import Array
from myofield.contours.planes import trace_points
from myofield.contours.rings import Rings, false_cavities, measure_rings
from myofield.contours.surfaces import INNER, LONE, OUTER, split_surfaces
from myofield.contours.tracing import Tracing
from myofield.data.study import Plane, PointKind, PointSet, Study
from myofield.errors import InputError
from myofield.geometry.ed_space import ENDO, EPI
from myofield.geometry.slices import LEAST_SLICES, PARALLEL_COSINE, plane_axes

LONG_AXIS_COSINE = 0.75
"""A plane that is closer than this to parallel with the stack does not show the base or apex."""


@dataclass(frozen=True)
class Contours:
    """N contour points of T phases on S planes."""

    position: Array
    """(N,), complex, in the axes of the point's plane."""
    phase: Array
    plane: Array
    surface: Array
    """(N,), ENDO or EPI."""
    rings: Rings
    normals: Array
    """(S, 3). Planes of the short-axis stack share one."""
    axes: Array
    """(S, 2, 3), right-handed with the normals."""
    offsets_mm: Array
    """(S,), of each plane from the origin, along its normal."""
    short_axis: Array
    """(S,), whether a plane is in the stack."""
    tracing: Tracing
    """What the contours were made from, valve points included."""
    clouds: dict[int, PointSet] = field(default_factory=dict)
    """By phase, PC-U Net's points on the two surfaces and on the rim, which lie on no plane."""

    def to_patient(self, position: Array, plane: Array) -> Array:
        """Complex positions (...) in planes (...) to points (..., 3)."""
        axes = self.axes.take(plane, axis=0)
        in_plane = (
            position.real[..., None] * axes[..., 0, :] + position.imag[..., None] * axes[..., 1, :]
        )
        return in_plane + (self.offsets_mm[:, None] * self.normals).take(plane, axis=0)

    def point_sets(self) -> tuple[PointSet, ...]:
        """One for each phase. A slice's id is its plane's index."""
        points_mm = self.to_patient(self.position, self.plane)
        kinds = np.where(self.surface == ENDO, PointKind.ENDOCARDIUM, PointKind.EPICARDIUM)
        phases = (self.phase == phase for phase in range(len(self.rings.drawn)))
        return tuple(PointSet(points_mm[own], kinds[own], self.plane[own]) for own in phases)

    @property
    def stack_normal(self) -> Array:
        return self.normals[self.short_axis.argmax()]

    @property
    def long_axis(self) -> Array:
        """(S,), whether a plane cuts the ventricle lengthwise."""
        return np.abs(self.normals @ self.stack_normal) < LONG_AXIS_COSINE


def _trace(study: Study) -> Tracing:
    if not any(phase.label_maps for phase in study.phases):
        return trace_points([phase.points or PointSet(np.empty((0, 3))) for phase in study.phases])
    if any(phase.points for phase in study.phases):
        raise InputError("the study has both label maps and points: give one or the other")
    from myofield.contours.label_maps import trace_label_maps  # scipy is slow to import

    return trace_label_maps([phase.label_maps for phase in study.phases], study.labels)


def _stack(planes: tuple[Plane, ...], points_on: Array) -> tuple[Array, Array]:
    """Normals (S, 3), made equal within the largest set of parallel planes; and that set (S,)."""
    normals = np.array([plane.normal for plane in planes])
    parallel = np.abs(normals @ normals.T) > PARALLEL_COSINE
    members = parallel[(parallel @ np.sign(points_on) + points_on / (points_on.max() + 1)).argmax()]
    found = np.count_nonzero(points_on[members])
    if found < LEAST_SLICES:
        raise InputError(
            f"the contours lie on {found} short-axis slice{'' if found == 1 else 's'}; "
            f"at least {LEAST_SLICES} are needed"
        )
    scatter = (normals[members].T * points_on[members] ** 2.0) @ normals[members]
    common = np.linalg.eigh(scatter)[1][:, -1]
    normals[members] = common * np.sign(common @ normals[members][0])
    return normals, members


def _surfaces(tracing: Tracing, position: Array, axis: Array, phases: int) -> Array:
    """ENDO, EPI or -1 for each point. `axis` (S,) is as in `split_surfaces`."""
    kinds, phase = tracing.kinds, tracing.phase
    surface = np.select(
        [kinds == PointKind.ENDOCARDIUM, kinds == PointKind.EPICARDIUM], [ENDO, EPI], -1
    )
    if (unknown := kinds == PointKind.UNLABELLED).any():
        group = phase[unknown] * len(axis) + tracing.plane[unknown]
        sides = split_surfaces(position[unknown], group, np.tile(axis, phases))
        surface[unknown] = np.select([sides == INNER, sides == OUTER], [ENDO, EPI], -1)
        # A lone outline is the wall beyond the cavity's end, unless the phase has no other kind:
        # then only the endocardium was drawn, as is usual outside ED.
        lone = np.flatnonzero(unknown)[sides == LONE]
        paired = np.bincount(phase[surface >= 0], minlength=phases)
        mostly_paired = paired > np.bincount(phase[lone], minlength=phases)
        surface[lone] = np.where(mostly_paired[phase[lone]], EPI, ENDO)
    return surface


def extract_contours(study: Study) -> Contours:
    tracing = _trace(study)
    phases, planes = len(study.phases), len(tracing.planes)
    points_on = np.bincount(tracing.plane, minlength=planes)
    normals, short_axis = _stack(tracing.planes, points_on)
    axes = np.array([plane_axes(normal) for normal in normals])
    offsets_mm = (normals * [plane.origin_mm for plane in tracing.planes]).sum(axis=1)
    position = np.einsum(
        "nk,nk->n", tracing.points_mm, (axes[:, 0] + 1j * axes[:, 1]).take(tracing.plane, axis=0)
    )
    normal = normals[short_axis.argmax()]
    lengthwise = np.abs(normals @ normal) < LONG_AXIS_COSINE
    axis = np.exp(1j * np.angle(axes @ normal @ (1, 1j))) * lengthwise
    surface = _surfaces(tracing, position, axis, phases)

    kept = surface >= 0
    position, phase, plane, surface = (
        a[kept] for a in (position, tracing.phase, tracing.plane, surface)
    )
    group, shape = (phase * planes + plane) * 2, (phases, planes, 2)
    rings = measure_rings(position, group + surface, shape)
    in_order = np.flatnonzero(short_axis)[np.argsort(offsets_mm[short_axis])]
    guessed = tracing.kinds[kept] == PointKind.UNLABELLED
    if (scraps := guessed & false_cavities(rings, in_order)[phase, plane]).any():
        surface[scraps] = EPI
        rings = measure_rings(position, group + surface, shape)
    if (rings.closed[..., ENDO] & rings.drawn[..., EPI])[:, short_axis].sum(axis=1).max() < 2:
        raise InputError(
            "no phase has two slices with both an endocardial and an epicardial ring: "
            "this is not a left ventricle's wall in short axis"
        )
    return Contours(
        position, phase, plane, surface, rings, normals, axes, offsets_mm, short_axis, tracing
    )
