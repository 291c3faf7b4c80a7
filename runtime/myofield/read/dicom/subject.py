"""The heart rate and the patient's size, where the headers hold believable ones."""

from contextlib import suppress

import numpy as np
from pydicom import Dataset

from myofield.data.sources import Frame
from myofield.data.study import SUBJECT_RANGES, Subject
from myofield.read.dicom.frames import attribute
from myofield.read.dicom.instances import DAMAGE

BODY_MASS_INDEX_RANGE = (10, 80)
"""In kg/m². Outside it, the height or the weight is a placeholder or is in another unit."""


def _believed(name: str, values: list[float]) -> float | None:
    low, high = SUBJECT_RANGES[name]
    kept = [value for value in values if low <= value <= high]
    return float(np.median(kept)) if kept else None


def _number(dataset: Dataset, keyword: str, number: int | None = None) -> float:
    """An attribute's value; 0 if it is missing or malformed, which is no reason to refuse."""
    with suppress(*DAMAGE):
        return float(attribute(dataset, number, "CardiacSynchronizationSequence", keyword) or 0)
    return 0


def _heart_rate(frame: Frame) -> float:
    for keyword in ("NominalInterval", "RRIntervalTimeNominal", "CardiacRRIntervalSpecified"):
        if interval_ms := _number(frame.dataset, keyword, frame.number):
            return 60_000 / interval_ms
    return _number(frame.dataset, "HeartRate")


def beat_ms(frames: list[Frame]) -> float | None:
    """The median R-R interval that these frames' headers state, if they state a possible one."""
    rate_bpm = _believed("heart_rate_bpm", list(map(_heart_rate, frames)))
    return rate_bpm and 60_000 / rate_bpm


def read_subject(frames: list[Frame], dataset: Dataset) -> Subject:
    """The median heart rate of `frames`, and the height and the weight in `dataset`."""
    size = _number(dataset, "PatientSize")  # in metres, though some scanners write centimetres
    height_cm = _believed("height_cm", [100 * size, size])
    weight_kg = _believed("weight_kg", [_number(dataset, "PatientWeight")])
    low, high = BODY_MASS_INDEX_RANGE
    if height_cm and weight_kg and not low < weight_kg / (height_cm / 100) ** 2 < high:
        height_cm = weight_kg = None
    return Subject(
        _believed("heart_rate_bpm", list(map(_heart_rate, frames))), height_cm, weight_kg
    )
