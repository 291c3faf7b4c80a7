"""Files to a `Study`."""

from myofield.read.files import DICOM_RESULTS, could_be_a_study, natural_order, read_study

__all__ = ["DICOM_RESULTS", "could_be_a_study", "natural_order", "read_study"]
