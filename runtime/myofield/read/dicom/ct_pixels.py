"""A CT volume's frames as one even grid of Hounsfield units."""

import math

import numpy as np

from myofield.arrays import Array
from myofield.data.limits import check_sides, check_size
from myofield.data.sources import Frame
from myofield.data.study import Image
from myofield.errors import InputError
from myofield.read.dicom.ct import CtStudy, Volume
from myofield.read.dicom.frames import attribute, stored_values
from myofield.read.dicom.instances import name_of, reading
from myofield.read.voxels import STORED_OFFSET_NOTE, is_offset_ct, without_offset

WIDEST_GAP_MM = 6.0
"""Up to this, missing slices are bridged."""


def _hounsfield(frame: Frame) -> Array:
    values, dataset = stored_values(frame), frame.dataset
    with reading(name_of(dataset)):
        slope, intercept = (
            attribute(dataset, frame.number, "PixelValueTransformationSequence", f"Rescale{name}")
            for name in ("Slope", "Intercept")
        )
        values = values * np.float32(slope or 1) + np.float32(intercept or 0)
    return np.rint(values.clip(-32768, 32767, out=values), out=values)


def _slice_count(volume: Volume) -> int:
    return round(np.ptp(volume.heights_mm) / volume.spacing_mm) + 1


def _scan(volume: Volume) -> Image:
    """A volume on evenly spaced slices. A tilted gantry shears the grid, which the matrix holds."""
    frames, heights = volume.frames, volume.heights_mm
    origins = np.array([frame.voxel_to_patient[:3, 3] for frame in frames])
    along = (heights - heights[0]) / np.ptp(heights)
    astray_mm = np.abs(origins[0] + np.outer(along, origins[-1] - origins[0]) - origins).max()
    if (gap_mm := np.diff(heights).max()) > WIDEST_GAP_MM or astray_mm > 0.5:
        cause = f"a gap of {gap_mm:.1f} mm" if astray_mm <= 0.5 else "slices that do not line up"
        raise InputError(f"the CT series of {name_of(frames[0].dataset)} has {cause}")
    count = _slice_count(volume)
    values = np.empty((count, *frames[0].shape), np.int16)
    for k, position in enumerate(
        np.interp(np.linspace(0, 1, count), along, np.arange(len(frames)))
    ):
        if abs(position - round(position)) < 0.05:
            values[k] = _hounsfield(frames[round(position)])
        else:
            below, share = int(position), position % 1
            values[k] = (1 - share) * _hounsfield(frames[below]) + share * _hounsfield(
                frames[below + 1]
            )
    matrix = frames[0].voxel_to_patient.copy()
    matrix[:3, 2] = (origins[-1] - origins[0]) / (count - 1)
    return Image(np.moveaxis(values, 0, 2), matrix)


def read_scans(study: CtStudy) -> tuple[list[Image], list[str]]:
    """Each volume in Hounsfield units, and a note if its headers had lost their intercept.

    Raises `InputError` for a volume with a wide gap, and past a limit.
    """
    shapes = [(*volume.frames[0].shape, _slice_count(volume)) for volume in study.volumes]
    check_size(voxels=sum(map(math.prod, shapes)))
    check_sides(max(shapes, key=max), "the CT scan")
    scans = [_scan(volume) for volume in study.volumes]
    if not is_offset_ct(scans[0].pixels):
        return scans, []
    scans = [Image(without_offset(scan.pixels), scan.voxel_to_patient) for scan in scans]
    return scans, [STORED_OFFSET_NOTE]
