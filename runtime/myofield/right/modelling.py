"""From a study, and its left ventricle's result, to the right ventricle's model and meshes."""

from dataclasses import replace

import numpy as np

from myofield.arrays import Array, lengths
from myofield.backends.interface import Backend
from myofield.backends.views import Prefixed
from myofield.bundle.loading import RightPriors
from myofield.contours.tracing import Source, Tracing
from myofield.data.model import Cycle, HeartModel, RightModel
from myofield.data.reconstruction import CavityMesh
from myofield.errors import InputError
from myofield.geometry.ed_space import Pose
from myofield.measure.volumes import enclosed_ml
from myofield.motion.completion import blend
from myofield.register.timing import Timing
from myofield.right import judging
from myofield.right.fitting import fit_right
from myofield.right.meshing import mesh_right
from myofield.right.observing import observe_right
from myofield.right.sections import find_sections
from myofield.right.timing import right_timing
from myofield.right.unrolling import Unrolling, facing_axes, middles_mm
from myofield.surface import Meshes

FARTHEST_MM = 160
"""From the left ventricle's middle. No right ventricle reaches so far."""
LEAST_POINTS = 4
"""Of a contour that encloses anything."""
LEAST_SLICE_SHARE = 0.4
"""Of the slices that show it in a usual phase. A phase with fewer was lost or not finished."""


def right_networks(backend: Backend) -> Backend:
    """The backend, with each graph's name standing for the right ventricle's graph."""
    return Prefixed(backend, "right_")


def epicardium_mm(left: Meshes) -> Array:
    """(T, V, 3): the vertices of the left ventricle's epicardium."""
    return left.vertices_mm[:, left.inner_count :]


def codes_at(tau: Array, known_tau: Array, known_codes: Array) -> Array:
    """Motion codes (N, Km) at any phases, between those (K, Km) on either side.

    A code holds logarithms of stretches, and it is the stretches that are blended.
    """
    if np.array_equal(tau, known_tau):
        return known_codes
    weights = blend(tau, known_tau, np.exp(3 * known_codes.mean(axis=1)))
    return np.log(weights @ np.exp(known_codes.astype(float)))


def right_cycle(model: HeartModel, right: RightModel) -> Cycle:
    """The phases of the model's result, with the right ventricle's codes."""
    known = model.acquired.observed > 0
    codes = codes_at(model.shown.tau, model.acquired.tau[known], right.motion_codes[known])
    return replace(model.shown, motion_codes=codes)


def _usable(tracing: Tracing, left: Timing, middle_mm: Array) -> Tracing:
    """Without stray points, cuts that enclose nothing, and phases that show only a scrap of it."""
    points = tracing.points.where(lengths(tracing.points.points_mm - middle_mm) < FARTHEST_MM)
    counts = np.zeros(tracing.source.shape, int)
    np.add.at(counts, (points.phase, points.plane), 1)
    cuts = (counts >= LEAST_POINTS) & left.observed[:, None]
    if (slices := cuts.sum(axis=1)).max() < 2:
        raise InputError("no two slices show it beside the left ventricle")
    cuts[slices < max(2, LEAST_SLICE_SHARE * np.median(slices[slices > 0]))] = False
    return replace(tracing, points=points.where(cuts[points.phase, points.plane]))


def model_right(
    backend: Backend,
    bundled: RightPriors,
    tracing: Tracing,
    valves_mm: list[Array],
    *,
    left: HeartModel,
    left_meshes: Meshes,
    left_timing: Timing,
    doubt_ml: dict[int, float],
) -> tuple[RightModel, CavityMesh]:
    """Fit the traced contours beside the left ventricle, and mesh the acquired phases.

    `doubt_ml` is as in `Segmentation`. Raises `InputError` unless they determine a ventricle.
    """
    pose = Pose.of(left.ed_to_patient)
    tracing = _usable(tracing, left_timing, pose.origin_mm)
    sections = find_sections(tracing, left.evidence.slice_shifts, pose.axes[2])
    shown = np.bincount(sections.phase[sections.in_stack], minlength=len(valves_mm)) > 0
    ends = ed, es = judging.nearest_extremes(shown, left_timing)
    spacing_mm = judging.stack_spacing_mm(sections, ed)

    wall_mm, points = epicardium_mm(left_meshes), sections.points
    axes = facing_axes(points.points_mm[points.phase == es] - middles_mm(wall_mm)[es], pose.axes)
    unrolling = Unrolling(wall_mm, axes)
    seen = observe_right(sections, valves_mm, unrolling, spacing_mm, ed)
    judging.check_whole(sections, seen, pose, spacing_mm, ed)

    networks, cycle = right_networks(backend), left.acquired
    fitted = fit_right(networks, bundled.priors, seen, right_timing(sections, left_timing, shown))
    codes = codes_at(cycle.tau, cycle.tau[shown], fitted.motion_codes[shown])
    mesh = mesh_right(
        networks, fitted.shape_code, seen.unit_mm, unrolling, replace(cycle, motion_codes=codes)
    )
    volumes_ml = enclosed_ml(backend, mesh.vertices_mm[ends], mesh.faces)
    judging.check_fit(
        fitted.distance_mm, volumes_ml, judging.most_enclosed_ml(sections, spacing_mm, ed)
    )
    source = Source(int(np.bincount(sections.source.clip(max=Source.DRAWN)).argmax()))
    doubts_ml = np.array([doubt_ml.get(end, 0) for end in ends]) * (source != Source.DRAWN)
    errors = judging.right_uncertainty(
        source, volumes_ml, spacing_mm * seen.lid_mm2[ends] / 1000, doubts_ml
    )
    model = RightModel(
        bundled.networks, fitted.shape_code, axes, seen.unit_mm, codes, errors, fitted.distance_mm
    )
    return model, mesh
