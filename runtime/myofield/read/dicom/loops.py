"""Sort MR frames into loops: one slice through the cycle, from one acquisition."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.data.sources import Frame
from myofield.errors import InputError
from myofield.read.dicom.frames import attribute, normal_of
from myofield.read.dicom.instances import name_of, reading

NOT_CINE_TYPES = {"LOCALIZER", "P", "PHASE", "PHASE MAP", "VELOCITY", "FLOW_ENCODED", "T1 MAP"}
LONGEST_CYCLE_MS = 2500
LEAST_BALANCED_FLIP = 28
"""Degrees. Balanced cines have more; tagging, flow and spoiled sequences have less."""


class Timed(NamedTuple):
    frame: Frame
    time: float
    """Since the R wave in ms, or else the frame's place in the cycle."""
    acquired: tuple[Any, ...]
    """Later acquisitions sort last."""


@dataclass(frozen=True)
class Loop:
    frames: list[Frame]
    times: Array
    acquired: tuple[Any, ...]
    declared: int
    """How many phases the scanner says that the loop has, or 0."""
    balanced: bool

    @property
    def normal(self) -> Array:
        return normal_of(self.frames[0])

    @property
    def origin_mm(self) -> Array:
        return self.frames[0].voxel_to_patient[:3, 3]


def _timed(frame: Frame) -> Timed | None:
    """None for a frame that is not of a cine's kind."""
    dataset = frame.dataset

    def get(group: str, keyword: str) -> Any:
        return attribute(dataset, frame.number, group, keyword)

    kinds = get("MRImageFrameTypeSequence", "FrameType") or dataset.get("ImageType") or ()
    prepared = float(dataset.get("InversionTime") or 0) > 0 or dataset.get("Tagging") in (
        "GRID",
        "LINE",
    )
    if NOT_CINE_TYPES & set(kinds) or prepared or dataset.SamplesPerPixel != 1:
        return None
    times = (
        get("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime"),
        dataset.get("TriggerTime"),
        get("FrameContentSequence", "TemporalPositionIndex"),
        dataset.get("TemporalPositionIdentifier"),
    )
    if (time := next((float(t) for t in times if t not in (None, "")), None)) is None:
        return None
    acquired = (
        str(dataset.get("AcquisitionDate") or ""),
        str(dataset.get("AcquisitionTime") or ""),
        str(get("FrameContentSequence", "FrameAcquisitionDateTime") or ""),
        str(dataset.get("AcquisitionDateTime") or ""),
        *(int(dataset.get(f"{n}Number") or 0) for n in ("Series", "Acquisition", "Instance")),
        frame.number or 0,
    )
    return Timed(frame, time, acquired)


def _loop(own: list[Timed], usual_count: int) -> Loop | None:
    """Of one series' frames on one plane. Where it was acquired again, the last time counts."""
    dataset = own[0].frame.dataset
    declared = int(dataset.get("CardiacNumberOfImages") or 0)
    own = sorted(own, key=lambda item: item.acquired)
    count = min(len({item.time for item in own}), declared if declared > 1 else usual_count)
    if len(own) > 1.5 * count or len({item.time for item in own}) < len(own):
        own = own[-count:]
    times = np.sort([item.time for item in own])
    if count < 2 or not times[-1] <= LONGEST_CYCLE_MS:
        return None
    if not np.diff(times).all():
        raise InputError(
            f"the slice of {name_of(dataset)} has several images at one trigger time, "
            "and no acquisition order that tells them apart"
        )
    flip = attribute(
        dataset, own[0].frame.number, "MRTimingAndRelatedParametersSequence", "FlipAngle"
    )
    frames = [item.frame for item in sorted(own, key=lambda item: item.time)]
    return Loop(frames, times, own[-1].acquired, declared, float(flip or 90) >= LEAST_BALANCED_FLIP)


def find_loops(frames: list[Frame]) -> list[Loop]:
    slices: dict[str, list[tuple[Array, list[Timed]]]] = {}
    for frame in frames:
        with reading(name_of(frame.dataset)):
            if not (timed := _timed(frame)):
                continue
        known = slices.setdefault(frame.dataset.SeriesInstanceUID, [])
        affine = frame.voxel_to_patient
        own = next((own for at, own in known if np.abs(at - affine).max() < 0.1), None)
        if own is None:
            known.append((affine, own := []))
        own.append(timed)
    loops = []
    for series in slices.values():
        usual_count = Counter(len(own) for _, own in series).most_common(1)[0][0]
        with reading(name_of(series[0][1][0].frame.dataset)):
            loops += [loop for _, own in series if (loop := _loop(own, usual_count))]
    return loops
