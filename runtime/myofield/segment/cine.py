"""Cine MR images to outlines of the ventricle."""

from collections.abc import Sequence
from itertools import compress, product

import numpy as np

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.bundle.crop_space import SIDE
from myofield.data.limits import check_size
from myofield.data.study import LabelMap, Phase
from myofield.errors import InputError
from myofield.geometry.affine import apply_affine
from myofield.geometry.slices import (
    BEYOND_SEPTUM_MM,
    LEAST_SLICES,
    STACK_COSINE,
    Slice,
    middles_mm,
    plane_axes,
    slice_axis,
)
from myofield.segment.crops import Crop, classify
from myofield.segment.doubt import slabs_ml
from myofield.segment.long_axis import segment_long_axis
from myofield.segment.right import LEAVES_THE_IMAGE, doubt_ml, in_the_stack, leaves_the_image
from myofield.segment.rings import Ring
from myofield.segment.search import NO_HEART, locate, on_lattice, searched_crops
from myofield.segment.segmentation import Outline, Segmentation
from myofield.segment.vetting import believed, check_confidence, check_ventricle, looks_empty
from myofield.segment.voids import check_signal

LEAST_AGREEMENT = 0.8
"""The length of the mean of the slices' unit directions."""
MOST_LOST_SHARE = 0.1
"""Of the phases. With more, ED or ES could be among them without the rest showing it."""
NEXT_SLICE_MM = 1.0
"""How far one more slice may move the ventricle's middle."""


