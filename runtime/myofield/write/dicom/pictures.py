"""Pictures as Secondary Captures and as an encapsulated PDF, which nearly every viewer shows."""

import io
from typing import Any

import numpy as np
from highdicom.base import SOPClass
from PIL import Image, ImageOps
from pydicom import Dataset, uid

from myofield.write.dicom import heritage

PAGE_DOTS_PER_INCH = 110
"""Makes the summary as wide as the text of an A4 page."""


def _instance(
    kind: uid.UID, what: str, header: Dataset, series: heritage.NewSeries, number: int, **more: Any
) -> Dataset:
    made = SOPClass(
        header.StudyInstanceUID,
        series.uid,
        series.number,
        heritage.new_uid(),
        kind,
        number,
        "DOC" if kind == uid.EncapsulatedPDFStorage else "OT",
        transfer_syntax_uid=uid.ExplicitVRLittleEndian,
        series_description=f"myofield left ventricle, {what}",
        **heritage.EQUIPMENT,
    )
    made.update(header)
    del made.FrameOfReferenceUID, made.PositionReferenceIndicator
    made.update(heritage.item(ConversionType="WSD", BurnedInAnnotation="NO", **more))
    return made


def capture(
    picture: Image.Image, what: str, header: Dataset, series: heritage.NewSeries, number: int = 1
) -> Dataset:
    """A grey or colour picture in the study of `header`. `what` ends the series' description."""
    made = _instance(
        uid.SecondaryCaptureImageStorage,
        what,
        header,
        series,
        number,
        ImageType=["DERIVED", "SECONDARY"],
        PatientOrientation="",
        BodyPartExamined="HEART",
    )
    colours = "RGB" if picture.mode == "RGB" else "MONOCHROME2"
    made.set_pixel_data(np.asarray(picture), colours, 8, generate_instance_uid=False)
    return made


def document(picture: Image.Image, header: Dataset, series: heritage.NewSeries) -> Dataset:
    """A picture of white text as a PDF of one page, black on white."""
    ImageOps.invert(picture).save(pdf := io.BytesIO(), "PDF", resolution=PAGE_DOTS_PER_INCH)
    return _instance(
        uid.EncapsulatedPDFStorage,
        "report",
        header,
        series,
        1,
        AcquisitionDateTime="",
        DocumentTitle="Left ventricle",
        ConceptNameCodeSequence=[],
        MIMETypeOfEncapsulatedDocument="application/pdf",
        EncapsulatedDocument=pdf.getvalue(),
        EncapsulatedDocumentLength=len(pdf.getvalue()),
    )
