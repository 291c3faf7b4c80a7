"""Tell from a volume's values whether it holds labels, MR or CT."""

import numpy as np

from myofield.arrays import Array
from myofield.data.study import LABEL_ROUNDING

FEWEST_GREYS = 20
"""An image has more values than this, even at 8 bits."""
SAMPLED_VOXELS = 1_000_000
"""Enough for a share to three digits."""
LEAST_CHANGE_IN_IMAGES = 0.3
"""The share of voxels that differ from their neighbour. In a label map only edges do."""
LUNG_HU, LEAST_LUNG_SHARE = -400, 0.005
"""Even a scan that is cropped to the heart holds this much that is darker."""
STORED_OFFSET_HU = 1024
"""Scanners add this, so that air is not negative."""
TISSUE_HU, LEAST_TISSUE_SHARE = (-150, 100), 0.1
"""From fat to muscle. A chest scan is about a third of these."""
VALLEY_HU, DEEPEST_VALLEY_RATIO = (-500, -250), 0.2
"""No tissue lies between lung and fat: CT has under a tenth as much there. MR has no such gap."""
LEAST_FLOOR_SHARE, LEAST_FLAT_LUNG_RATIO = 0.2, 0.08
"""Voxels at the lowest value: of all, and within the body as a ratio to the rest of the body.

The ratio is over 0.16 in a real and a generated CT at eight windows, and under 0.03 in cine MR.
"""
STORED_OFFSET_NOTE = f"The CT scan's values were taken as Hounsfield units plus {STORED_OFFSET_HU}."


def is_image(volume: Array) -> bool:
    """Whether voxels (I, J, K, T) are an image's: many values, which change from voxel to voxel."""
    rows = np.moveaxis(volume, int(np.argmax(volume.shape[:3])), 0)[
        ..., :: volume.shape[3] // 3 + 1
    ]
    step = round((rows.size / SAMPLED_VOXELS) ** 0.5) or 1
    rows = rows[:, ::step, ::step]
    pairs = np.stack([rows[:-1:4], rows[1::4]])
    if pairs.dtype.kind == "f" and (np.abs(pairs - pairs.round()) < LABEL_ROUNDING).all():
        pairs = pairs.round()
    here, there = pairs[:, pairs[0] > pairs.min(initial=rows.max())]
    return len(np.unique(here)) > FEWEST_GREYS and np.mean(here != there) > LEAST_CHANGE_IN_IMAGES


def is_ct(volume: Array) -> bool:
    """Whether an image is in Hounsfield units, by its lungs. MR is never negative."""
    lungs = np.mean(volume[::3, ::3, ::3] < LUNG_HU)
    return bool(lungs > LEAST_LUNG_SHARE and np.isfinite(volume.max()))


def is_offset_ct(volume: Array) -> bool:
    """Whether an image is CT as scanners store it, by lungs and tissue with a gap between."""
    if is_ct(volume):
        return False
    values = volume[::3, ::3, ::3].astype(np.float32) - STORED_OFFSET_HU
    tissue, valley = (
        np.mean((low < values) & (values < high)) for low, high in (TISSUE_HU, VALLEY_HU)
    )
    return tissue > LEAST_TISSUE_SHARE and valley < DEEPEST_VALLEY_RATIO * tissue and is_ct(values)


def without_offset(volume: Array) -> Array:
    """Stored CT values as Hounsfield units of 16 bits."""
    return whole_hounsfield(volume.astype(np.float32) - STORED_OFFSET_HU)


def whole_hounsfield(volume: Array) -> Array:
    """Hounsfield units rounded to 16 bits, which halves a scan of floats."""
    return np.rint(volume.clip(-32768, 32767)).astype(np.int16)


def is_windowed_ct(slices: Array) -> bool:
    """Whether an image (I, J, K) is CT clipped to a window, which leaves its lungs quite flat."""
    slices = slices[..., :: slices.size // SAMPLED_VOXELS + 1]
    body = slices > slices.min()
    if 1 - body.mean() < LEAST_FLOOR_SHARE:
        return False
    from scipy.ndimage import binary_erosion  # slow to import

    flat = binary_erosion(~body, np.ones((3, 3, 1)))
    for axis in (0, 1):
        flat &= np.maximum.accumulate(body, axis)
        flat &= np.flip(np.maximum.accumulate(np.flip(body, axis), axis), axis)
    return bool(flat.sum() > LEAST_FLAT_LUNG_RATIO * body.sum())
