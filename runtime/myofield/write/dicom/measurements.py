"""The clinical numbers as a TID 1500 measurement report."""

from collections.abc import Sequence

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from myofield.data.reconstruction import Report
from myofield.write.dicom import heritage

MILLILITRE, PERCENT, GRAM = (Code(unit, "UCUM", unit) for unit in ("ml", "%", "g"))


def _group(report: Report) -> sr.MeasurementsAndQualitativeEvaluations:
    numbers = (
        (codes.LN.LeftVentricularEndDiastolicVolume, report.edv_ml, MILLILITRE),
        (codes.LN.LeftVentricularEndSystolicVolume, report.esv_ml, MILLILITRE),
        (codes.SCT.CardiacEjectionFraction, report.ef_percent, PERCENT),
        (codes.LN.LeftVentricleMass, report.mass_g, GRAM),
    )
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(heritage.new_uid(), "Left ventricle"),
        finding_sites=[sr.FindingSite(codes.SCT.LeftVentricle)],
        algorithm_id=sr.AlgorithmIdentification(
            "myofield", heritage.EQUIPMENT["software_versions"], [f"bundle {report.bundle}"]
        ),
        measurements=[
            sr.Measurement(name, round(value, 1), unit)
            for name, value, unit in numbers
            if value is not None
        ],
    )
    for comment in (*report.warnings, *map(str, filter(None, [report.intervals]))):
        group[0].ContentSequence.append(sr.TextContentItem(codes.DCM.Comment, comment, "CONTAINS"))
    return group


def structured_report(report: Report, sources: Sequence[Dataset], header: Dataset) -> Dataset:
    device = sr.DeviceObserverIdentifyingAttributes(heritage.DEVICE_UID, name="myofield")
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        procedure_reported=codes.SCT.ImagingProcedure,
        imaging_measurements=[_group(report)],
    )
    evidence = []
    for source in sources:
        uids = ("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID")
        evidence.append(heritage.item(**{name: source.get(name) for name in uids}))
        evidence[-1].update(header)
    return sr.Comprehensive3DSR(
        evidence,
        content[0],
        series_instance_uid=heritage.new_uid(),
        series_number=9003,
        sop_instance_uid=heritage.new_uid(),
        instance_number=1,
        is_complete=True,
        series_description="myofield left ventricle, measurements",
        specific_character_set=header.SpecificCharacterSet,
        **heritage.EQUIPMENT,
    )
