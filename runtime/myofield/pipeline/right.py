"""Add the right ventricle to the left's result. Whatever goes wrong with it, the left is given."""

from dataclasses import replace

import numpy as np

from myofield.backends.interface import Backend
from myofield.bundle.loading import Bundle
from myofield.contours.tracing import Tracing
from myofield.data.model import HeartModel, RightModel
from myofield.data.reconstruction import CavityMesh
from myofield.data.study import Plane
from myofield.errors import InputError
from myofield.motion.tracking import Motion
from myofield.pipeline.animation import Animation, animate, at_output_phases
from myofield.pipeline.modelling import Findings
from myofield.right.meshing import mesh_right
from myofield.right.modelling import epicardium_mm, model_right, right_cycle, right_networks
from myofield.right.tracing import trace_right, valve_points, without_planes
from myofield.right.unrolling import Unrolling, dome_pose

NOT_ASKED_FOR = "it was switched off"
OTHER_NETWORKS = "the right ventricle was fitted with networks that this bundle lacks"


def without_right(left: Animation, reason: str) -> Animation:
    evidence = replace(left.model.evidence, why_no_right_ventricle=reason)
    return left._replace(model=replace(left.model, evidence=evidence, right_ventricle=None))


def _left_out(findings: Findings) -> list[Plane]:
    """The slices that were struck out, or that beat out of step."""
    given, taken = findings.revision.tracing, findings.contours.tracing
    dropped = given.source.any(axis=0) & ~taken.source.any(axis=0)
    return [given.planes[n] for n in (*np.flatnonzero(dropped), *findings.revision.struck_out)]


def with_right(
    backend: Backend, bundle: Bundle, left: Animation, findings: Findings
) -> tuple[Animation, Tracing | None]:
    """The acquired phases with the right ventricle or the reason for none, and its contours."""
    if not bundle.right:
        return without_right(left, "the bundle has no networks for it"), None
    study, septum = findings.study, findings.contours.tracing.septum
    label = (study.labels and study.labels.right_ventricle) or (septum and septum.label)
    middle = Plane(left.model.ed_to_patient[3], findings.registration.stack.up)
    try:
        tracing = trace_right(backend, study, findings.revision.segmented, label or None, middle)
        if (tracing := findings.revision.of_the_right(tracing)) is None:
            return without_right(left, findings.revision.segmented.why_no_right), None
        tracing = without_planes(tracing, _left_out(findings))
        model, mesh = model_right(
            backend,
            bundle.right,
            tracing,
            valve_points(study),
            left=left.model,
            left_meshes=left.meshes,
            left_timing=findings.registration.timing,
            doubt_ml=findings.revision.segmented.right_doubt_ml,
        )
    except InputError as error:
        return without_right(left, str(error)), None
    return left._replace(model=replace(left.model, right_ventricle=model), right=mesh), tracing


def can_mesh(bundle: Bundle, right: RightModel) -> bool:
    """Whether the bundle has the networks that the codes belong to."""
    sizes = {right.shape_code.size, right.motion_codes.shape[1]}
    return bundle.right is not None and (right.networks, *sizes) == (
        bundle.right.networks,
        bundle.right.priors.shape_mean.size,
    )


def _meshed(backend: Backend, output: Animation, right: RightModel) -> tuple[CavityMesh, Unrolling]:
    unrolling = Unrolling(epicardium_mm(output.meshes), right.axes)
    networks, cycle = right_networks(backend), right_cycle(output.model, right)
    return mesh_right(networks, right.shape_code, right.unit_mm, unrolling, cycle), unrolling


def right_mesh(backend: Backend, output: Animation) -> CavityMesh | None:
    """The right ventricle at the phases of a model's result."""
    right = output.model.right_ventricle
    return output.right or (_meshed(backend, output, right)[0] if right else None)


def right_motion(backend: Backend, bundle: Bundle, model: HeartModel) -> Motion:
    """The motion of a model's right ventricle, which rides on the left's wall."""
    if not (right := model.right_ventricle):
        raise InputError("the model has no right ventricle")
    if not can_mesh(bundle, right):
        raise InputError(OTHER_NETWORKS)
    acquired = animate(backend, bundle.priors, model, complete=False)
    output = at_output_phases(backend, bundle.priors, acquired, None)
    (mesh, unrolling), pose = _meshed(backend, output, right), dome_pose(right.unit_mm)
    return Motion(
        right_networks(backend),
        right_cycle(model, right),
        lambda points_mm, phase: pose.patient_to_ed(unrolling.unroll(points_mm, phase)),
        lambda points, phases: unrolling.roll(pose.ed_to_patient(points), phases[:, None]),
        mesh.vertices_mm.reshape(-1, 3),
    )
