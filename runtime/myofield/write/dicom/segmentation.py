"""One phase as a Segmentation that overlays its images as they were acquired."""

from collections.abc import Sequence

import numpy as np
from highdicom.seg import Segmentation
from pydicom import Dataset
from pydicom.uid import MRImageStorage
from pydicom.valuerep import format_number_as_ds

from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY, WALL
from myofield.data.model import SliceShift
from myofield.data.sources import Frame
from myofield.read.dicom.frames import normal_of
from myofield.system.cancellation import checkpoint
from myofield.write.dicom import heritage
from myofield.write.labelling import Labeller, frame_shift_mm


def crossing(frames: Sequence[Frame], vertices_mm: Array) -> list[Frame]:
    """The frames, of parallel ones, whose planes the wall reaches."""
    normal = normal_of(frames[0])
    heights_mm = vertices_mm @ normal
    low, high = heights_mm.min(), heights_mm.max()
    return [frame for frame in frames if low < frame.voxel_to_patient[:3, 3] @ normal < high]


def _stand_in(frame: Frame, index: int, header: Dataset) -> Dataset:
    """highdicom takes classic images of one series. A cine's may be frames, or of many series."""

    def decimals(values: Array) -> list[str]:
        return [format_number_as_ds(float(value)) for value in values]

    checkpoint()
    sizes = np.linalg.norm(frame.voxel_to_patient[:3, :3], axis=0)
    image = heritage.item(
        SOPClassUID=MRImageStorage,
        SOPInstanceUID=f"2.25.{index}",
        SeriesInstanceUID="2.25.0",
        Modality="MR",
        Rows=frame.shape[0],
        Columns=frame.shape[1],
        PixelSpacing=decimals(sizes[:2]),
        SliceThickness=decimals(sizes)[2],
        ImagePositionPatient=decimals(frame.voxel_to_patient[:3, 3]),
        ImageOrientationPatient=decimals((frame.voxel_to_patient[:3, :3] / sizes).T[1::-1].ravel()),
    )
    image.update(header)
    return image


def same_grids(frames: Sequence[Frame]) -> list[list[Frame]]:
    """A Segmentation has one size, spacing and direction of frame."""
    grids: dict[tuple[float, ...], list[Frame]] = {}
    for frame in frames:
        key = (*frame.shape, *frame.voxel_to_patient[:3, :2].round(3).ravel())
        grids.setdefault(key, []).append(frame)
    return list(grids.values())


def segmentation(
    labeller: Labeller,
    phase: int,
    frames: Sequence[Frame],
    shifts: Sequence[SliceShift],
    header: Dataset,
    *,
    series: heritage.NewSeries,
    number: int,
) -> Dataset:
    """On frames of one grid."""
    labels = [
        labeller.labels(phase, f.voxel_to_patient, (*f.shape, 1), -frame_shift_mm(f, shifts)[None])
        for f in frames
    ]
    images = [_stand_in(frame, index, header) for index, frame in enumerate(frames)]
    for image in images:
        image.ImageOrientationPatient = images[0].ImageOrientationPatient
    made = Segmentation(
        images,
        np.equal(labels, (WALL, CAVITY)),
        "BINARY",
        heritage.segments(),
        series_instance_uid=series.uid,
        series_number=series.number,
        sop_instance_uid=heritage.new_uid(),
        instance_number=number,
        content_label=f"PHASE_{phase:03d}",
        series_description="myofield left ventricle",
        **heritage.EQUIPMENT,
    )
    checkpoint()
    real = {image.SOPInstanceUID: frame for image, frame in zip(images, frames, strict=True)}
    cited = [
        source
        for groups in made.PerFrameFunctionalGroupsSequence
        for derivation in groups.DerivationImageSequence
        for source in derivation.SourceImageSequence
    ]
    for source in (*cited, *made.get("SourceImageSequence", ())):
        if frame := real.get(source.ReferencedSOPInstanceUID):  # an item may be shared
            source.update(heritage.reference(frame.dataset, frame.number))
    made.ReferencedSeriesSequence = heritage.referenced_series(frame.dataset for frame in frames)
    return made
