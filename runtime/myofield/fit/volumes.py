"""The model's volumes at ED and ES, with their derivatives, from rays and with no mesh."""

from functools import partial
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.fit.residuals import by_shape_and_pose, in_ed_space, linearise
from myofield.fit.unknowns import Problem, State
from myofield.geometry.ed_space import BASE, ENDO, EPI
from myofield.geometry.slices import even_directions
from myofield.observe import Scene
from myofield.observe.observations import Kind

RAYS = 96
"""From the middle of the cavity. They give a volume to about one per cent."""
RADII = np.array([0, 0.12, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0, 1.2, 1.45, 1.8])
"""In ED-space units, at which a ray looks for each surface. A step of Newton's method follows."""
LEAST_INCIDENCE = 0.25
"""The least rise of a field along a ray, so that one which grazes a surface counts for little."""


class Volumes(NamedTuple):
    """The cavity at ED and at ES, then the wall at each. With one phase, ES is ED."""

    ml: Array
    """(4,)"""
    derivatives: Array
    """(4, N), by the unknowns, if they were asked for."""


class Gauge:
    """Measures a fit as it goes."""

    def __init__(self, problem: Problem, scene: Scene) -> None:
        timing, seen, put = scene.timing, scene.observations, problem.backend.to_device
        phases = np.array(timing.extremes)
        inner = (seen.kind == Kind.CONTOUR.value) & (seen.structure == ENDO)
        centres_mm = [
            seen.where(inner & (seen.phase == p)).place_mm.mean(axis=1) for p in phases.tolist()
        ]
        self._problem, self._phases = problem, put(phases)
        self._centres = put(scene.pose.patient_to_ed(np.array(centres_mm)))
        self._rays, self._radii = put(even_directions(RAYS)), put(RADII)
        self._surfaces = put(np.repeat(np.eye(3)[[ENDO, EPI]], RAYS, axis=0))
        self._base, self._so_far = put(np.eye(3)[BASE]), put(np.tri(len(RADII) - 1).T)
        self._ml = put(4 * np.pi / RAYS * scene.pose.unit_mm.prod() / 1000)

    def _crossings(self, state: State, ends: slice) -> tuple[Array, Array]:
        """Where each ray leaves the cavity, and then the wall (n, 2 * RAYS); and by which field."""
        problem, xp, phases = self._problem, self._problem.xp, self._phases[ends]
        points = self._centres[ends, None, None, :] + self._rays[:, None, :] * self._radii[:, None]
        (at_ed,) = problem.backend.run(
            "motion",
            points=in_ed_space(state, xp.reshape(points, (phases.shape[0], -1, 3)))[1],
            motion_codes=xp.take(state.motion_codes, phases, axis=0),
            tau=xp.take(problem.tau, phases),
        )
        (fields,) = problem.backend.run(
            "shape", points=xp.reshape(at_ed, (1, -1, 3)), shape_code=state.shape_code
        )
        fields = xp.reshape(fields, points.shape)
        side = xp.concat([fields[..., ENDO], fields[..., EPI]], axis=1)
        base = xp.concat([fields[..., BASE]] * 2, axis=1)
        outside = xp.maximum(side, base)
        # The share of each span between two radii that the ray covers before it first leaves.
        near, far = outside[..., :-1], outside[..., 1:]
        still_within = xp.astype(xp.astype(near > 0, xp.float32) @ self._so_far == 0, xp.float32)
        covered = still_within * xp.where(
            far > 0, near / xp.minimum(near - far, -1e-6), still_within
        )
        lead = base - side
        by_base = (lead[..., 0] + xp.sum(covered * (lead[..., 1:] - lead[..., :-1]), axis=-1)) > 0
        field = xp.where(by_base[..., None], self._base, self._surfaces)
        return covered @ (self._radii[1:] - self._radii[:-1]), field

    def _enclosed(self, state: State, ends: slice, *, derivatives: bool) -> Array:
        """(n, 2, 1 + N): within each surface at n ends of the beat, in units of `_ml`.

        The N derivatives may be left out.
        """
        problem, xp, phases = self._problem, self._problem.xp, self._phases[ends]
        radius, field = self._crossings(state, ends)
        rays, count = xp.concat([self._rays] * 2), phases.shape[0]
        points = self._centres[ends, None, :] + rays * radius[..., None]
        at = linearise(problem, state, phases, points, field, with_shape=derivatives)
        rise = xp.maximum(xp.sum(at.by_points * rays, axis=-1), LEAST_INCIDENCE)
        radius = xp.maximum(radius - at.value / rise, 0.0)
        cones = xp.sum(xp.reshape(radius**3 / 3, (count, 2, RAYS)), axis=2, keepdims=True)
        if not derivatives:
            return cones
        by_radius = xp.reshape(-(radius**2) / rise, (count, 2, 1, RAYS))

        def summed(by_unknowns: Array) -> Array:
            return (by_radius @ xp.reshape(by_unknowns, (count, 2, RAYS, -1)))[:, :, 0, :]

        curves = xp.take(problem.curves, phases, axis=0)
        by_amounts = (
            curves[:, None, :, None] * (summed(at.by_motion) @ problem.modes)[:, :, None, :]
        )
        columns = [
            cones,
            *map(summed, by_shape_and_pose(problem, at)),
            xp.zeros((count, 2, problem.shared - problem.pose.stop), dtype=xp.float32),
            xp.take(xp.reshape(by_amounts, (count, 2, -1)), problem.motion_index, axis=2),
        ]
        return xp.concat(columns, axis=2)

    def __call__(self, state: State, *, derivatives: bool = True) -> Volumes:
        backend, xp = self._problem.backend, self._problem.xp
        measure = partial(self._enclosed, state, derivatives=derivatives)
        within = self._ml * xp.concat(
            backend.map(measure, backend.phase_batches(2, RAYS * len(RADII)))
        )
        table = xp.concat([within[:, 0, :], within[:, 1, :] - within[:, 0, :]])
        return Volumes(table[:, 0], table[:, 1:] if derivatives else None)
