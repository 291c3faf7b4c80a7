"""Agreement with ACDC's expert labels, on the slices given and on one that is withheld."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated

import numpy as np
import trimesh
import typer
from matplotlib.figure import Figure
from scipy import ndimage

from benchmarks import data, metrics
from benchmarks.tables import BundleOption, Row, mean_row, print_table
from myofield import LabelMap, Phase, Reconstructor, Report, Study, read_study
from myofield.arrays import Array
from myofield.bundle.crop_space import CAVITY, WALL
from myofield.geometry.raster import voxels_within
from myofield.measure.volumes import DENSITY_G_PER_ML

HELD_OUT = range(1, 101, 5)
"""No setting was chosen on these patients."""
NUMBERS = ("EDV, ml", "EF, points", "mass, g")


def _withheld_slice(stacks: list[LabelMap], patient: int) -> int:
    """One that is a ring round the cavity, with wall on either side, in both phases."""
    usable = np.ones(stacks[0].labels.shape[2] - 2, bool)
    for stack in stacks:
        wall = stack.labels == WALL
        ringed = ndimage.binary_fill_holes(wall, axes=(0, 1)) & (stack.labels == CAVITY)
        drawn = wall.any(axis=(0, 1))
        usable &= ringed.any(axis=(0, 1))[1:-1] & drawn[:-2] & drawn[2:]
    return 1 + np.flatnonzero(usable)[patient % usable.sum()]


def _centred_dice(found: Array, drawn: Array) -> float:
    """With the rings' centres together: nothing shows the shift of a slice that is withheld."""
    here, there = (np.argwhere(ndimage.binary_fill_holes(m)).mean(axis=0) for m in (found, drawn))
    return metrics.dice(ndimage.shift(found * 1.0, there - here, order=1) > 0.5, drawn)


def _enclosed_ml(mesh: trimesh.Trimesh) -> float:
    """What the wall rings in cuts along z, in voxels of 1 mm."""
    affine = trimesh.transformations.translation_matrix(mesh.bounds[0] - 1.5)
    wall = voxels_within(mesh.vertices, mesh.faces, affine, tuple(mesh.extents.astype(int) + 4))
    return np.count_nonzero(ndimage.binary_fill_holes(wall, axes=(0, 1)) & ~wall) / 1000


def clinical_numbers(report: Report, stacks: list[LabelMap]) -> Array:
    """`NUMBERS` (2, 3), as reconstructed and by slice summation."""
    voxel_ml = abs(np.linalg.det(stacks[0].voxel_to_patient)) / 1000
    edv, esv = (voxel_ml * np.count_nonzero(stack.labels == CAVITY) for stack in stacks)
    mass = DENSITY_G_PER_ML * voxel_ml * np.count_nonzero(stacks[0].labels == WALL)
    ours = [report.edv_ml, report.ef_percent, report.mass_g]
    return np.array([ours, [edv, 100 * (1 - esv / edv), mass]])


def by_diagnosis(rows: Sequence[Row]) -> dict[str, Row]:
    """The means of the held-out patients' rows."""
    diagnoses = [data.acdc_diagnoses()[patient] for patient in HELD_OUT]
    return {
        name: mean_row([row for row, own in zip(rows, diagnoses, strict=True) if own == name])
        for name in sorted(set(diagnoses))
    }


def score(reconstructor: Reconstructor, patient: int) -> tuple[Row, Array]:
    """The measures, and the `clinical_numbers`."""
    study = read_study(*data.acdc_files(patient))
    stacks = [phase.label_maps[0] for phase in study.phases]
    affine, shape = stacks[0].voxel_to_patient, stacks[0].labels.shape
    walls = [stack.labels == WALL for stack in stacks]
    result = reconstructor.reconstruct(study)
    report, meshes = result.report, metrics.meshes(result)
    shifts_mm = -np.array([entry.shift_mm for entry in report.slice_shifts])
    fits = [
        metrics.dice(voxels_within(mesh.vertices, mesh.faces, affine, shape, shifts_mm), wall)
        for mesh, wall in zip(meshes, walls, strict=True)
    ]

    gap = _withheld_slice(stacks, patient)
    blanked = (LabelMap(s.labels * (np.arange(shape[2]) != gap), affine) for s in stacks)
    bridged = metrics.meshes(reconstructor.reconstruct(Study(tuple(Phase((s,)) for s in blanked))))
    at_gap = affine @ trimesh.transformations.translation_matrix((0, 0, gap))
    gaps = [
        _centred_dice(
            voxels_within(mesh.vertices, mesh.faces, at_gap, (*shape[:2], 1))[..., 0],
            wall[..., gap],
        )
        for mesh, wall in zip(bridged, walls, strict=True)
    ]

    numbers = clinical_numbers(report, stacks)
    row: Row = {"Dice, slices given": fmean(fits), "Dice, slice withheld": fmean(gaps)}
    row |= {
        f"error in {n}": e for n, e in zip(NUMBERS, np.abs(numbers[0] - numbers[1]), strict=True)
    }
    row["EDV against the mesh, %"] = 100 * abs(_enclosed_ml(meshes[0]) / report.cavity_ml[0] - 1)
    return row | {"sound": all(map(metrics.is_sound, meshes + bridged))}, numbers


def plot_agreement(numbers: Array, diagnoses: list[str], file: Path) -> None:
    """Bland-Altman plots of numbers (patients, 2, 3)."""
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    for axes, name, (ours, theirs) in zip(figure.subplots(1, 3), NUMBERS, numbers.T, strict=True):
        mean, difference = (ours + theirs) / 2, ours - theirs
        for diagnosis in sorted(set(diagnoses)):
            own = np.equal(diagnoses, diagnosis)
            axes.scatter(mean[own], difference[own], label=diagnosis, s=22)
        bias, limit = difference.mean(), 1.96 * difference.std(ddof=1)
        for level, style in ((bias, "-"), (bias - limit, "--"), (bias + limit, "--")):
            axes.axhline(level, color="grey", linestyle=style, linewidth=1)
        axes.set(title=f"{name}: {bias:+.1f} ± {limit:.1f}", xlabel="mean of the two")
    figure.axes[0].set_ylabel("myofield less slice summation")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(file, dpi=90)


def main(
    bundle: BundleOption = None,
    plot: Annotated[Path | None, typer.Option(help="A PNG file for Bland-Altman plots.")] = None,
) -> None:
    reconstructor = Reconstructor(bundle=bundle)
    rows, numbers = zip(*(score(reconstructor, patient) for patient in HELD_OUT), strict=True)
    diagnoses = [data.acdc_diagnoses()[patient] for patient in HELD_OUT]
    worst = {
        name: (min if "Dice" in name or name == "sound" else max)(row[name] for row in rows)
        for name in rows[0]
    }
    print_table("ACDC", by_diagnosis(rows) | {"all": mean_row(rows), "worst patient": worst})
    if plot:
        plot_agreement(np.array(numbers), diagnoses, plot)


if __name__ == "__main__":
    typer.run(main)
