"""From images alone: ACDC's held-out patients, Sunnybrook's two, and the biv-me study."""

from statistics import fmean

import numpy as np
import typer

from benchmarks import acdc, data, metrics
from benchmarks.tables import BundleOption, Row, mean_row, print_table
from myofield import InputError, PointKind, Reconstructor, read_study
from myofield.bundle.crop_space import CAVITY, WALL
from myofield.write.labelling import Labeller

SUNNYBROOK = {"SCD0000301": (229.7, 21.8), "SCD0000501": (216.4, 25.8)}
"""EDV in ml and EF in %, by summing the slices of its experts' contours."""


def score_acdc(reconstructor: Reconstructor, patient: int) -> Row:
    """The mesh, where each slice saw it, against the experts' labels."""
    files = data.acdc_files(patient)
    stacks = [phase.label_maps[0] for phase in read_study(*files).phases]
    images = read_study(*(file.with_name(file.name.replace("_seg", "")) for file in files))
    try:
        result = reconstructor.reconstruct(images)
    except InputError:
        return {"refused": 1}
    report, affine, shape = result.report, stacks[0].voxel_to_patient, stacks[0].labels.shape
    shifts_mm = np.zeros((shape[2], 3))
    for entry in report.slice_shifts:
        shifts_mm[round(np.linalg.solve(affine, [*entry.origin_mm, 1])[2])] = entry.shift_mm
    found = [Labeller(result).labels(phase, affine, shape, -shifts_mm) for phase in (0, 1)]
    row: Row = {
        name: fmean(
            metrics.dice(ours == label, theirs.labels == label)
            for ours, theirs in zip(found, stacks, strict=True)
        )
        for name, label in (("Dice, wall", WALL), ("Dice, cavity", CAVITY))
    }
    errors = np.abs(np.subtract(*acdc.clinical_numbers(report, stacks)))
    return (
        row
        | {f"error in {n}": e for n, e in zip(acdc.NUMBERS, errors, strict=True)}
        | {"refused": 0}
    )


def score_sunnybrook(reconstructor: Reconstructor, patient: str) -> Row:
    report = reconstructor.reconstruct(
        read_study(data.folder(f"sunnybrook/{patient}/dicom"))
    ).report
    edv_ml, ef_percent = SUNNYBROOK[patient]
    return {
        "EDV, ml": report.cavity_ml[report.ed_phase],
        "experts' EDV": edv_ml,
        "EF, %": report.ef_percent or 0,
        "experts' EF": ef_percent,
    }


def score_bivme(reconstructor: Reconstructor) -> Row:
    """To every left-ventricular guide point, long axes included, with no shift undone."""
    result = reconstructor.reconstruct(read_study(data.folder("bivme/dicom")))
    phases = read_study(data.folder("bivme/guidepoints")).phases
    means = [
        metrics.distances(
            own.points_mm[np.asarray(own.kinds) < PointKind.MITRAL_VALVE], mesh
        ).mean()
        for phase, mesh in zip(phases, metrics.meshes(result), strict=True)
        if (own := phase.points)
    ]
    return {"mean distance, mm": fmean(means), "worst phase, mm": max(means)}


def main(bundle: BundleOption = None) -> None:
    reconstructor = Reconstructor(bundle=bundle)
    rows = [score_acdc(reconstructor, patient) for patient in acdc.HELD_OUT]
    print_table("ACDC, from images", acdc.by_diagnosis(rows) | {"all": mean_row(rows)})
    print_table("Sunnybrook", {name: score_sunnybrook(reconstructor, name) for name in SUNNYBROOK})
    print_table("biv-me", {"from DICOM": score_bivme(reconstructor)})


if __name__ == "__main__":
    typer.run(main)
