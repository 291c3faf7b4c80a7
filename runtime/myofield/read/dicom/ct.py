"""The CT volumes among a study's images: one, or one for each phase of the cycle."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield.data.limits import check_size
from myofield.data.sources import Frame
from myofield.errors import InputError
from myofield.read.dicom.frames import attribute, normal_of, terms
from myofield.read.dicom.instances import name_of, series_number
from myofield.read.dicom.phases import USUAL_BEAT_MS
from myofield.read.dicom.subject import beat_ms

LEAST_CT_SLICES, LEAST_LENGTH_MM = 12, 40
"""Less is a localiser, a bolus tracker or key images."""
SAME_PLACE_MM = 0.02
"""Less than the thinnest slice, and more than the rounding of its position."""
FIRST_PHASE_MS = 100
"""A cycle whose first phase is earlier than this starts at the R wave."""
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
_SIEMENS_PHASE = re.compile(r"\bTP(\d{1,3})PC")
"""In Scan Options, as in `TP40PC0965` for 40 %."""
_STRENGTH = re.compile(r"(?:ASIR(?:-?V)?|DOSE)\W{0,2}(\d{1,3}) ?%", re.IGNORECASE)
"""A percentage that is the strength of a reconstruction or a dose, and no phase."""


@dataclass(frozen=True)
class Volume:
    """Parallel CT slices of one reconstruction and one phase."""

    frames: list[Frame]
    """One for each place, along the normal."""
    moment: tuple[str, float] | None
    """A unit and a value: "%", "ms" or "rank" in the cycle, or a reconstruction's "strength"."""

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
    """The volumes to use, in order through the cycle."""

    volumes: list[Volume]
    cycle_fractions: tuple[float, ...] | None
    left: dict[Frame, str]
    """Why the frames of the other volumes are not used."""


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
    texts = [
        str(dataset.get(k) or "") for k in ("ImageComments", "ScanOptions", "SeriesDescription")
    ]
    for text in texts:
        found = _SIEMENS_PHASE.findall(text) or _PERCENT.findall(_STRENGTH.sub("", text))
        if len(set(found)) == 1:
            return "%", float(found[0])
    if dataset.get("TriggerTime") not in (None, ""):
        return "ms", float(dataset.TriggerTime)
    index = attribute(dataset, frame.number, "FrameContentSequence", "TemporalPositionIndex")
    index = index or dataset.get("TemporalPositionIdentifier")
    if index:
        return "rank", float(index)
    return ("strength", float(own[1])) if (own := _STRENGTH.search(" ".join(texts))) else None


def lone_fraction(frames: list[Frame]) -> tuple[float] | None:
    """The place in the cycle of one volume's frames, from 0 up to 1; None if no header gives it."""
    ((moment, _),) = Counter(map(_moment, frames)).most_common(1)
    if not moment or moment[0] not in ("%", "ms"):
        return None
    whole = 100 if moment[0] == "%" else beat_ms(frames[:1]) or USUAL_BEAT_MS
    return (moment[1] / whole % 1,)


def _without_copies(frames: list[Frame]) -> tuple[list[Frame], list[Frame]]:
    """The frames, and apart from them those that were exported again under other UIDs."""
    alike: dict[tuple[object, ...], list[Frame]] = {}
    for frame in frames:
        marks = map(frame.dataset.get, ("ImageType", "ConvolutionKernel", "ContrastBolusAgent"))
        key = frame.voxel_to_patient.tobytes(), frame.number, _moment(frame), *map(str, marks)
        alike.setdefault(key, []).append(frame)
    sizes = Counter(frame.dataset.SeriesInstanceUID for frame in frames)
    copies = set()
    for group in (group for group in alike.values() if len(group) > 1):
        # The fullest series keeps its frames, so that key images take none from it.
        group.sort(key=lambda f: (-sizes[uid := f.dataset.SeriesInstanceUID], uid))
        firsts: dict[bytes, Frame] = {}
        copies |= {f for f in group if firsts.setdefault(f.dataset.get("PixelData"), f) is not f}
    return [f for f in frames if f not in copies], [f for f in frames if f in copies]


