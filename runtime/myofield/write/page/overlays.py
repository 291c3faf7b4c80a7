"""Pictures of the study's images with the mesh's outline on them."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw
from scipy import ndimage

from myofield.arrays import Array
from myofield.data.reconstruction import Reconstruction
from myofield.data.study import Image, Phase, Plane, Study
from myofield.geometry.raster import mesh_outline
from myofield.geometry.slices import Slice, plane_axes, same_plane, shift_at, slice_axis

SIDE = 256
FIELD_SHARE = 1.7
"""Of a picture's side, over the ventricle's width."""
CT_WINDOW_HU = (-200, 600)
CT_VIEWS = {
    "axial": ([0, 1, 0], [1, 0, 0]),
    "coronal": ([0, 0, -1], [1, 0, 0]),
    "sagittal": ([0, 0, -1], [0, 1, 0]),
}
"""Down and across each picture, as a radiologist hangs them."""
OUTLINE = (255, 200, 40)


class Strip(NamedTuple):
    caption: str
    pictures: list[bytes]
    """JPEG."""


def _frame(centre_mm: Array, axes: Array, side_mm: float) -> Array:
    """(4, 4), from a picture's row, column and depth to the patient."""
    matrix = np.eye(4)
    matrix[:3, :3] = np.column_stack([*axes, np.cross(*axes)]) * side_mm / SIDE
    matrix[:3, 3] = centre_mm - matrix[:3, :2].sum(axis=1) * (SIDE - 1) / 2
    return matrix


def _picture(values: Array, window: Array, outline: Array) -> bytes:
    grey = np.clip((values - window[0]) / max(window[1] - window[0], 1e-9), 0, 1) * 255
    picture = Picture.fromarray(grey.astype(np.uint8)).convert("RGB")
    pen = ImageDraw.Draw(picture)
    for line in outline[..., ::-1].round().reshape(-1, 4).tolist():
        pen.line(line, OUTLINE)
    picture.save(stream := io.BytesIO(), "JPEG", quality=85, subsampling=0)
    return stream.getvalue()


def _ct_strips(
    result: Reconstruction, phase: int, scan: Image
) -> Iterator[tuple[str, list[bytes]]]:
    vertices_mm = result.vertices_mm[phase]
    middle_mm = (vertices_mm.min(axis=0) + vertices_mm.max(axis=0)) / 2
    extent_mm = np.ptp(vertices_mm, axis=0)
    for view, axes in CT_VIEWS.items():
        pictures = []
        for share in np.linspace(-0.36, 0.36, 5):
            centre_mm = middle_mm + share * extent_mm * np.abs(np.cross(*axes))
            frame = _frame(centre_mm, np.array(axes), 1.3 * extent_mm.max())
            to_scan = np.linalg.solve(scan.voxel_to_patient, frame)
            values = ndimage.affine_transform(
                scan.pixels, to_scan, 0, (SIDE, SIDE, 1), "f4", 1, cval=-1000
            )
            pictures.append(
                _picture(
                    values[..., 0], CT_WINDOW_HU, mesh_outline(vertices_mm, result.faces, frame)
                )
            )
        yield view, pictures


def _mr_strips(
    result: Reconstruction, phase: int, given: Phase
) -> Iterator[tuple[str, list[bytes]]]:
    """Each slice that the wall reaches, with the outline where that slice saw it."""
    vertices_mm, cuts = result.vertices_mm[phase], []
    at_ed = result.vertices_mm[result.report.ed_phase]
    left_out = [Plane(v.origin_mm, v.normal) for v in result.report.long_axis_views if not v.used]
    for image in given.images:
        if (axis := slice_axis(image.pixels.shape, image.voxel_to_patient)) is None:
            continue
        for own in Slice.all_of(image.pixels, image.voxel_to_patient, axis):
            heights_mm = (at_ed - own.middle_mm) @ own.normal
            unused = any(same_plane(plane, own.plane) for plane in left_out)
            if heights_mm.min() < 0 < heights_mm.max() and not unused:
                cuts.append((own, at_ed.mean(axis=0) - heights_mm.mean() * own.normal))
    crops, outlines = [], []
    for own, centre_mm in cuts:
        down = own.voxel_to_patient[:3, 0] / np.linalg.norm(own.voxel_to_patient[:3, 0])
        axes = np.stack([down, np.cross(own.normal, down)])
        frame = _frame(
            centre_mm, axes, FIELD_SHARE * np.ptp(at_ed @ plane_axes(own.normal).T, axis=0).max()
        )
        to_slice = np.linalg.solve(own.voxel_to_patient, frame)[:2]
        crops.append(
            ndimage.affine_transform(
                own.pixels,
                to_slice[:, :2],
                to_slice[:, 3],
                (SIDE, SIDE),
                "f4",
                1,
                cval=own.pixels.min(),
            )
        )
        shift_mm = shift_at(own.middle_mm, own.normal, result.report.slice_shifts)
        outlines.append(mesh_outline(vertices_mm - shift_mm, result.faces, frame))
    if crops:
        window = np.quantile(np.array(crops)[:, ::4, ::4], [0.005, 0.995])
        yield (
            "slices",
            [_picture(crop, window, own) for crop, own in zip(crops, outlines, strict=True)],
        )


def overlays(result: Reconstruction, study: Study) -> list[Strip]:
    """At ED and at ES."""
    report, strips = result.report, []
    for name, phase in (("ED", report.ed_phase), ("ES", report.es_phase)):
        if phase is not None and 0 <= report.input_phases[phase] < len(study.phases):
            given = study.phases[report.input_phases[phase]]
            found = (
                _ct_strips(result, phase, given.ct)
                if given.ct
                else _mr_strips(result, phase, given)
            )
            prefix = "" if report.es_phase is None else f"{name}, "
            strips += [Strip(prefix + view, pictures) for view, pictures in found]
    return strips
