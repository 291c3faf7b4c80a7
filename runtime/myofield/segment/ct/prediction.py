"""Contrast CT to a mask and a point cloud for each phase."""

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.bundle import ct_space
from myofield.bundle.crop_space import CAVITY, WALL
from myofield.bundle.loading import Bundle
from myofield.data.reconstruction import CtPrediction
from myofield.data.study import LabelMap, Phase, PointSet
from myofield.errors import InputError
from myofield.segment.ct.edges import match_cloud
from myofield.segment.ct.resampling import Scan, resampled
from myofield.segment.ct.right import right_masks
from myofield.segment.ct.search import Location, candidates, locate, predicted
from myofield.segment.ct.vetting import check_cloud, check_image
from myofield.segment.segmentation import Outline, Segmentation

THICKEST_SLICE_MM = 5.5
"""The networks have seen none over 5 mm."""


def mask_labels(masks: Array) -> Array:
    """PC-U Net's shares (2, X, Y, Z) as the labels of their largest piece."""
    wall, cavity = masks[ct_space.WALL], masks[ct_space.CAVITY]
    pieces, _ = ndimage.label(solid := wall + cavity > 0.5)
    solid &= pieces == np.bincount(pieces[solid], minlength=1).argmax()
    return np.where(wall > cavity, np.uint8(WALL), np.uint8(CAVITY)) * solid


def _predict(
    backend: Backend, scan: Scan, location: Location, shape: tuple[int, ...], phase: int
) -> tuple[CtPrediction, PointSet]:
    matrix = ct_space.crop_matrix(location.pose, shape)
    hounsfield = resampled(backend, scan, matrix, shape)
    masks, cloud = predicted(backend, "ct_pcunet", hounsfield)
    mask, cloud_mm = LabelMap(mask_labels(masks), matrix), location.pose.ed_to_patient(cloud)
    check_image(hounsfield, mask)
    match = match_cloud(cloud_mm, mask)
    check_cloud(match.distances_mm, mask)
    return CtPrediction(phase, cloud_mm, mask), match.points


def segment_ct(
    backend: Backend, bundle: Bundle, phases: dict[int, Phase], *, right_ventricle: bool
) -> Segmentation:
    """Run PC-U Net on the scan of each of these phases, by their numbers."""
    side = bundle.vectors["ct_locate"]["volumes"].shape[2]
    shape = bundle.vectors["ct_pcunet"]["volumes"].shape[2:]
    scans = {index: phase.ct for index, phase in phases.items() if phase.ct}
    for scan in scans.values():
        if (mm := np.linalg.norm(scan.voxel_to_patient[:3, :3], axis=0).max()) > THICKEST_SLICE_MM:
            raise InputError(
                f"the CT slices are {mm:.1f} mm apart; the limit is {THICKEST_SLICE_MM}"
            )
    uploaded = {(first := next(iter(scans))): Scan.of(backend, scans[first])}
    centres_mm, right = candidates(backend, uploaded[first], side), {}
    why_no_right = "in CT it needs the cine segmenter, which the bundle lacks"
    if with_right := right_ventricle and "segment" in bundle.graphs:
        why_no_right = "it could not be outlined: it may lack contrast, or leave the scan"

    def one(phase: int) -> tuple[Location, CtPrediction, PointSet]:
        scan = uploaded.pop(phase, None) or Scan.of(backend, scans[phase])
        try:
            location = locate(backend, scan, centres_mm, side)
            found = _predict(backend, scan, location, shape, phase)
        except InputError as error:
            raise InputError(f"phase {phase}: " * (len(phases) > 1) + str(error)) from None
        if with_right:
            right[phase] = right_masks(backend, scan, location)
        return location, *found

    locations, predictions, clouds = zip(*backend.map(one, list(scans)), strict=True)
    right = dict(sorted(right.items()))
    return Segmentation(
        {own.phase: (Outline(own.mask),) for own in predictions},
        clouds=dict(zip(scans, clouds, strict=True)),
        right_ventricle_mm=max(locations, key=lambda own: own.weight).right_ventricle_mm,
        right={phase: masks for phase, (masks, _) in right.items()},
        right_doubt_ml={phase: doubt_ml for phase, (_, doubt_ml) in right.items()},
        why_no_right=why_no_right,
        predictions=predictions,
    )
