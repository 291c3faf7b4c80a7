"""Slice whole 3D walls that the generator did not make, reconstruct them, and compare."""

from collections.abc import Sequence

import numpy as np
import trimesh
import typer

from benchmarks import data, metrics
from benchmarks.interpolation import interpolated_wall
from benchmarks.tables import BundleOption, Row, mean_row, print_table
from myofield import LabelMap, Phase, Reconstructor, Study
from myofield.arrays import Array
from myofield_training.slicing import Heart, label_maps, short_axis_grid

SPACING_MM, SHIFT_MM = 10, 2
END_MM = 15
"""How much of either end counts as the base or the apex."""
REPORTED_SUBJECTS = range(0, 1991, 50)
"""Settings were chosen on others."""


def acquire(hearts: Sequence[Heart], rng: np.random.Generator) -> list[LabelMap]:
    """A stack at a random height, with random shifts less the offset and shear that they share."""
    affine, shape = short_axis_grid(
        hearts, through_mm=rng.uniform(0, SPACING_MM), spacing_mm=SPACING_MM
    )
    shifts_mm = rng.normal(0, SHIFT_MM, (shape[2], 3))
    heights = affine[2, 3] + SPACING_MM * np.arange(shape[2])
    low, high = hearts[0].wall.bounds[:, 2]
    line, cut = np.vander(heights, 2), (low < heights) & (heights < high)
    shifts_mm -= line @ np.linalg.lstsq(line[cut], shifts_mm[cut])[0]
    return label_maps(hearts, affine, shape, shifts_mm)


def errors(found: Sequence[trimesh.Trimesh], hearts: Sequence[Heart]) -> Row:
    """Symmetric surface distances, averaged over the phases."""
    rows = []
    for mesh, heart in zip(found, hearts, strict=True):
        points, distances = metrics.surface_distances(mesh, heart.wall)
        low, high = heart.wall.bounds[:, 2]
        rows.append(
            {
                "mean, mm": distances.mean(),
                "base, mm": distances[points[:, 2] > high - END_MM].mean(),
                "apex, mm": distances[points[:, 2] < low + END_MM].mean(),
                "95th percentile, mm": np.quantile(distances, 0.95),
            }
        )
    return mean_row(rows)


def compare(
    reconstructor: Reconstructor, cases: Sequence[Sequence[Heart]], septum_mm: Array | None = None
) -> dict[str, Row]:
    rows: dict[str, list[Row]] = {"myofield": [], "interpolation": []}
    for seed, hearts in enumerate(cases):
        stacks = acquire(hearts, np.random.default_rng(seed))
        study = Study(tuple(Phase((stack,)) for stack in stacks))
        aligned = label_maps(hearts, stacks[0].voxel_to_patient, stacks[0].labels.shape)
        studies = {"myofield": study, "unshifted": Study(tuple(Phase((s,)) for s in aligned))}
        if septum_mm is not None:
            studies["septum given"] = study.stating(right_ventricle_mm=septum_mm)
        for name, own in studies.items():
            found = metrics.meshes(reconstructor.reconstruct(own))
            rows.setdefault(name, []).append(errors(found, hearts))
        rows["interpolation"].append(errors([interpolated_wall(s) for s in stacks], hearts))
    return {method: mean_row(own) for method, own in rows.items()}


def main(bundle: BundleOption = None) -> None:
    reconstructor = Reconstructor(bundle=bundle)
    mesa = [data.mesa_hearts(subject) for subject in REPORTED_SUBJECTS]
    print_table(f"MESA, {len(mesa)} subjects, ED and ES", compare(reconstructor, mesa))
    print_table("Rodero, 10 stacks", compare(reconstructor, [[data.rodero_heart()]] * 10))
    ventricles = [[heart] for heart in data.rodero_ventricles()]
    print_table("Rodero, 19 ventricles", compare(reconstructor, ventricles, np.array([300, 0, 50])))


if __name__ == "__main__":
    typer.run(main)
