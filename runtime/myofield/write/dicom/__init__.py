"""DICOM results: segmentations, surfaces, a structured report, pictures and a PDF."""

from myofield.write.dicom.results import dicom_results, refusal_notice

__all__ = ["dicom_results", "refusal_notice"]
