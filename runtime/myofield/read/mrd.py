"""Read an MRD (ISMRMRD) stream, and describe its images as DICOM, which one reader then sorts."""

import ctypes
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from xml.etree import ElementTree

import ismrmrd
import numpy as np
from ismrmrd.serialization import ISMRMRDMessageID as Message
from pydicom import Dataset
from pydicom.uid import MRImageStorage

from myofield.arrays import Array
from myofield.errors import InputError

TICK_MS = 2.5
"""Of Siemens's physiology time stamps. Only their ratios matter to the phases."""
CONFIG_FILE_BYTES = 1024
MAGNITUDES = (0, ismrmrd.IMTYPE_MAGNITUDE, ismrmrd.IMTYPE_COMPLEX)
"""The image types that a cine may have. 0 is that of a sender that states none."""
MALFORMED = (AssertionError, ElementTree.ParseError, MemoryError, TypeError, ValueError)
"""What ismrmrd raises for a message that it cannot parse."""

Read = Callable[[int], bytes]
"""Returns exactly so many bytes, or raises."""


def _message(kind: int, read: Read) -> ismrmrd.Image | bytes | None:
    if kind == Message.IMAGE:
        header = read(ctypes.sizeof(ismrmrd.ImageHeader))
        return ismrmrd.Image.deserialize_from_with_header(header, read)
    if kind in (Message.HEADER, Message.CONFIG_TEXT, Message.TEXT):
        text = read(int.from_bytes(read(4), "little"))
        return text.rstrip(b"\0") if kind == Message.HEADER else None
    if kind == Message.CONFIG_FILE:
        read(CONFIG_FILE_BYTES)
    elif kind == Message.WAVEFORM:
        ismrmrd.Waveform.deserialize_from(read)
    elif kind == Message.ACQUISITION:
        ismrmrd.Acquisition.deserialize_from(read)
    else:
        raise InputError(f"the stream holds a message of type {kind}, which is not read")
    return None


def messages(read: Read) -> Iterator[ismrmrd.Image | bytes]:
    """Yield the XML header and the images, until the stream closes. The rest is passed over.

    Raises `InputError` for a message that is malformed, after which the stream cannot be followed.
    """
    while (kind := int.from_bytes(read(2), "little")) != Message.CLOSE:
        try:
            message = _message(kind, read)
        except MALFORMED:
            raise InputError(f"a message of type {kind} is malformed") from None
        if message is not None:
            yield message


def body_size(header: bytes) -> dict[str, str]:
    """The patient's size and weight in an XML header, by their DICOM keywords, if it has them."""
    with suppress(ElementTree.ParseError, ValueError):
        root = ElementTree.fromstring(header)
        names = {"PatientSize": "patientHeight_m", "PatientWeight": "patientWeight_kg"}
        texts = {
            key: root.findtext(f"{{*}}subjectInformation/{{*}}{n}") for key, n in names.items()
        }
        return {key: f"{float(text):.6g}" for key, text in texts.items() if text}
    return {}


def _directions(image: ismrmrd.Image) -> Array:
    """(2, 3): along a row and down a column. Meta attributes say so if the image was turned."""
    with suppress(KeyError, TypeError, ValueError):
        return np.array([image.meta["ImageRowDir"], image.meta["ImageColumnDir"]], float).reshape(
            2, 3
        )
    return np.array([image.read_dir, image.phase_dir], float)


def as_dataset(image: ismrmrd.Image, index: int, body: dict[str, str]) -> Dataset | None:
    """An image as a classic MR instance, whose Instance Number is `index`.

    None for what cannot be a cine's: several channels or planes, a phase image, or no geometry.
    """
    if math.prod(image.data.shape[:2]) != 1 or image.image_type not in MAGNITUDES:
        return None
    pixels, directions = image.data[0, 0], _directions(image)
    across_mm, down_mm, thickness_mm = image.field_of_view
    corner_mm = np.array(image.position) - np.array([across_mm, down_mm]) @ directions / 2
    sizes = np.array([pixels.size, across_mm, down_mm, np.linalg.norm(np.cross(*directions))])
    if not (np.isfinite([*corner_mm, thickness_mm]).all() and (sizes > 0).all()):
        return None
    if pixels.dtype.itemsize > 2:
        pixels = np.nan_to_num(np.abs(pixels), posinf=0).astype(float)
        pixels = (pixels * 65535 / max(pixels.max(), 1e-30)).astype(np.uint16)
    dataset = Dataset()
    dataset.set_pixel_data(pixels, "MONOCHROME2", 16, generate_instance_uid=False)
    attributes = {
        "SOPClassUID": MRImageStorage,
        "SOPInstanceUID": f"2.25.{index}",
        "SeriesInstanceUID": f"2.25.{image.image_series_index}.{image.contrast}.{image.set}",
        "StudyInstanceUID": "2.25.0",
        "Modality": "MR",
        "SeriesNumber": image.image_series_index,
        "InstanceNumber": index,
        "TriggerTime": TICK_MS * image.physiology_time_stamp[0],
        "TemporalPositionIdentifier": image.phase + 1,
        "PixelSpacing": np.divide([down_mm, across_mm], pixels.shape).round(6).tolist(),
        "SliceThickness": round(thickness_mm, 4),
        "ImagePositionPatient": corner_mm.round(4).tolist(),
        "ImageOrientationPatient": directions.ravel().round(7).tolist(),
    }
    for keyword, value in (attributes | body).items():
        setattr(dataset, keyword, value)
    dataset.given_as = f"image {index}"
    return dataset
