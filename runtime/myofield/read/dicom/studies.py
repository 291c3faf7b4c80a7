"""DICOM instances to the phases of a study."""

from collections.abc import Sequence
from pathlib import Path

from pydicom import Dataset
from pydicom.uid import RTStructureSetStorage, SegmentationStorage

from myofield.data.sources import DicomSource, Frame, Series
from myofield.data.study import Image, Phase, Study
from myofield.errors import InputError
from myofield.geometry.slices import LEAST_SLICES
from myofield.read.dicom.cine import Cine, find_cine
from myofield.read.dicom.ct import find_ct
from myofield.read.dicom.ct_pixels import read_scans
from myofield.read.dicom.frames import brightness, check_pixel_count, frames_of
from myofield.read.dicom.instances import read_instances, reading
from myofield.read.dicom.loops import find_loops
from myofield.read.dicom.segmentations import read_segmentations
from myofield.read.dicom.subject import gated_fractions, read_subject

LABEL_MAP_STORAGE = "1.2.840.10008.5.1.4.1.1.66.7"
SEGMENTATIONS = (SegmentationStorage, LABEL_MAP_STORAGE, RTStructureSetStorage)


def _series(
    datasets: list[Dataset], used: list[Dataset], unused: dict[str, str]
) -> tuple[Series, ...]:
    found, used_uids = [], {dataset.SeriesInstanceUID for dataset in used}
    for uid, dataset in {dataset.SeriesInstanceUID: dataset for dataset in datasets}.items():
        number, description = dataset.get("SeriesNumber"), dataset.get("SeriesDescription")
        reason = unused.get(uid, "not a short-axis cine MR image or a CT volume")
        found.append(
            Series(
                str(uid),
                None if number in (None, "") or abs(number) >= 2**31 else int(number),
                str(description or ""),
                used=uid in used_uids,
                reason="" if uid in used_uids else reason,
            )
        )
    return tuple(sorted(found, key=lambda series: (series.number or 0, series.uid)))


def _check_one_frame_of_reference(datasets: list[Dataset]) -> None:
    pairs = {(d.SeriesInstanceUID, uid) for d in datasets if (uid := d.get("FrameOfReferenceUID"))}
    series, references = ({pair[i] for pair in pairs} for i in range(2))
    # Where they differ within a series, an anonymiser has made them up, and they say nothing.
    if len(references) > 1 and len(pairs) == len(series):
        raise InputError(
            f"the slices lie in {len(references)} frames of reference, so their positions cannot "
            "be compared: give the series of one"
        )


def _images(cine: Cine) -> list[Phase]:
    check_pixel_count([frame for frames in cine.frames for frame in frames])
    return [
        Phase(images=tuple(Image(brightness(f)[..., None], f.voxel_to_patient) for f in frames))
        for frames in cine.frames
    ]


def _frames(datasets: list[Dataset], modality: str) -> list[Frame]:
    return [f for d in datasets if d.get("Modality") == modality for f in frames_of(d)]


def _study(datasets: list[Dataset]) -> Study:
    loops = find_loops(_frames(datasets, "MR"))
    cine = find_cine(loops)
    unused, fractions = cine.unused if cine else {}, None
    drawn = [dataset for dataset in datasets if dataset.get("SOPClassUID") in SEGMENTATIONS]
    if drawn:
        # A long-axis loop, or an earlier one of a slice, shares the stack's phases by rank.
        phase_of = {
            frame.key: round(rank * len(cine.frames) / len(loop.frames)) % len(cine.frames)
            for loop in loops
            if cine
            for rank, frame in enumerate(loop.frames)
        }
        for phase, own in enumerate(cine.acquired if cine else ()):
            phase_of |= {frame.key: phase for frame in own}
        maps, on_cine = read_segmentations(drawn, phase_of, cine)
        phases, frames = [Phase(own) for own in maps], cine.acquired if cine and on_cine else []
    elif cine:
        phases, frames = _images(cine), cine.acquired
    elif ct := find_ct(_frames(datasets, "CT")):
        phases, frames = [Phase(ct=scan) for scan in read_scans(ct)], [v.frames for v in ct.volumes]
        unused, fractions = ct.unused, ct.cycle_fractions and tuple(ct.cycle_fractions)
    else:
        raise InputError(
            f"the DICOM input has no stack of at least {LEAST_SLICES} parallel cine MR slices with "
            "trigger times, no CT volume, and no Segmentation or RT Structure Set"
        )
    used = [*{f.key[0]: f.dataset for own in frames for f in own}.values(), *drawn]
    _check_one_frame_of_reference(used)
    subject = read_subject(
        [frame for own in frames for frame in own[:: len(own) // 16 + 1]], used[0]
    )
    if cine and frames is cine.acquired and len(phases) == len(cine.times_ms):
        fractions = gated_fractions(cine.times_ms, subject.heart_rate_bpm)
    source = DicomSource(tuple(used), tuple(map(tuple, frames)), _series(datasets, used, unused))
    return Study(tuple(phases), source=source, cycle_fractions=fractions or None, subject=subject)


def read_dicom(items: Sequence[Path | bytes]) -> Study:
    """From files, or from their contents. A segmentation among them replaces the images."""
    datasets = read_instances(items)
    with reading("the study"):
        return _study(datasets)
