"""Files to a `Study`."""

from myofield.read.files import could_be_a_study, read_study
from myofield.read.kinds import DICOM_RESULTS, natural_order

__all__ = ["DICOM_RESULTS", "could_be_a_study", "natural_order", "read_study"]
