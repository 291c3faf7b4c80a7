"""A DICOM node: exams come in by C-STORE, wait on disk, and their results go out by C-STORE."""

from myofield.service.dicom.delivery import Destination
from myofield.service.dicom.node import DicomDoor

__all__ = ["Destination", "DicomDoor"]
