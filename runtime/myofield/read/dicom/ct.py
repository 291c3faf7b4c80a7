"""The CT volumes among a study's images: one, or one for each phase of the cycle."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.errors import InputError
from myofield.read.dicom.frames import attribute, check_pixel_count, normal_of, stored_values
from myofield.read.dicom.instances import name_of, reading
from myofield.sources import Frame
from myofield.study import Image, check_size

LEAST_CT_SLICES = 12
"""Fewer are a localiser, a bolus tracker or key images."""
SAME_PLACE_MM = 0.02
WIDEST_GAP_MM = 6.0
"""Up to this, missing slices are bridged."""
NOT_HOUNSFIELD = {
    "LOCALIZER",
    "MIP",
    "MINIP",
    "VRT",
    "SCREEN SAVE",
    "VNC",
    "IODINE",
    "MAT_SPECIFIC",
}
_PERCENT = re.compile(r"(?<![\d.-])(\d{1,3}(?:\.\d+)?) ?%")


@dataclass(frozen=True)
class Volume:
    frames: list[Frame]
    """One for each place, along the normal."""
    moment: tuple[str, float] | None
    """In the cycle, with its unit."""

    @property
    def heights_mm(self) -> Array:
        return np.array([f.voxel_to_patient[:3, 3] for f in self.frames]) @ normal_of(
            self.frames[0]
        )

    @property
    def spacing_mm(self) -> float:
        return float(np.quantile(np.diff(self.heights_mm), 0.5, method="lower"))

    @property
    def grid(self) -> tuple[float, ...]:
        """What the phases of one reconstruction share."""
        first = self.frames[0]
        kernel = hash(str(first.dataset.get("ConvolutionKernel")))
        return (*first.shape, *first.voxel_to_patient[:3].round(1).ravel(), kernel)


@dataclass(frozen=True)
class CtStudy:
    volumes: list[Volume]
    cycle_fractions: list[float] | None
    unused: dict[str, str]


def _moment(frame: Frame) -> tuple[str, float] | None:
    dataset = frame.dataset
    for keyword, unit in (
        ("NominalPercentageOfCardiacPhase", "%"),
        ("NominalCardiacTriggerDelayTime", "ms"),
    ):
        if (
            value := attribute(dataset, frame.number, "CardiacSynchronizationSequence", keyword)
        ) is not None:
            return unit, float(value)
    # Classic CT has no standard place for the phase, so scanners write it into these.
    for keyword in ("ImageComments", "ScanOptions", "SeriesDescription"):
        if len(found := set(_PERCENT.findall(str(dataset.get(keyword) or "")))) == 1:
            return "%", float(found.pop())
    if dataset.get("TriggerTime") not in (None, ""):
        return "ms", float(dataset.TriggerTime)
    index = attribute(dataset, frame.number, "FrameContentSequence", "TemporalPositionIndex")
    index = index or dataset.get("TemporalPositionIdentifier")
    return ("rank", float(index)) if index else None


def _by_height(frames: list[Frame]) -> tuple[list[Frame], bool]:
    """In order along the normal, and whether no two share a place."""
    heights = np.array([f.voxel_to_patient[:3, 3] for f in frames]) @ normal_of(frames[0])
    order = np.argsort(heights, kind="stable")
    return [frames[i] for i in order], bool((np.diff(heights[order]) > SAME_PLACE_MM).all())


def _volumes(frames: list[Frame]) -> list[Volume]:
    """Of one series' frames of one grid. The slices of one volume may differ a little in phase."""
    moments = [_moment(frame) for frame in frames]
    ordered, distinct = _by_height(frames)
    if distinct:
        return [Volume(ordered, Counter(moments).most_common(1)[0][0])]
    groups: dict[tuple[str, float] | None, list[Frame]] = {}
    for frame, moment in zip(frames, moments, strict=True):
        groups.setdefault(moment, []).append(frame)
    volumes = [
        (Volume(own, moment), distinct)
        for moment, group in groups.items()
        for own, distinct in [_by_height(group)]
    ]
    if (
        len(frames) >= LEAST_CT_SLICES
        and np.ptp(Volume(ordered, None).heights_mm) > 40
        and not all(d for _, d in volumes)
    ):
        raise InputError(
            f"the CT series of {name_of(frames[0].dataset)} has several images in one place, and "
            "no cardiac phase that tells them apart"
        )
    return [volume for volume, distinct in volumes if distinct]


