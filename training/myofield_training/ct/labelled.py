"""Labelled scans as training subjects."""

from collections.abc import Iterable
from itertools import product

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY, RIGHT_VENTRICLE, WALL
from myofield.bundle.ct_space import AIR_HU, crop_pose
from myofield.data.study import Image, LabelMap
from myofield.errors import InputError
from myofield.geometry.affine import apply_affine
from myofield.geometry.ed_space import Pose
from myofield.segment.ct.resampling import binned, corners
from myofield_training.ct.subjects import Scans, as_matrix
from myofield_training.lookup import mapped

REACH_MM = 170
"""From the ventricle, of what is kept of a scan."""
FINEST_MM = 1.0


def labelled_pose(drawn: LabelMap) -> Pose:
    """The base is where the cavity is open."""
    labels, matrix = drawn.labels, drawn.voxel_to_patient
    box = ndimage.find_objects((labels > 0).view(np.uint8))[0]
    labels = np.pad(labels[box], 1)

    def points_mm(mask: Array) -> Array:
        return apply_affine(matrix, np.argwhere(mask) + [s.start - 1 for s in box])

    solid = np.isin(labels, (WALL, CAVITY))
    inside_mm, mouth_mm = (
        points_mm(solid),
        points_mm((labels == CAVITY) & ndimage.binary_dilation(~solid)),
    )
    if not len(mouth_mm) or not (labels == RIGHT_VENTRICLE).any():
        raise InputError("it needs a right ventricle, and a cavity that is open at the base")
    axis = np.median(mouth_mm, axis=0) - inside_mm.mean(axis=0)
    right_mm = points_mm(labels == RIGHT_VENTRICLE).mean(axis=0)
    return crop_pose(inside_mm, np.ones(len(inside_mm)), axis=axis, right_mm=right_mm)


def _near_the_heart(scan: Image, drawn: LabelMap, centre_mm: Array) -> tuple[Array, Array, Array]:
    """Hounsfield units, labels and their matrix, cut down and no finer than `FINEST_MM`."""
    around = np.diag([2.0 * REACH_MM] * 3 + [1])
    around[:3, 3] = centre_mm
    reach = corners(np.linalg.solve(scan.voxel_to_patient, around), (1, 1, 1))
    low, high = reach.min(axis=0).clip(0).astype(int), reach.max(axis=0).astype(int) + 1
    matrix = scan.voxel_to_patient.copy()
    matrix[:3, 3] += matrix[:3, :3] @ low
    factors = np.maximum(FINEST_MM / np.linalg.norm(matrix[:3, :3], axis=0) + 0.2, 1).astype(int)
    values, matrix = binned(scan.pixels[tuple(map(slice, low, high))], matrix, factors)
    to_labels = np.linalg.solve(drawn.voxel_to_patient, matrix)
    labels = ndimage.affine_transform(
        drawn.labels, to_labels, 0, values.shape, order=0, mode="grid-constant"
    )
    return (
        np.pad(np.rint(values).astype(np.int16), 1, constant_values=AIR_HU),
        np.pad(labels, 1),
        matrix,
    )


class LabelledScans:
    """`Subjects`, from scans in HU and their labels: RIGHT_VENTRICLE, WALL and CAVITY."""

    def __init__(self, pairs: Iterable[tuple[Image, LabelMap]], device: torch.device) -> None:
        images, labels, crops, to_voxel = [], [], [], []
        for scan, drawn in pairs:
            pose = labelled_pose(drawn)
            image, own, matrix = _near_the_heart(scan, drawn, pose.origin_mm)
            images.append(image), labels.append(own), crops.append(as_matrix(pose))  # type: ignore[func-returns-value]
            to_voxel.append(np.linalg.inv(matrix).T[:, :3] + np.outer([0, 0, 0, 1], [1, 1, 1]))
        self._shapes = torch.tensor([image.shape for image in images], device=device)
        self._starts = self._shapes.prod(dim=1).cumsum(dim=0) - self._shapes.prod(dim=1)
        self._images, self._labels = (
            torch.from_numpy(np.concatenate([own.ravel() for own in arrays])).to(device)
            for arrays in (images, labels)
        )
        self.crops, self._to_voxel = (
            torch.tensor(np.array(rows), dtype=torch.float32, device=device)
            for rows in (crops, to_voxel)
        )

    def fingerprint(self) -> list[Array]:
        return [self._images.cpu().numpy(), self._labels.cpu().numpy()]

    def scan(self, chosen: Tensor, points_mm: Tensor, steps_mm: Tensor, plain: float = 0) -> Scans:
        """Trilinear, by hand: the scans differ in shape, and stay in their small types."""
        shapes = self._shapes[chosen][:, None, None, None]
        index = mapped(points_mm, self._to_voxel[chosen]).clamp(min=0).minimum(shapes - 1.001)
        (i, j, k), shares = index.long().unbind(-1), index.frac().unbind(-1)
        totals = torch.zeros(4, *i.shape, device=index.device)
        for corner in product((0, 1), repeat=3):
            at = ((i + corner[0]) * shapes[..., 1] + j + corner[1]) * shapes[..., 2] + k + corner[2]
            at += self._starts[chosen][:, None, None, None]
            x, y, z = (s if far else 1 - s for s, far in zip(shares, corner, strict=True))
            labels = self._labels[at]
            parts = [self._images[at], *(labels == own for own in (WALL, CAVITY, RIGHT_VENTRICLE))]
            totals.addcmul_(torch.stack(parts).float(), x * y * z)
        return Scans(*totals)
