"""From images alone: ACDC's held-out patients, Sunnybrook's two, and the biv-me study."""

from statistics import fmean
from typing import Annotated

import numpy as np
import trimesh
import typer
from scipy.spatial import KDTree

from benchmarks import acdc, data, metrics
from benchmarks.tables import BundleOption, Row, mean_row, print_table
from myofield import (
    InputError,
    PointKind,
    PointSet,
    Reconstruction,
    Reconstructor,
    SliceShift,
    read_study,
)
from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY, WALL
from myofield.data.study import Plane
from myofield.geometry.slices import best_normal, shift_at
from myofield.write.labelling import Labeller

VALIDATION = [patient for patient in range(1, 101) if patient not in (*acdc.HELD_OUT, 57)]
"""They guided the free segmenter's recipe, and the default one learnt from them."""
SUNNYBROOK = {"SCD0000301": (229.7, 21.8), "SCD0000501": (216.4, 25.8)}
"""EDV in ml and EF in %, by summing the slices of its experts' contours."""


def score_acdc(reconstructor: Reconstructor, patient: int) -> Row:
    """The mesh, where each slice saw it, against the experts' labels. Errors have their sign."""
    files = data.acdc_files(patient)
    stacks = [phase.label_maps[0] for phase in read_study(*files).phases]
    images = read_study(*(file.with_name(file.name.replace("_seg", "")) for file in files))
    try:
        result = reconstructor.reconstruct(images)
    except InputError as error:
        print(f"Patient {patient} was refused: {error}")
        return {}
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
    ours, theirs = acdc.clinical_numbers(report, stacks)
    assert report.intervals
    assert report.intervals.ef_percent
    low, high = report.intervals.ef_percent
    return (
        row
        | dict(zip(acdc.NUMBERS, ours - theirs, strict=True))
        | {"EF's interval, points": high - low, "holds the experts' EF": low <= theirs[1] <= high}
    )


def summary(rows: dict[int, Row]) -> dict[str, Row]:
    """The mean and the worst of the patients' absolute values, and the limits of agreement."""
    sizes = [{name: abs(value) for name, value in row.items()} for row in rows.values() if row]
    errors = {name: np.array([row[name] for row in rows.values() if row]) for name in acdc.NUMBERS}
    diagnoses = data.acdc_diagnoses()
    groups = [diagnoses[patient] for patient, row in rows.items() if row]
    table = {
        name: mean_row([row for row, own in zip(sizes, groups, strict=True) if own == name])
        for name in sorted(set(groups))
    }
    worst = {
        name: (min if "Dice" in name else max)(row[name] for row in sizes)
        for name in list(sizes[0])[:-1]
    }
    limits = {
        label: {name: own.mean() + reach * own.std(ddof=1) for name, own in errors.items()}
        for label, reach in (("lower limit of agreement", -1.96), ("upper limit", 1.96))
    }
    return table | {"all": mean_row(sizes), "worst patient": worst} | limits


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


def _numbers(result: Reconstruction) -> Row:
    report = result.report
    strain = report.whole_wall.longitudinal_percent
    return {
        "EDV, ml": report.edv_ml or np.nan,
        "EF, %": report.ef_percent or np.nan,
        "longitudinal strain, %": strain[report.es_phase or 0] if strain else np.nan,
        "mitral descent, mm": report.mitral_descent_mm or np.nan,
    }


def shifted_points(points: PointSet, shifts: tuple[SliceShift, ...]) -> Array:
    """(N, 3): the points with their slices' shifts undone."""
    ids, moved_mm = np.asarray(points.slice_ids), np.array(points.points_mm)
    for in_slice in (ids == number for number in np.unique(ids)):
        on_slice_mm = points.points_mm[in_slice].astype(float)
        plane = Plane(on_slice_mm.mean(axis=0), best_normal(on_slice_mm))
        moved_mm[in_slice] += shift_at(plane.origin_mm, plane.normal, shifts)
    return moved_mm


def _to_mesh_mm(points: PointSet, mesh: trimesh.Trimesh, shifts: tuple[SliceShift, ...]) -> Array:
    """(2,): the mean distance of the wall's points; and that with their slices' shifts undone."""
    on_wall = np.asarray(points.kinds) < PointKind.MITRAL_VALVE
    both = points.points_mm, shifted_points(points, shifts)
    return np.array([metrics.distances(own[on_wall], mesh).mean() for own in both])


def _valve_errors_mm(ours: PointSet, theirs: PointSet, kind: PointKind) -> Array:
    found, marked = (own.points_mm[own.kinds == kind] for own in (ours, theirs))
    return KDTree(found).query(marked)[0] if len(found) else np.empty(0)


def score_bivme(reconstructor: Reconstructor) -> dict[str, Row]:
    """From its DICOM alone, against its guide points and the result from those."""
    result = reconstructor.reconstruct(read_study(data.folder("bivme/dicom")))
    study = read_study(data.folder("bivme/guidepoints"))
    sets = [phase.points for phase in study.phases if phase.points]
    pairs = zip(sets, metrics.meshes(result), strict=True)
    distances_mm = np.mean([_to_mesh_mm(*pair, result.report.slice_shifts) for pair in pairs], 0)
    apart = dict(zip(("to the points, mm", "with shifts undone, mm"), distances_mm, strict=True))
    for kind in (PointKind.MITRAL_VALVE, PointKind.AORTIC_VALVE):
        errors = [_valve_errors_mm(*own, kind) for own in zip(result.contours, sets, strict=True)]
        apart[f"{kind.name.lower().replace('_', ' ')} points, mm"] = np.concatenate(errors).mean()
    return {
        "DICOM": _numbers(result) | apart,
        "guide points": _numbers(reconstructor.reconstruct(study)),
    }


def main(
    bundle: BundleOption = None,
    validation: Annotated[bool, typer.Option(help="Score ACDC's other 79 patients alone.")] = False,
) -> None:
    reconstructor = Reconstructor(bundle=bundle)
    patients = VALIDATION if validation else acdc.HELD_OUT
    rows = {patient: score_acdc(reconstructor, patient) for patient in patients}
    print_table(f"ACDC: {sum(map(bool, rows.values()))} of {len(rows)}", summary(rows))
    if not validation:
        print_table("Sunnybrook", {n: score_sunnybrook(reconstructor, n) for n in SUNNYBROOK})
        print_table("biv-me, from", score_bivme(reconstructor))


if __name__ == "__main__":
    typer.run(main)
