"""Label maps and images in NIfTI, NRRD or MetaImage files, as the phases of a study."""

import math
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.data.limits import check_sides, check_size
from myofield.data.study import Image, LabelMap, Phase, Study
from myofield.errors import InputError
from myofield.geometry.cycle import matching_phases
from myofield.geometry.slices import LEAST_SLICES, LENGTHWISE_COSINE, slice_axis, slice_normal
from myofield.read import structures, voxels
from myofield.read.headers import Header
from myofield.read.itk import open_itk
from myofield.read.kinds import Kind, kind_by_name, listed
from myofield.read.nifti import open_nifti
from myofield.read.pairing import Images, Part, with_images

SAME_VIEW_COSINE, SAME_VIEW_MM = 0.999, 1.0
"""Between the planes of one slice in two files: more than their headers' rounding."""
LEAST_CINE_PHASES = 10
"""Fewer files or frames may be chosen moments, which cannot be matched with another view's."""
SHORTEST_VENTRICLE_MM = 30
"""A newborn's. A cine stack has fewer slices than this, so at 1 mm each it is shorter."""


class _Volume(NamedTuple):
    file: Path
    values: Array
    """(I, J, K, T)"""
    voxel_to_patient: Array
    is_image: bool
    unoriented: bool
    notes: tuple[str, ...] = ()


def _check_spacing(header: Header) -> None:
    sides = np.linalg.norm(header.voxel_to_patient[:3, :3], axis=0)
    for count, side_mm in zip(header.shape, sides, strict=False):
        if LEAST_SLICES <= count < SHORTEST_VENTRICLE_MM and abs(side_mm - 1) < 1e-4:
            raise InputError(
                f"its header puts its {count} slices 1 mm apart, which no ventricle fits into: "
                "if its spacing is lost, save it with that of the scan"
            )


def _image(volume: _Volume) -> _Volume:
    """An image as it is if it is MR, and in Hounsfield units of 16 bits if it is CT."""
    values = volume.values
    if voxels.is_ct(values):
        wide = values.dtype.itemsize > 2
        return volume._replace(values=voxels.whole_hounsfield(values)) if wide else volume
    if 1 in values.shape[:3]:
        return volume
    if voxels.is_offset_ct(values):
        notes = (voxels.STORED_OFFSET_NOTE,)
        return volume._replace(values=voxels.without_offset(values), notes=notes)
    return volume


def _check_not_windowed(image: Image) -> None:
    axis = int(np.linalg.norm(image.voxel_to_patient[:3, :3], axis=0).round(3)[::-1].argmax())
    if 1 not in image.pixels.shape and voxels.is_windowed_ct(
        np.moveaxis(image.pixels, 2 - axis, 2)
    ):
        raise InputError(
            "it is CT that was clipped to a window, so its lungs are lost: "
            "export it in Hounsfield units"
        )


def _volume(file: Path, header: Header) -> _Volume:
    if sum(length > 1 for length in header.shape[3:]) > 1:
        raise InputError(f"the shape {header.shape} has more than one axis that could be time")
    _check_spacing(header)
    values = header.load().reshape(*(*header.shape, 1, 1)[:3], -1, order="F")
    if values.dtype.kind not in "iuf":
        raise InputError("its voxels are colours or complex numbers")
    volume = _Volume(file, values, header.voxel_to_patient, False, header.unoriented)
    if header.layered:
        return volume._replace(values=structures.from_layers(values))
    if voxels.is_image(values):
        return _image(volume._replace(is_image=True))
    return volume._replace(values=structures.from_one_hot(values))


def _load(files: list[Path]) -> Iterator[_Volume]:
    count = 0
    for file in files:
        try:
            header = (open_itk if kind_by_name(file) is Kind.ITK else open_nifti)(file)
            count += math.prod(header.shape)
            check_size(voxels=count, phases=math.prod(header.shape[3:]))
            check_sides(header.shape[:3], "it")
            yield _volume(file, header)
        except (InputError, OSError, EOFError, ValueError, zlib.error) as error:
            raise InputError(f"{file}: {error}") from error


def _with_structures_merged(view: list[_Volume]) -> list[_Volume]:
    """One view's label maps, where binary files of one grid may each be a structure of a phase."""
    first = view[0]
    if len(view) == 1 or not all(
        other.values.shape == first.values.shape
        and np.allclose(other.voxel_to_patient, first.voxel_to_patient, atol=1e-3)
        and structures.is_binary(other.values)
        for other in view
    ):
        return view
    groups = structures.group_structures([v.file for v in view], [v.values for v in view])
    if groups is None:
        return view
    empty = [volume.file for volume in view if not volume.values.any()]
    return [
        view[group[0]]._replace(
            values=structures.painted({n: view[i].values for n, i in enumerate(group, 1)}),
            notes=(f"Not used, being empty: {listed(empty)}.",) if empty else (),
        )
        for group in groups
    ]


