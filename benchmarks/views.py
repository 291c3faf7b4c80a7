"""The paper's comparisons, by its four measures: which views are given, and which model is fitted.

The shape network alone is DeepSDF's use of it: each phase gets its own shape code and pose, and
the motion network stays at rest.
"""

from collections.abc import Iterator, Sequence
from unittest.mock import patch

import numpy as np
import trimesh
import typer

from benchmarks import data, metrics
from benchmarks.tables import BundleOption, Row, mean_row, print_table
from benchmarks.whole_shapes import acquire
from myofield import InputError, Phase, Reconstructor, Study
from myofield.fit import motion_basis
from myofield.geometry.raster import voxels_within
from myofield_training.cohort import generated_subjects
from myofield_training.slicing import Heart, heart_of, label_maps, long_axis_grid, short_axis_grid

SUBJECTS = range(0, 1991, 100)
GENERATED, PHASES, UNSEEN_SEED = 10, 8, 2027
CHAMFER_POINTS, EMD_POINTS, VOXEL_MM = 30000, 1500, 1.5
AZIMUTHS = (0.3, 1.9)


def _measures(mesh: trimesh.Trimesh, heart: Heart) -> Row:
    def clouds(count: int) -> Iterator[np.ndarray]:
        return (metrics.samples(m, count, seed) for seed, m in enumerate((mesh, heart.wall)))

    grid = short_axis_grid([heart], through_mm=0, spacing_mm=VOXEL_MM, pixel_mm=VOXEL_MM)
    return {
        "Chamfer, mm": metrics.chamfer(*clouds(CHAMFER_POINTS)),
        "EMD, mm": metrics.earth_movers(
            *(metrics.spread_out(c, EMD_POINTS) for c in clouds(10 * EMD_POINTS))
        ),
        "Dice": metrics.dice(
            voxels_within(mesh.vertices, mesh.faces, *grid),
            voxels_within(heart.wall.vertices, heart.wall.faces, *grid),
        ),
        "Hausdorff, mm": metrics.surface_distances(mesh, heart.wall)[1].max(),
    }


def _score(reconstructor: Reconstructor, phases: list[Phase], hearts: Sequence[Heart]) -> list[Row]:
    try:
        meshes = metrics.meshes(reconstructor.reconstruct(Study(tuple(phases))))
    except InputError:
        return [{"refused": 1}] * len(hearts)
    return [_measures(*pair) | {"refused": 0} for pair in zip(meshes, hearts, strict=True)]


def compare(reconstructor: Reconstructor, cases: Sequence[Sequence[Heart]]) -> dict[str, Row]:
    both, short, alone, exact = [], [], [], []
    for seed, hearts in enumerate(cases):
        stacks = acquire(hearts, np.random.default_rng(seed))
        long = [label_maps(hearts, *long_axis_grid(hearts, azimuth=a)) for a in AZIMUTHS]
        both += _score(reconstructor, list(map(Phase, zip(stacks, *long, strict=True))), hearts)
        short += _score(reconstructor, [Phase((stack,)) for stack in stacks], hearts)
        with patch.multiple(motion_basis, AT_REST_SPREAD=1e-3, PERIODIC_SPREAD=0):
            for stack, heart in zip(stacks, hearts, strict=True):
                alone += _score(reconstructor, [Phase((stack,))], [heart])
        exact.append(_measures(hearts[0].wall, hearts[0]))
    return {
        "short and long axis": mean_row(both),
        "short axis": mean_row(short),
        "short axis, shape network alone": mean_row(alone),
        "the truth against itself": mean_row(exact),
    }


def main(bundle: BundleOption = None) -> None:
    reconstructor = Reconstructor(bundle=bundle)
    print_table("MESA", compare(reconstructor, [data.mesa_hearts(s) for s in SUBJECTS]))
    cycles = generated_subjects(UNSEEN_SEED, GENERATED, PHASES)
    print_table("Generated", compare(reconstructor, [list(map(heart_of, c)) for c in cycles]))


if __name__ == "__main__":
    typer.run(main)
