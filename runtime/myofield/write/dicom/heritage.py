"""What every result takes from its source study, and says of its maker."""

from collections.abc import Collection, Iterable, Iterator
from importlib.metadata import version
from itertools import count
from typing import Any, NamedTuple

from highdicom import AlgorithmIdentificationSequence
from highdicom.seg import SegmentDescription
from pydicom import Dataset
from pydicom.config import RAISE
from pydicom.datadict import dictionary_VR
from pydicom.sr.codedict import codes
from pydicom.uid import generate_uid
from pydicom.valuerep import DA, validate_value

INHERITED = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "ReferringPhysicianName",
    "StudyID",
    "StudyDate",
    "StudyTime",
)
DEVICE_UID = "2.25.20156077208506215552344360323132400568"
"""Names myofield as the observer in a report."""
EQUIPMENT: dict[str, Any] = {
    "manufacturer": "myofield",
    "manufacturer_model_name": "myofield",
    "software_versions": version("myofield"),
    "device_serial_number": "none",
}


class NewSeries(NamedTuple):
    uid: str
    number: int


def new_series(taken: Collection[int | None]) -> Iterator[NewSeries]:
    """Series for results, whose numbers follow one another and avoid those that are `taken`."""
    first = next(n for n in count(9001, 100) if not any(n + i in taken for i in range(10)))
    return (NewSeries(new_uid(), number) for number in count(first))


def item(**attributes: Any) -> Dataset:
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def _if_valid(keyword: str, value: object) -> str:
    """Else empty, which all inherited attributes may be. A name or an ID is always kept."""
    text, representation = str(value or ""), dictionary_VR(keyword)
    try:
        if representation in ("DA", "TM"):
            validate_value(representation, text, RAISE)
        if representation == "DA":
            DA(text)
    except ValueError:
        return ""
    return "" if keyword == "PatientSex" and text not in ("M", "F", "O") else text


def study_header(source: Dataset) -> Dataset:
    """The patient, the study and the frame of reference."""
    header = item(SpecificCharacterSet="ISO_IR 192", StudyInstanceUID=source.StudyInstanceUID)
    header.update(item(**{name: _if_valid(name, source.get(name)) for name in INHERITED}))
    for name in ("IssuerOfPatientID", "StudyDescription"):
        if source.get(name):
            setattr(header, name, str(source.get(name)))
    outlined = source.get("ReferencedFrameOfReferenceSequence") or [source]
    header.FrameOfReferenceUID = outlined[0].get("FrameOfReferenceUID") or new_uid()
    header.PositionReferenceIndicator = ""
    return header


def new_uid() -> str:
    return generate_uid(prefix=None)


def reference(dataset: Dataset, frame_number: int | None = None) -> Dataset:
    found = item(
        ReferencedSOPClassUID=dataset.SOPClassUID, ReferencedSOPInstanceUID=dataset.SOPInstanceUID
    )
    if frame_number:
        found.ReferencedFrameNumber = frame_number
    return found


def referenced_series(datasets: Iterable[Dataset]) -> list[Dataset]:
    """For the Common Instance Reference module."""
    series: dict[str, dict[str, Dataset]] = {}
    for dataset in datasets:
        series.setdefault(dataset.SeriesInstanceUID, {})[dataset.SOPInstanceUID] = dataset
    return [
        item(SeriesInstanceUID=uid, ReferencedInstanceSequence=list(map(reference, own.values())))
        for uid, own in series.items()
    ]


def algorithm() -> AlgorithmIdentificationSequence:
    return AlgorithmIdentificationSequence(
        "myofield", codes.DCM.ArtificialIntelligence, EQUIPMENT["software_versions"]
    )


def segments() -> list[SegmentDescription]:
    """The wall, and the cavity."""
    structures = {
        "LV myocardium": codes.SCT.LeftVentricleMyocardium,
        "LV cavity": codes.SCT.LeftVentricle,
    }
    return [
        SegmentDescription(n, label, codes.SCT.AnatomicalStructure, code, "AUTOMATIC", algorithm())
        for n, (label, code) in enumerate(structures.items(), 1)
    ]