def _reconstructions(frames: list[Frame]) -> list[list[Volume]]:
    """Each is one volume, or the phases of a cycle in order."""
    series: dict[tuple[object, ...], list[Frame]] = {}
    for frame in frames:
        dataset = frame.dataset
        kinds = attribute(dataset, frame.number, "CTImageFrameTypeSequence", "FrameType")
        if (
            not NOT_HOUNSFIELD & set(kinds or dataset.get("ImageType") or ())
            and dataset.SamplesPerPixel == 1
        ):
            grid = (*frame.shape, *frame.voxel_to_patient[:3, :2].round(3).ravel())
            series.setdefault((dataset.SeriesInstanceUID, *grid), []).append(frame)
    found: dict[tuple[object, ...], list[Volume]] = {}
    for index, volume in enumerate(v for own in series.values() for v in _volumes(own)):
        if len(volume.frames) >= LEAST_CT_SLICES:
            key = (volume.moment[0], *volume.grid) if volume.moment else (index,)
            found.setdefault(key, []).append(volume)
    return [sorted(own, key=lambda volume: volume.moment or ("", 0)) for own in found.values()]


def _described(volumes: list[Volume]) -> str:
    datasets = {v.frames[0].dataset.SeriesInstanceUID: v.frames[0].dataset for v in volumes}
    return ", ".join(
        f"{d.get('SeriesNumber')} {d.get('SeriesDescription', '')!r}" for d in datasets.values()
    )


def find_ct(frames: list[Frame]) -> CtStudy | None:
    """Of several, one that names a contrast agent; then the most phases; then the thinnest."""

    def merit(volumes: list[Volume]) -> tuple[bool, int, float, float]:
        first = volumes[0].frames[0]
        agent = any(first.dataset.get(f"ContrastBolus{k}") for k in ("Agent", "AgentSequence"))
        pixel_mm = float(np.linalg.norm(first.voxel_to_patient[:3, 0]))
        return agent, len(volumes), -round(volumes[0].spacing_mm, 1), -round(pixel_mm, 2)

    if not (found := _reconstructions(frames)):
        return None
    best = [own for own in found if merit(own) == max(map(merit, found))]
    moments = [volume.moment for volume in best[0]]
    if len(best) > 1 or len(set(moments)) < len(moments):
        tied = _described([volume for own in best for volume in own])
        raise InputError(f"several CT series are equally fit ({tied}): give the files of one")
    check_size(phases=len(moments))
    fractions = [m[1] / 100 for m in moments if m and m[0] == "%"]
    if fractions and fractions[-1] - fractions[0] >= 1:  # 100 % is 0 % again
        kept = sum(own < fractions[0] + 1 for own in fractions)
        best[0], fractions = best[0][:kept], fractions[:kept]
    reason = "another CT series has contrast, more phases or finer voxels"
    unused = {v.frames[0].dataset.SeriesInstanceUID: reason for own in found for v in own}
    return CtStudy(best[0], [own % 1 for own in fractions] or None, unused)


def _hounsfield(frame: Frame) -> Array:
    values, dataset = stored_values(frame), frame.dataset
    with reading(name_of(dataset)):
        slope, intercept = (
            attribute(dataset, frame.number, "PixelValueTransformationSequence", f"Rescale{name}")
            for name in ("Slope", "Intercept")
        )
        values = values * np.float32(slope or 1) + np.float32(intercept or 0)
    return np.rint(values.clip(-32768, 32767, out=values), out=values)


def _scan(volume: Volume) -> Image:
    """On evenly spaced slices. A tilted gantry shears the grid, which the matrix holds."""
    frames, heights = volume.frames, volume.heights_mm
    origins = np.array([frame.voxel_to_patient[:3, 3] for frame in frames])
    along = (heights - heights[0]) / np.ptp(heights)
    astray_mm = np.abs(origins[0] + np.outer(along, origins[-1] - origins[0]) - origins).max()
    if (gap_mm := np.diff(heights).max()) > WIDEST_GAP_MM or astray_mm > 0.5:
        cause = f"a gap of {gap_mm:.1f} mm" if astray_mm <= 0.5 else "slices that do not line up"
        raise InputError(f"the CT series of {name_of(frames[0].dataset)} has {cause}")
    count = round(np.ptp(heights) / volume.spacing_mm) + 1
    check_size(voxels=count * frames[0].shape[0] * frames[0].shape[1])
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


def read_scans(study: CtStudy) -> list[Image]:
    check_pixel_count([frame for volume in study.volumes for frame in volume.frames])
    return [_scan(volume) for volume in study.volumes]
