"""Open NIfTI files."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np

from myofield.arrays import Array
from myofield.errors import InputError
from myofield.read.headers import Header

RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
MM_PER_UNIT = {1: 1000.0, 3: 0.001}
"""By NIfTI's code for the unit of length: metres and microns. Any other is taken as mm."""
SAME_SIZE_SHARE = 0.02
"""Between a voxel's sides by the sform and by the qform. A volume's error is then as small."""


def _is_unit(sides: Array) -> bool:
    return np.allclose(sides, 1, atol=1e-4)


def _check_same_size(sform: Array, spacing: Array, shape: tuple[int, ...]) -> None:
    """Refuse an sform whose voxels are not the qform's, whose sides are the `spacing`."""
    sides, counted = np.linalg.norm(sform[:3, :3], axis=0), np.array((*shape, 1, 1)[:3]) > 1
    # A tilted gantry shears the sform, and the qform may hold the slices' true distance.
    heights = np.abs(np.linalg.qr(sform[:3, :3]).R.diagonal())
    agree = (np.isclose(own, spacing, SAME_SIZE_SHARE)[counted].all() for own in (sides, heights))
    if not (any(agree) or _is_unit(sides) or _is_unit(spacing)):
        first, second = (" x ".join(f"{side:.3g}" for side in own) for own in (sides, spacing))
        raise InputError(
            f"its voxels measure {first} by its sform and {second} by its qform: "
            "correct the one that is wrong"
        )


def _voxel_to_patient(header: Any) -> tuple[Array, bool]:
    """A header's matrix, and whether that is a writer's default."""
    spacing = np.abs(header["pixdim"][1:4])
    spacing = np.where(spacing > 0, spacing, 1)
    sform, qform = header.get_sform(coded=True)[0], header.get_qform(coded=True)[0]
    if sform is not None and qform is not None:
        _check_same_size(sform, spacing, header.get_data_shape())
    affine = next((a for a in (sform, qform) if a is not None), np.diag([*spacing, 1.0]))
    unoriented = sform is None and qform is None
    # Some writers leave a unit sform in place, and put the true spacing only in pixdim.
    if _is_unit(np.linalg.norm(affine[:3, :3], axis=0)) and not _is_unit(spacing):
        affine = qform if qform is not None else affine * [*spacing, 1]
        unoriented = np.count_nonzero(affine[:3, :3]) == 3
    scale = MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    return RAS_TO_LPS @ np.diag([scale, scale, scale, 1]) @ affine, unoriented


def open_nifti(file: Path) -> Header:
    """A NIfTI file's header. Raises `InputError` if it is damaged or contradicts itself."""
    import nibabel  # slow to import
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError

    try:
        image: Any = nibabel.load(file, mmap=False)
        affine, unoriented = _voxel_to_patient(image.header)
    except (ImageFileError, HeaderDataError, zlib.error) as error:
        raise InputError(str(error)) from error
    return Header(image.shape, affine, lambda: np.asanyarray(image.dataobj), unoriented)