def _stack(phase: Phase) -> tuple[list[Slice], list[Slice]]:
    """The most slices that are parallel, in order, and the others."""
    slices: list[Slice] = []
    for image in phase.images:
        if (axis := slice_axis(image.pixels.shape, image.voxel_to_patient)) is None:
            raise InputError(
                "the image is a 3D volume, but not CT in Hounsfield units, and MR is segmented "
                "only as a stack of short-axis slices: give its label map"
            )
        check_size(views=len(slices) + image.pixels.shape[axis])
        slices += Slice.all_of(image.pixels, image.voxel_to_patient, axis)
    grids = np.array([own.voxel_to_patient[:3] for own in slices])
    normals = np.cross(grids[..., 0], grids[..., 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    parallel = np.abs(normals @ normals.T) > STACK_COSINE
    members = np.flatnonzero(parallel[parallel.sum(axis=1).argmax()])
    if len(members) < LEAST_SLICES:
        raise InputError(
            f"the short-axis stack is missing: a phase has under {LEAST_SLICES} parallel images"
        )
    normal = normals[members[0]] * np.sign(normals[members[0]] @ (1, 1e-2, 1e-4))
    order = members[np.argsort(middles_mm(slices)[members] @ normal, kind="stable")].tolist()
    return [slices[i] for i in order], [own for i, own in enumerate(slices) if i not in order]


def _shared_axes(stacks: Sequence[list[Slice]]) -> Array:
    """(2, 3): down and across the crops of every phase's stack."""
    first = max(stacks, key=len)
    normal = first[len(first) // 2].normal
    normal = normal * np.sign(normal @ (first[-1].middle_mm - first[0].middle_mm))
    if not normal.any() or any(abs(s[len(s) // 2].normal @ normal) < STACK_COSINE for s in stacks):
        raise InputError("the images are not one stack of slices that all phases share")
    return plane_axes(normal)


def _outlines(crops: list[Crop], rings: list[Ring], kept: Array) -> tuple[Outline, ...]:
    """Of the believed rings, and the slices that show no wall. The others stay unseen."""
    return tuple(
        crop.outline(ring._replace(labels=ring.labels * believed))
        for crop, ring, believed in zip(crops, rings, kept, strict=True)
        if believed or (looks_empty(ring) and np.ptp(crop.source.pixels) > 0)
    )


def _cavity_doubt_ml(stack: list[Slice], rings: list[Ring], struck_out: Sequence[int]) -> float:
    """Summed over one phase's slices, since they err alike."""
    areas_mm2 = [ring.doubt_mm2 * (k not in struck_out) for k, ring in enumerate(rings)]
    return float(slabs_ml(stack, areas_mm2).sum())


def _right_ventricle(
    crops: list[list[Crop]], rings: list[list[Ring]], kept: list[Array]
) -> Array | None:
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


def _right_bulk(crops: list[Crop], rings: list[Ring]) -> Array | None:
    """The crops' middle, at the height of the right ventricle's centroid in one phase."""
    areas = [np.count_nonzero(ring.right.mask) for ring in rings]
    centres_mm = [apply_affine(crop.voxel_to_patient, (SIDE / 2, SIDE / 2, 0)) for crop in crops]
    return np.average(centres_mm, axis=0, weights=areas) if any(areas) else None


def _right_sections(views: tuple[Outline, ...]) -> tuple[LabelMap, ...]:
    """Its masks in long axis, sorted by place. Its fit samples their points in the order given."""
    masks = [view.right for view in views if view.right]
    return tuple(sorted(masks, key=lambda mask: mask.voxel_to_patient[:3, 2].tolist()))


def _cuts_the_right(stack: list[Slice], masks: Sequence[LabelMap]) -> bool:
    imaged = (source for source in stack if np.ptp(source.pixels) > 0)
    pairs = zip(masks, imaged, strict=True)
    return any(
        leaves_the_image(m, source.pixels.shape, source.voxel_to_patient) for m, source in pairs
    )


def segment_cine(
    backend: Backend,
    phases: dict[int, Phase],
    *,
    finds_valves: bool,
    right_ventricle: bool,
    struck_out: Sequence[int] = (),
) -> Segmentation:
    """Outline the ventricle in the images of these phases, by their numbers.

    The long-axis images join in if the segmenter `finds_valves`. Raises `InputError` unless most
    phases of the short-axis stack show the ventricle. Slices that are `struck_out` may be spoilt.
    """
    stacks, others = zip(*map(_stack, phases.values()), strict=True)
    first, axes = max(stacks, key=len), _shared_axes(stacks)
    centre_mm = on_lattice(locate(backend, first, axes))
    crops = [[Crop(own, axes, centre_mm) for own in stack] for stack in stacks]
    found = iter(classify(backend, [crop for own in crops for crop in own]))
    rings = [[next(found) for _ in own] for own in crops]
    kept = [believed(own) for own in rings]
    lost = [index for index, own in zip(phases, kept, strict=True) if not own.any()]
    if len(lost) > MOST_LOST_SHARE * len(phases):
        raise InputError(NO_HEART)
    check_ventricle([list(compress(*own)) for own in zip(rings, kept, strict=True) if own[1].any()])
    check_signal(backend, crops, rings, kept, struck_out)
    check_confidence(rings, kept, struck_out)
    short = dict(zip(phases, map(_outlines, crops, rings, kept), strict=True))
    short = {index: own for index, own in short.items() if index not in lost}
    beside = {index: own for index, own in zip(phases, others, strict=True) if index in short}
    long, views = segment_long_axis(backend, beside, short, finds_valves=finds_valves)
    masks = in_the_stack(backend, crops, rings, kept) if right_ventricle else []
    if is_cut := bool(masks) and _cuts_the_right(stacks[0], masks[0]):
        masks = []
    right = {
        index: own + _right_sections(long.get(index, ()))
        for index, own in zip(phases, masks, strict=False)
        if index in short
    }
    notes = [f"No ventricle was found in the images of phase {index}." for index in lost]
    notes += [
        f"Long-axis view {index} was left out: {view.reason}."
        for index, view in enumerate(views)
        if not view.used
    ]
    return Segmentation(
        {index: own + long.get(index, ()) for index, own in short.items()},
        tuple(own.plane for own in first),
        doubt_ml={
            index: _cavity_doubt_ml(stack, found, struck_out)
            for index, stack, found in zip(phases, stacks, rings, strict=True)
        },
        right_ventricle_mm=_right_ventricle(crops, rings, kept),
        right_bulk_mm=_right_bulk(crops[0], rings[0]),
        right=right,
        why_no_right=LEAVES_THE_IMAGE if is_cut else Segmentation.why_no_right,
        right_doubt_ml=dict(zip(phases, map(doubt_ml, crops, rings), strict=True)) if right else {},
        long_axis_views=views,
        notes=tuple(notes),
    )


def prepare_for_next_slice(backend: Backend, phases: dict[int, Phase]) -> None:
    """Classify the crops that these phases may need, and do not yet, once they have one more slice.

    It changes which slices are searched, and may move the crops to a neighbouring place.
    """
    stacks = [_stack(phase)[0] for phase in phases.values()]
    first, axes = max(stacks, key=len), _shared_axes(stacks)
    classify(backend, [c for source in first for c in searched_crops(source, axes, 1)])
    middle_mm = locate(backend, first, axes)
    steps = product((-NEXT_SLICE_MM, NEXT_SLICE_MM), repeat=2)
    places = np.unique([on_lattice(middle_mm + step) for step in steps], axis=0)
    for centre_mm in sorted(places, key=lambda place: float(np.linalg.norm(place - middle_mm))):
        crops = [Crop(source, axes, centre_mm) for stack in stacks for source in stack]
        classify(backend, crops)
