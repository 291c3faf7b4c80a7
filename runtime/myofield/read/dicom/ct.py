"""The CT volumes among a study's images: one, or one for each phase of the cycle."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.data.limits import check_size
from myofield.data.sources import Frame
from myofield.errors import InputError
from myofield.read.dicom.frames import attribute, normal_of
from myofield.read.dicom.instances import name_of
from myofield.read.dicom.subject import read_subject

LEAST_CT_SLICES, LEAST_LENGTH_MM = 12, 40
"""Less is a localiser, a bolus tracker or key images."""
SAME_PLACE_MM = 0.02
SYSTOLE, DIASTOLE = (0.25, 0.55), (0.65, 0.12)
"""Of the cycle: where the smallest and the largest cavity may be seen."""
PARTIAL_CYCLE = "its phase repeats another, or the phases do not hold both systole and diastole"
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
        origins_mm = np.array([frame.voxel_to_patient[:3, 3] for frame in self.frames])
        return origins_mm @ normal_of(self.frames[0])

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
        value = attribute(dataset, frame.number, "CardiacSynchronizationSequence", keyword)
        if value is not None:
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
    heights = Volume(frames, None).heights_mm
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
    if np.ptp(Volume(ordered, None).heights_mm) < LEAST_LENGTH_MM:
        return []
    volumes = []
    for moment, group in groups.items():
        own, distinct = _by_height(group)
        if not distinct:
            raise InputError(
                f"the CT series of {name_of(own[0].dataset)} has several images in one place, "
                "and no cardiac phase that tells them apart"
            )
        volumes.append(Volume(own, moment))
    return volumes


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


def _one_cycle(volumes: list[Volume]) -> tuple[list[Volume], list[float] | None]:
    """With their times, if known. Phases that show no whole beat give just the one nearest ED."""
    if len(volumes) < 2 or not volumes[0].moment or volumes[0].moment[0] == "rank":
        return volumes, None
    times = np.array([volume.moment[1] for volume in volumes if volume.moment])
    if volumes[0].moment[0] == "%":
        times /= 100
    elif bpm := read_subject(volumes[0].frames[:1], volumes[0].frames[0].dataset).heart_rate_bpm:
        times *= bpm / 60_000
    else:  # a whole cycle if it starts at the R wave, and else part of a usual one
        times /= 2 * times[-1] - times[-2] if 0 <= times[0] < 100 else 1000
    times = times[times < times[0] + 0.999] % 1  # 100 % is 0 % again
    in_systole = (times >= SYSTOLE[0]) & (times <= SYSTOLE[1])
    if in_systole.any() and ((times >= DIASTOLE[0]) | (times <= DIASTOLE[1])).any():
        return volumes[: len(times)], times.tolist()
    return [volumes[int(np.minimum(1 - times, 3 * times).argmin())]], None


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
    volumes, fractions = _one_cycle(best[0])
    reason = "another CT series has contrast, more phases or finer voxels"
    unused = {v.frames[0].dataset.SeriesInstanceUID: reason for own in found for v in own}
    unused |= {v.frames[0].dataset.SeriesInstanceUID: PARTIAL_CYCLE for v in best[0]}
    return CtStudy(volumes, fractions, unused)
