"""Short-axis MR images to label maps."""

from dataclasses import replace
from itertools import compress

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.crop_space import CAVITY, WALL
from myofield.errors import InputError
from myofield.segment.crops import Crop, Slice, classify
from myofield.segment.rings import Ring, find_ring
from myofield.segment.search import locate
from myofield.segment.vetting import believed, check_ventricle, steadied
from myofield.slices import LEAST_SLICES, PARALLEL_COSINE, plane_axes, slice_axis
from myofield.study import LabelMap, Labels, Phase, Study, check_size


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
    return replace(study, phases=tuple(phases), labels=Labels(WALL, CAVITY))
