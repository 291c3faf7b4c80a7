"""DICOM files or bytes to the data sets of one study."""

import io
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from struct import error as StructError  # noqa: N812

import pydicom
from pydicom import Dataset
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.filereader import _read_file_meta_info, read_preamble
from pydicom.uid import DeflatedExplicitVRLittleEndian, ImplicitVRLittleEndian

from myofield.data.limits import check_size
from myofield.errors import InputError
from myofield.system.cancellation import checkpoint

DEFERRED_BYTES = 4096
"""A file's larger values are read when they are used, which for most series is never."""
DAMAGE = (
    AttributeError,
    BytesLengthException,
    EOFError,
    InvalidDicomError,
    LookupError,
    OSError,
    OverflowError,
    RuntimeError,
    StructError,
    TypeError,
    ValueError,
    zlib.error,
)
"""What pydicom raises when a value is missing, malformed or cannot be decoded."""


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Values are parsed when they are used, so any use may find a damaged one."""
    checkpoint()
    try:
        yield
    except DAMAGE as error:
        raise InputError(f"cannot read {name} as DICOM: {' '.join(str(error).split())}") from error


def name_of(dataset: Dataset) -> str:
    """For a message."""
    file = getattr(dataset, "filename", None)
    return file if isinstance(file, str) else f"instance {dataset.get('SOPInstanceUID')}"


def _parse(item: Path | bytes) -> Dataset:
    with item.open("rb") if isinstance(item, Path) else io.BytesIO(item) as stream:
        read_preamble(stream, force=True)
        if _read_file_meta_info(stream).get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian:
            raise ValueError("it is deflated, so its size cannot be checked; send it inflated")
        stream.seek(0)
        deferred = DEFERRED_BYTES if isinstance(item, Path) else None
        dataset = pydicom.dcmread(stream, deferred, force=True)
    dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
    if "DirectoryRecordSequence" not in dataset and not all(
        dataset.get(f"{level}InstanceUID") for level in ("SOP", "Series", "Study")
    ):
        raise ValueError("it has no instance, series or study UID")
    return dataset


def _check_one_study(datasets: list[Dataset]) -> None:
    for kind, keyword in (("patients", "PatientID"), ("studies", "StudyInstanceUID")):
        found = {str(dataset.get(keyword) or ""): name_of(dataset) for dataset in datasets}
        found.pop("", None)
        if len(found) > 1:
            listed = "; ".join(f"{value!r} in {name}" for value, name in list(found.items())[:8])
            raise InputError(f"the input holds {len(found)} {kind}: {listed}")


def read_instances(items: Sequence[Path | bytes]) -> list[Dataset]:
    """Each instance once, without a DICOMDIR."""
    check_size(instances=len(items))
    # Its warnings and its log quote the values that it finds invalid, which are patient data.
    warnings.filterwarnings("ignore", module=r"(py|high)dicom")
    pydicom.config.logger.propagate = False
    found = {}
    for index, item in enumerate(items):
        with reading(item if isinstance(item, Path) else f"instance {index}"):
            if "DirectoryRecordSequence" not in (dataset := _parse(item)):
                found[str(dataset.SOPInstanceUID)] = dataset
    with reading("the study"):
        _check_one_study(datasets := list(found.values()))
    return datasets
