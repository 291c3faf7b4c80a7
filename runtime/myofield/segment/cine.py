"""Short-axis MR images to label maps."""

from itertools import compress

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.bundle.crop_space import CAVITY, SIDE, WALL
from myofield.data.limits import check_size
from myofield.data.study import LabelMap, Labels, Phase, Study
from myofield.errors import InputError
from myofield.geometry.affine import apply_affine
from myofield.geometry.slices import (
    BEYOND_SEPTUM_MM,
    LEAST_SLICES,
    PARALLEL_COSINE,
    Slice,
    plane_axes,
    slice_axis,
)
from myofield.segment.crops import Crop, classify
from myofield.segment.rings import Ring, find_ring
from myofield.segment.search import locate
from myofield.segment.vetting import believed, check_ventricle, steadied

LEAST_AGREEMENT = 0.8
"""The length of the mean of the slices' unit directions."""


def _stack(phase: Phase) -> list[Slice]:
    """The most slices that are parallel, in order. The segmenter knows no other view."""
    slices: list[Slice] = []
    for image in phase.images:
        if (axis := slice_axis(image.pixels.shape, image.voxel_to_patient)) is None:
            raise InputError(
                "the image is a 3D volume, but not CT in Hounsfield units, and MR is segmented "
                "only as a stack of short-axis slices: give its label map"
            )
        check_size(views=len(slices) + image.pixels.shape[axis])
        slices += Slice.all_of(image, axis)
    normals = np.array([own.normal for own in slices])
    parallel = np.abs(normals @ normals.T) > PARALLEL_COSINE
    members = np.flatnonzero(parallel[parallel.sum(axis=1).argmax()])
    if len(members) < LEAST_SLICES:
        raise InputError(f"a phase has fewer than {LEAST_SLICES} parallel images")
    normal = normals[members[0]] * np.sign(normals[members[0]] @ (1, 1e-2, 1e-4))
    return sorted((slices[i] for i in members), key=lambda own: own.middle_mm @ normal)


def _label_map(crop: Crop, ring: Ring, kept: bool) -> LabelMap:
    return LabelMap(ring.labels[..., None] * kept, crop.voxel_to_patient)


def _right_ventricle(crops: list[list[Crop]], rings: list[list[Ring]], kept: Array) -> Array | None:
    """A point far beyond the septum, if the middle slices agree on where that is."""
    middles = []
    for phase in zip(crops, rings, kept, strict=True):
        own = [(crop, ring) for crop, ring, believed in zip(*phase, strict=True) if believed]
        middles += own[len(own) // 4 : len(own) * 3 // 4 + 1]
    seen = [
        ring.right_mm / np.linalg.norm(ring.right_mm)
        for _, ring in middles
        if ring.right_mm is not None
    ]
    if (
        2 * len(seen) < len(middles)
        or np.linalg.norm(toward := np.mean(seen, axis=0)) < LEAST_AGREEMENT
    ):
        return None
    crop = middles[0][0]
    return (
        apply_affine(crop.voxel_to_patient, (SIDE / 2, SIDE / 2, 0))
        + BEYOND_SEPTUM_MM * toward @ crop.axes
    )


def segment(backend: Backend, study: Study) -> Study:
    """The study with a label map for each image of its short-axis stack."""
    stacks = [_stack(phase) if phase.images else [] for phase in study.phases]
    first = next(stack for stack in stacks if stack)
    normal = first[0].normal * np.sign(first[0].normal @ (first[-1].middle_mm - first[0].middle_mm))
    if not normal.any() or any(abs(s[0].normal @ normal) < PARALLEL_COSINE for s in stacks if s):
        raise InputError("the images are not one stack of slices that all phases share")
    axes = plane_axes(normal)
    centre_mm = locate(backend, first, axes)
    crops = [[Crop(own, axes, centre_mm) for own in stack] for stack in stacks]
    found = iter(classify(backend, [crop for own in crops for crop in own], find_ring))
    rings = [[next(found) for _ in own] for own in crops]
    kept: Array = [believed(own) if own else [] for own in rings]
    if len({len(own) for own in rings}) == 1:
        kept = steadied(np.array(kept), rings)
    check_ventricle([list(compress(*own)) for own in zip(rings, kept, strict=True) if own[0]])
    phases = (Phase(tuple(map(_label_map, *own))) for own in zip(crops, rings, kept, strict=True))
    right_mm = study.right_ventricle_mm
    if right_mm is None:
        right_mm = _right_ventricle(crops, rings, kept)
    return study.stating(
        phases=tuple(phases), labels=Labels(WALL, CAVITY), right_ventricle_mm=right_mm
    )
