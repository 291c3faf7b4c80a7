"""The clinical numbers as a TID 1500 measurement report."""

from collections.abc import Sequence
from typing import Any

from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from myofield.data.reconstruction import Report
from myofield.write.dicom import heritage
from myofield.write.summary import NO_DEVICE

EF_BY_MODALITY = {
    "MR": codes.LN.LeftVentricularEjectionFractionByMR,
    "CT": codes.LN.LeftVentricularEjectionFractionByCT,
}


def _measurements(report: Report, modality: str) -> list[sr.Measurement]:
    pump, wall, es = report.function, report.whole_wall, report.es_phase or 0

    def at_es(curve: tuple[float, ...]) -> float | None:
        return curve[es] if curve else None

    # A value over the body's surface has the code of the plain one, and a modifier.
    indexable = (
        (codes.LN.LeftVentricularEDVolume, report.edv_ml, "ml", pump.edv_ml_per_m2),
        (codes.LN.LeftVentricularESVolume, report.esv_ml, "ml", pump.esv_ml_per_m2),
        (codes.DCM.WallMass, report.mass_g, "g", pump.mass_g_per_m2),
    )
    numbers = (
        *(own[:3] for own in indexable),
        (EF_BY_MODALITY.get(modality, codes.SCT.CardiacEjectionFraction), report.ef_percent, "%"),
        (codes.SCT.StrokeVolume, pump.stroke_volume_ml, "ml"),
        (codes.SCT.StrokeIndex, pump.stroke_volume_ml_per_m2, "ml/m2"),
        (codes.SCT.CardiacOutput, pump.cardiac_output_l_per_min, "l/min"),
        (codes.SCT.CardiacIndex, pump.cardiac_index_l_per_min_m2, "l/min/m2"),
        (codes.DCM.CircumferentialLagrangianStrain, at_es(wall.circumferential_percent), "%"),
        (codes.DCM.LongitudinalLagrangianStrain, at_es(wall.longitudinal_percent), "%"),
        (codes.DCM.RadialLagrangianStrain, at_es(wall.radial_percent), "%"),
    )

    def measured(name: Code, value: float, unit: str, **more: Any) -> sr.Measurement:
        return sr.Measurement(name, round(value, 1), Code(unit, "UCUM", unit), **more)

    found = [measured(name, value, unit) for name, value, unit in numbers if value is not None]
    found.append(
        measured(
            codes.DCM.WallThickness, report.max_thickness_mm, "mm", derivation=codes.SCT.Maximum
        )
    )
    for name, _, unit, indexed in indexable:
        if indexed is not None:
            found.append(measured(name, indexed, f"{unit}/m2"))
            index = sr.CodeContentItem(codes.DCM.Index, codes.LN.BSA, "HAS CONCEPT MOD")
            found[-1][0].ContentSequence = [index]
    return found


def _group(report: Report, modality: str) -> sr.MeasurementsAndQualitativeEvaluations:
    group = sr.MeasurementsAndQualitativeEvaluations(
        sr.TrackingIdentifier(heritage.new_uid(), "Left ventricle"),
        finding_sites=[sr.FindingSite(codes.SCT.LeftVentricle)],
        algorithm_id=sr.AlgorithmIdentification(
            "myofield", heritage.EQUIPMENT["software_versions"], [f"bundle {report.bundle}"]
        ),
        measurements=_measurements(report, modality),
    )
    for comment in (*report.warnings, *map(str, filter(None, [report.intervals])), NO_DEVICE):
        group[0].ContentSequence.append(sr.TextContentItem(codes.DCM.Comment, comment, "CONTAINS"))
    return group


def structured_report(
    report: Report, sources: Sequence[Dataset], header: Dataset, *, series_number: int
) -> Dataset:
    """The report's numbers, intervals and warnings, with the `sources` as their evidence."""
    device = sr.DeviceObserverIdentifyingAttributes(heritage.DEVICE_UID, name="myofield")
    content = sr.MeasurementReport(
        sr.ObservationContext(observer_device_context=sr.ObserverContext(codes.DCM.Device, device)),
        procedure_reported=codes.SCT.ImagingProcedure,
        imaging_measurements=[_group(report, sources[0].get("Modality", ""))],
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
        series_number=series_number,
        sop_instance_uid=heritage.new_uid(),
        instance_number=1,
        is_complete=True,
        series_description="myofield left ventricle, measurements",
        specific_character_set=header.SpecificCharacterSet,
        **heritage.EQUIPMENT,
    )
