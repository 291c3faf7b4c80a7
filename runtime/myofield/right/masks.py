"""The right ventricle's edge in label maps and in the segmenters' masks."""

import numpy as np

from myofield.backends.interface import Backend
from myofield.bundle.crop_space import WALL
from myofield.contours.label_maps import View, trace_label_maps
from myofield.contours.tracing import Source, Tracing
from myofield.contours.volumes import resliced
from myofield.data.study import LabelMap, Labels, Plane, Study
from myofield.errors import InputError
from myofield.geometry.slices import (
    LENGTHWISE_COSINE,
    plane_axes,
    slice_axis,
    slice_normal,
)
from myofield.segment.segmentation import Segmentation

CUT_VOXEL_MM = np.array([1.5, 1.5, 4.0])
"""Of the short-axis slices that a volume is cut into."""
CUT_REACH_MM = np.array([135, 135, 100])
"""Of those, from the left ventricle's middle. The largest right ventricles reach 110 mm."""
MOST_CUT_MM = 45
"""Of a contour that may run along a label map's border. One cropped to the heart touches less."""


def _short_axis_cuts(volume: LabelMap, middle: Plane) -> LabelMap:
    affine, axes = np.eye(4), np.vstack([plane_axes(middle.normal), middle.normal])
    affine[:3, :3], affine[:3, 3] = axes.T * CUT_VOXEL_MM, middle.origin_mm - CUT_REACH_MM @ axes
    return resliced(volume, affine, tuple((2 * CUT_REACH_MM / CUT_VOXEL_MM).astype(int)))


def _view(phase: int, drawn: LabelMap, label: int, source: Source, middle: Plane) -> View:
    """The cavity as a stack's only label. Where it meets the image's border it has no weight."""
    if (axis := slice_axis(drawn.labels.shape, drawn.voxel_to_patient)) is None:
        drawn, axis = _short_axis_cuts(drawn, middle), 2
    mask = drawn.labels == label
    slices = np.moveaxis(mask, axis, 0)
    pixel_mm = np.linalg.norm(np.delete(drawn.voxel_to_patient[:3, :3], axis, 1), axis=0).mean()
    cut_mm = pixel_mm * (
        slices[:, [0, -1]].sum(axis=(1, 2)) + slices[..., [0, -1]].sum(axis=(1, 2))
    )
    crosswise = abs(slice_normal(drawn.voxel_to_patient, axis) @ middle.normal) > LENGTHWISE_COSINE
    if crosswise and cut_mm.max() > MOST_CUT_MM:
        raise InputError(f"it leaves the field of view in phase {phase}")
    weights = np.pad(np.ones(np.subtract(slices.shape[1:], 2).clip(0), "f"), 1)
    return View(phase, LabelMap(mask * np.uint8(WALL), drawn.voxel_to_patient), source, weights)


def trace_masks(
    backend: Backend, study: Study, segmented: Segmentation, label: int | None, middle: Plane
) -> Tracing | None:
    """As `trace_right`, without the study's points."""
    network = Source.CT_SEGMENTER if segmented.predictions else Source.CINE_SEGMENTER
    views = []
    for index, phase in enumerate(study.phases):
        views += [_view(index, mask, 1, network, middle) for mask in segmented.right.get(index, ())]
        if label:
            views += [
                _view(index, drawn, label, Source.DRAWN, middle) for drawn in phase.label_maps
            ]
    views = [view for view in views if view.map.labels.any()]
    return trace_label_maps(backend, views, len(study.phases), Labels(WALL)) if views else None
