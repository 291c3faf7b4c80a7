"""Cut crops from MR images, and pass them through the segmenter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy import ndimage

from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.bundle.crop_space import PIXEL_MM, SIDE, standardised
from myofield.data.study import LabelMap
from myofield.geometry.slices import Slice, sheared_onto
from myofield.segment.rings import Ring
from myofield.segment.segmentation import Outline

Result = TypeVar("Result")
LEAST_BATCH = 4
"""Crops in one call. With fewer, the call itself costs more than their arithmetic."""
POINTS_PER_CROP = 2048
"""A crop's worth of a backend's batch."""


@dataclass(frozen=True)
class Crop:
    source: Slice
    axes: Array
    """(2, 3), down the crop and across it. A stack's crops share them."""
    centre_mm: Array
    """(2,), along those axes."""

    @property
    def voxel_to_patient(self) -> Array:
        """Where the crop's pixels lie, in the plane of its own slice."""
        along, normal = np.cross(*self.axes), self.source.normal
        axes = sheared_onto(self.axes, normal)
        origin_mm = along * (normal @ self.source.middle_mm) / (normal @ along)
        affine = np.eye(4)
        affine[:3, :3] = np.column_stack([*PIXEL_MM * axes, along])
        affine[:3, 3] = origin_mm + (self.centre_mm - PIXEL_MM * (SIDE - 1) / 2) @ axes
        return affine

    def outline(self, ring: Ring) -> Outline:
        """What was found in this crop, in its place in the patient."""
        return Outline(LabelMap(ring.labels[..., None], self.voxel_to_patient), ring.weights)

    def pixels(self) -> Array:
        """(SIDE, SIDE). Beyond the image's edge all is as dark as its darkest pixel."""
        pixels, affine = self.source
        to_source = np.linalg.solve(affine, self.voxel_to_patient)[:2]
        return ndimage.affine_transform(
            pixels, to_source[:, :2], to_source[:, 3], (SIDE, SIDE), "f4", 1, cval=pixels.min()
        )


def classify(
    backend: Backend, crops: Sequence[Crop], reduce: Callable[[Array], Result]
) -> list[Result]:
    """`reduce` of each crop's probabilities (classes, SIDE, SIDE), which are not kept."""

    def run(batch: Sequence[Crop]) -> list[Result]:
        images = standardised(np.stack([crop.pixels() for crop in batch]))
        (shares,) = backend.run("segment", images=backend.to_device(images[None]))
        return [reduce(own) for own in backend.to_host(shares)[0]]

    size = max(LEAST_BATCH, backend.batch_points // POINTS_PER_CROP)
    batches = [crops[start : start + size] for start in range(0, len(crops), size)]
    return [result for batch in backend.map(run, batches) for result in batch]
