"""The right ventricle's cavity in the crops that were cut for the left."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.bundle.crop_space import PIXEL_MM, SIDE, WALL
from myofield.data.study import LabelMap
from myofield.geometry.affine import apply_affine
from myofield.segment.crops import Crop, classify
from myofield.segment.doubt import slabs_ml
from myofield.segment.rings import Ring
from myofield.segment.vetting import spanned
from myofield.system.threads import in_parallel

ASIDE_MM = 28
"""By which a crop moves towards a right ventricle that leaves it. The left one stays whole."""
LEAST_AREA_MM2 = 40
"""Of a piece in one slice."""
LEAST_SECTION_MM2 = 600
"""Of a long-axis section. A smaller one only grazes the cavity."""
LEAST_CONFIDENCE = 0.85
"""Of a mask on a slice without the left ventricle. Less sure ones are mostly the atrium or fat."""
SWAY_PIXELS = 7
"""By which the cavity may leave, in any phase, the outline that it has at ED: 9 mm."""
EDGE_MM, MOST_AT_EDGE_MM2 = 4, 80
"""A cavity with more than this area so near to an image's edge goes on beyond it."""
LEAVES_THE_IMAGE = "it leaves the field of view"
CUT_PIXELS = 3
"""On a crop's border, from which the cavity is taken to go on beyond it."""


def _is_cut(mask: Array) -> bool:
    return mask[[0, -1]].sum() + mask[:, [0, -1]].sum() >= CUT_PIXELS


def _one_body(masks: Array, left: Array) -> Array:
    """Of masks (K, SIDE, SIDE), the body that has the most beside the `left` ventricle's."""
    for mask in masks:
        pieces, count = ndimage.label(mask)
        if count:
            mask &= (PIXEL_MM**2 * np.bincount(pieces.ravel()) > LEAST_AREA_MM2)[pieces]
    bodies, _ = ndimage.label(masks)
    votes = np.bincount(bodies[left.any(axis=(1, 2))].ravel(), minlength=2)
    return bodies == 1 + votes[1:].argmax()


def _believed_body(rings: list[Ring], kept: Array) -> Array:
    """(K, SIDE, SIDE), of one phase. Beyond the left ventricle's ends it must be sure."""
    left = np.array([ring.labels for ring in rings]) * kept[:, None, None]
    beside = spanned(kept)
    sure = beside | [ring.right.confidence > LEAST_CONFIDENCE for ring in rings]
    return _one_body(np.array([ring.right.mask for ring in rings]) & sure[:, None, None], left)


def _within_the_fullest(bodies: list[Array]) -> list[Array]:
    """Each phase's body, less what lies well outside that of ED: mostly the descending atrium."""
    reach = ndimage.maximum_filter(
        max(bodies, key=np.count_nonzero), (1, *[2 * SWAY_PIXELS + 1] * 2)
    )
    return [body & reach if body.shape == reach.shape else body for body in bodies]


def doubt_ml(crops: list[Crop], rings: list[Ring]) -> float:
    """The volume that one phase's masks may be wrong by, if each slice errs by itself."""
    areas_mm2 = [ring.right.doubt_mm2 for ring in rings]
    return float(np.linalg.norm(slabs_ml([crop.source for crop in crops], areas_mm2)))


def _whole_cavities(backend: Backend, crops: list[Crop], masks: list[Array]) -> list[LabelMap]:
    """Place each crop's mask in the patient. One that leaves its crop is found again in another."""
    cut = [index for index, mask in enumerate(masks) if _is_cut(mask)]
    crops, masks = list(crops), list(masks)
    for index in cut:
        toward = np.argwhere(masks[index]).mean(axis=0) - (SIDE - 1) / 2
        # By whole pixels, so that the first mask can say which piece of the second is meant.
        step = np.rint(ASIDE_MM / PIXEL_MM * toward / np.abs(toward).max())
        crops[index] = replace(crops[index], centre_mm=crops[index].centre_mm + PIXEL_MM * step)
        masks[index] = ndimage.shift(masks[index], -step, order=0)
    again = classify(backend, [crops[index] for index in cut])
    for index, mask in zip(cut, (ring.right.mask for ring in again), strict=True):
        masks[index] = ndimage.binary_propagation(masks[index] & mask, mask=mask)
    return [
        LabelMap(mask[..., None], crop.voxel_to_patient)
        for crop, mask in zip(crops, masks, strict=True)
    ]


def in_the_stack(
    backend: Backend, crops: list[list[Crop]], rings: list[list[Ring]], kept: list[Array]
) -> list[tuple[LabelMap, ...]]:
    """For each phase, the cavity's mask on every slice that has an image."""
    bodies = in_parallel(lambda phase: _believed_body(rings[phase], kept[phase]), range(len(crops)))
    chosen, masks, counts = [], [], []
    for own_crops, body in zip(crops, _within_the_fullest(bodies), strict=True):
        imaged = [k for k, crop in enumerate(own_crops) if np.ptp(crop.source.pixels) > 0]
        chosen += [own_crops[k] for k in imaged]
        masks += [body[k] for k in imaged]
        counts.append(len(imaged))
    found = iter(_whole_cavities(backend, chosen, masks))
    return [tuple(next(found) for _ in range(count)) for count in counts]


def leaves_the_image(mask: LabelMap, shape: tuple[int, ...], voxel_to_patient: Array) -> bool:
    """Whether a one-slice mask runs along the edge of a grid of two or three dimensions."""
    to_grid = np.linalg.solve(voxel_to_patient, mask.voxel_to_patient)
    places = apply_affine(to_grid, np.argwhere(mask.labels))[:, : len(shape)]
    voxel_mm = np.linalg.norm(voxel_to_patient[:3, : len(shape)], axis=0)
    to_edge_mm = np.minimum(places, np.subtract(shape, 1) - places) * voxel_mm
    return int((to_edge_mm < EDGE_MM).any(axis=1).sum()) * PIXEL_MM**2 > MOST_AT_EDGE_MM2


def beside_the_septum(crop: Crop, ring: Ring) -> LabelMap | None:
    """The cavity's mask in a long-axis crop; None if the view does not cut through it."""
    pieces, _ = ndimage.label(ring.right.mask)
    touching = np.bincount(pieces[ndimage.maximum_filter(ring.labels == WALL, 5)], minlength=2)
    mask = pieces == 1 + touching[1:].argmax()
    if not touching[1:].any() or PIXEL_MM**2 * mask.sum() < LEAST_SECTION_MM2:
        return None
    return LabelMap(mask[..., None], crop.voxel_to_patient)
