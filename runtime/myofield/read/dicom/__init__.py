"""DICOM instances to a `Study`."""

from myofield.read.dicom.silence import silenced
from myofield.read.dicom.studies import read_dicom

__all__ = ["read_dicom", "silenced"]
