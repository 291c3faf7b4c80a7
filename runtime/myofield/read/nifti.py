"""NIfTI label maps and images."""

import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from myofield.arrays import Array
from myofield.data.limits import check_sides, check_size
from myofield.data.study import LABEL_ROUNDING, Image, LabelMap, Phase, Study
from myofield.errors import InputError
from myofield.geometry.slices import slice_normal

RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
MM_PER_UNIT = {1: 1000.0, 3: 0.001}
"""By NIfTI's code for the unit of length: metres and microns. Any other is taken as mm."""
SAME_VIEW_COSINE = 0.999
FEWEST_GREYS = 20
SAMPLED_VOXELS = 1_000_000
LEAST_CHANGE_IN_IMAGES = 0.3
"""The share of voxels that differ from their neighbour. In a label map only edges do."""
LUNG_HU = -400

Grid = LabelMap | Image


def _voxel_to_patient(header: Any) -> tuple[Array, bool]:
    """And whether the header is a writer's default, which says nothing of the patient."""
    spacing = np.abs(header["pixdim"][1:4])
    spacing = np.where(spacing > 0, spacing, 1)
    sform, qform = header.get_sform(coded=True)[0], header.get_qform(coded=True)[0]
    affine = next((a for a in (sform, qform) if a is not None), np.diag([*spacing, 1.0]))
    unoriented = sform is None and qform is None
    # Some writers leave a unit sform in place, and put the true spacing only in pixdim.
    if np.allclose(np.linalg.norm(affine[:3, :3], axis=0), 1, atol=1e-4) and not np.allclose(
        spacing, 1, atol=1e-4
    ):
        affine = qform if qform is not None else affine * [*spacing, 1]
        unoriented = np.count_nonzero(affine[:3, :3]) == 3
    scale = MM_PER_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    return RAS_TO_LPS @ np.diag([scale, scale, scale, 1]) @ affine, unoriented


def _is_image(volume: Array) -> bool:
    """By many values, which change from voxel to voxel."""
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


def _is_ct(volume: Array) -> bool:
    """By its lungs. MR is never negative."""
    return bool(np.mean(volume[::3, ::3, ::3] < LUNG_HU) > 0.005 and np.isfinite(volume.max()))


def _frames(image: Any, affine: Array) -> list[Grid]:
    if sum(length > 1 for length in image.shape[3:]) > 1:
        raise InputError(f"the shape {image.shape} has more than one axis that could be time")
    volume = np.asanyarray(image.dataobj).reshape(*(*image.shape, 1, 1)[:3], -1, order="F")
    if volume.dtype.kind not in "iuf":
        raise InputError("its voxels are colours or complex numbers")
    kind = Image if _is_image(volume) else LabelMap
    if kind is Image and volume.dtype.itemsize > 2 and _is_ct(volume):
        volume = np.rint(volume.clip(-32768, 32767)).astype(np.int16)
    return [kind(volume[..., frame], affine) for frame in range(volume.shape[3])]


def _view(grid: Grid) -> Array | None:
    """The normal of a grid that is a single slice."""
    shape = grid.labels.shape if isinstance(grid, LabelMap) else grid.pixels.shape
    return slice_normal(grid.voxel_to_patient, shape.index(1)) if 1 in shape else None


def _same_view(a: Grid, b: Grid) -> bool:
    first, second = _view(a), _view(b)
    if first is None or second is None:
        return first is second
    apart_mm = first @ (a.voxel_to_patient - b.voxel_to_patient)[:3, 3]
    return abs(first @ second) > SAME_VIEW_COSINE and abs(apart_mm) < 1


def _load(files: list[Path]) -> Iterator[tuple[Path, list[Grid], bool]]:
    import nibabel
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError

    damage = (ImageFileError, HeaderDataError, OSError, EOFError, ValueError, zlib.error)
    voxels = 0
    for file in files:
        try:
            image: Any = nibabel.load(file)
            voxels += math.prod(image.shape)
            check_size(voxels=voxels, phases=math.prod(image.shape[3:]))
            check_sides(image.shape[:3], "it")
            affine, unoriented = _voxel_to_patient(image.header)
            yield file, _frames(image, affine), unoriented
        except (InputError, *damage) as error:
            raise InputError(f"{file}: {error}") from error


def _phase(views: tuple[Any, ...]) -> Phase:
    if isinstance(views[0], LabelMap):
        return Phase(views)
    return (
        Phase(ct=views[0]) if len(views) == 1 and _is_ct(views[0].pixels) else Phase(images=views)
    )


def read_nifti(files: list[Path]) -> Study:
    """Volumes are phases, in order. Single slices in other planes are further views of them.

    Label maps replace any images among the files.
    """
    loaded = list(_load(files))
    drawn = [own for own in loaded if isinstance(own[1][0], LabelMap)]
    views: list[list[Any]] = []
    cycles: list[Grid] = []
    for file, frames, _ in drawn or loaded:
        if view := next((v for v in views if _same_view(v[0], frames[0])), None):
            if len(frames) > 1 or view[0] in cycles:
                raise InputError(f"{file} is a second cycle of the same view: give one at a time")
            view.extend(frames)
        else:
            views.append(frames)
            cycles += frames[:1] if len(frames) > 1 else []
    counts = [len(view) for view in views]
    if len(set(counts)) > 1:
        raise InputError(f"the views have different numbers of phases: {counts}")
    unoriented = any(own for *_, own in drawn or loaded)
    return Study(tuple(map(_phase, zip(*views, strict=True))), unoriented=unoriented)
