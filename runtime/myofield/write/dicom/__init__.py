"""DICOM results: segmentations, surfaces and a structured report."""

from myofield.write.dicom.results import dicom_results

__all__ = ["dicom_results"]