def _normal(volume: _Volume) -> Array | None:
    """The normal of a volume that is a single slice."""
    shape = volume.values.shape[:3]
    return slice_normal(volume.voxel_to_patient, shape.index(1)) if 1 in shape else None


def _cross(*volumes: _Volume) -> bool:
    """Whether both are stacks, and one cuts lengthwise what the other cuts across."""
    first, second = (
        None if axis is None else slice_normal(own.voxel_to_patient, axis)
        for own in volumes
        for axis in [slice_axis(own.values.shape[:3], own.voxel_to_patient)]
    )
    return first is not None and second is not None and abs(first @ second) < LENGTHWISE_COSINE


def _same_view(a: _Volume, b: _Volume) -> bool:
    first, second = _normal(a), _normal(b)
    if first is None or second is None:
        return first is second and not _cross(a, b)
    apart_mm = first @ (a.voxel_to_patient - b.voxel_to_patient)[:3, 3]
    return abs(first @ second) > SAME_VIEW_COSINE and abs(apart_mm) < SAME_VIEW_MM


def _by_view(volumes: list[_Volume]) -> list[list[_Volume]]:
    views: list[list[_Volume]] = []
    for volume in volumes:
        if (view := next((v for v in views if _same_view(v[0], volume)), None)) is None:
            views.append(view := [])
        view.append(volume)
    return views


def _phase(views: list[tuple[_Volume, int]]) -> Phase:
    """The phase that these volumes show, each at an index of its last axis."""
    maps, images = [], []
    for volume, index in views:
        grid = volume.values[..., index], volume.voxel_to_patient
        try:
            if not volume.is_image:
                maps.append(LabelMap(*grid))
            elif len(views) == 1 and voxels.is_ct(grid[0]):
                return Phase(ct=Image(*grid))
            else:
                images.append(Image(*grid))
                if not index:
                    _check_not_windowed(images[-1])
        except InputError as error:
            raise InputError(f"{volume.file}: {error}") from error
    return Phase(tuple(maps), images=tuple(images))


def _part(volumes: list[_Volume]) -> Part:
    """Label maps, or else images, as phases. Single slices in other planes are further views."""
    views = _by_view(volumes)
    if not volumes[0].is_image:
        views = list(map(_with_structures_merged, views))
    for view in views:
        if len(view) > 1 and any(volume.values.shape[3] > 1 for volume in view):
            raise InputError(
                f"{view[1].file} is a second cycle of the same view: give one at a time"
            )
    frames = [[(v, index) for v in view for index in range(v.values.shape[3])] for view in views]
    stack = max(frames, key=lambda own: min(own[0][0].values.shape[:3]))
    phases: list[list[tuple[_Volume, int]]] = [[] for _ in stack]
    for own in frames:
        across = _cross(own[0][0], stack[0][0]) and min(len(own), len(stack)) >= LEAST_CINE_PHASES
        if len(own) != len(stack) and not across:
            raise InputError(f"the views have different numbers of phases: {[*map(len, frames)]}")
        times = (np.arange(len(view)) / len(view) for view in (stack, own))
        for phase, index in matching_phases(*times).items():
            phases[phase].append(own[index])
    study = Study(
        tuple(map(_phase, phases)),
        unoriented=any(volume.unoriented for volume in volumes),
        notes=tuple(dict.fromkeys(note for view in views for v in view for note in v.notes)),
    )
    return Part(study, [volume.file for volume, _ in stack])


def read_volume_parts(files: list[Path]) -> tuple[Part | None, Images | None]:
    """The label maps among volume files as phases, and apart from them the images."""
    volumes = list(_load(files))
    maps, images = ([v for v in volumes if v.is_image == kind] for kind in (False, True))
    counts = {volume.file: volume.values.shape[3] for volume in images}

    def read(wanted: Collection[Path]) -> Part:
        return _part([volume for volume in images if volume.file in wanted])

    return _part(maps) if maps else None, Images(counts, read) if images else None


def read_volumes(files: list[Path]) -> Study:
    """Read NIfTI, NRRD and MetaImage `files` as a study, with their phases in the order given.

    Label maps replace the images of their own phases. Raises `InputError` for a damaged file,
    and for files whose phases are ambiguous.
    """
    return with_images(*read_volume_parts(files))