def _by_height(frames: list[Frame]) -> tuple[list[Frame], bool]:
    """The frames in order along the normal, and whether no two share a place."""
    heights = Volume(frames, None).heights_mm
    order = np.argsort(heights, kind="stable")
    return [frames[i] for i in order], bool((np.diff(heights[order]) > SAME_PLACE_MM).all())


def _volumes(frames: list[Frame]) -> list[Volume]:
    """The volumes of one series' frames of one grid. A volume's slices may differ in phase."""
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
    """An exam's reconstructions: each is one volume, or the phases of a cycle in order."""
    series: dict[tuple[object, ...], list[Frame]] = {}
    for frame in frames:
        dataset = frame.dataset
        kinds = attribute(dataset, frame.number, "CTImageFrameTypeSequence", "FrameType")
        if (
            not NOT_HOUNSFIELD & terms(kinds or dataset.get("ImageType"))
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
    """The volumes' series by number, or else by file. A description could name the patient."""
    datasets = {v.frames[0].dataset.SeriesInstanceUID: v.frames[0].dataset for v in volumes}
    numbers = {series_number(dataset) for dataset in datasets.values()} - {None}
    if len(numbers) < len(datasets):
        return ", ".join(map(name_of, datasets.values()))
    return "numbers " + ", ".join(str(series_number(dataset)) for dataset in datasets.values())


def _one_cycle(volumes: list[Volume]) -> tuple[list[Volume], tuple[float, ...] | None]:
    """The volumes of one beat, and their times if known; short of a beat, the one nearest ED."""
    unit = volumes[0].moment[0] if volumes[0].moment else None
    if unit == "rank":
        return volumes, None
    if len(volumes) < 2 or unit == "strength":
        return volumes[-1:], lone_fraction(volumes[-1].frames)
    times = np.array([volume.moment[1] for volume in volumes if volume.moment])
    if unit == "%":
        times /= 100
    elif interval_ms := beat_ms(volumes[0].frames[:1]):
        times /= interval_ms
    else:  # a whole cycle if it starts at the R wave, and else part of a usual one
        times /= 2 * times[-1] - times[-2] if 0 <= times[0] < FIRST_PHASE_MS else USUAL_BEAT_MS
    times = times[times < times[0] + 0.999] % 1  # 100 % is 0 % again
    in_systole = (times >= SYSTOLE[0]) & (times <= SYSTOLE[1])
    if in_systole.any() and ((times >= DIASTOLE[0]) | (times <= DIASTOLE[1])).any():
        return volumes[: len(times)], tuple(times.tolist())
    nearest = int(np.minimum(1 - times, 3 * times).argmin())
    return [volumes[nearest]], (float(times[nearest]),)


def find_ct(frames: list[Frame]) -> CtStudy | None:
    """The CT volumes to use among an exam's CT frames; None if they make no volume.

    Of several reconstructions, one that names a contrast agent is taken; then the one with the
    most phases; then the finest. Raises `InputError` for a tie.
    """

    def merit(volumes: list[Volume]) -> tuple[bool, int, float, float]:
        first, moment = volumes[0].frames[0], volumes[0].moment
        agent = any(first.dataset.get(f"ContrastBolus{k}") for k in ("Agent", "AgentSequence"))
        phases = 1 if moment and moment[0] == "strength" else len(volumes)
        pixel_mm = float(np.linalg.norm(first.voxel_to_patient[:3, 0]))
        return agent, phases, -round(volumes[0].spacing_mm, 1), -round(pixel_mm, 2)

    frames, copies = _without_copies(frames)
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
    left = {frame: reason for own in found for volume in own for frame in volume.frames}
    left |= {frame: PARTIAL_CYCLE for volume in best[0] for frame in volume.frames}
    return CtStudy(volumes, fractions, left | dict.fromkeys(copies, "a copy of another image"))
