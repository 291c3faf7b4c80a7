"""The whole CT path, from a chest scan to the mesh, on generated hearts that training never saw."""

from typing import Any

import numpy as np
import torch
import typer

from benchmarks.tables import Row, print_table
from myofield import InputError, Phase, Reconstruction, Reconstructor, Study
from myofield.bundle.crop_space import WALL
from myofield.measure.volumes import DENSITY_G_PER_ML
from myofield.write.labelling import Labeller
from myofield_training.ct.chest_scans import Patient, chest_grid
from myofield_training.ct.generated import CONTRAST_HU, random_hearts
from myofield_training.ct.scores import scores

VOXEL_MM = 1.5


def _judged(result: Reconstruction, patient: Patient) -> Row:
    cloud_mm, mask = result.ct[0].cloud_mm, result.ct[0].mask
    matrix, shape = mask.voxel_to_patient, mask.labels.shape
    truth = patient.truth(matrix, shape)
    index = (cloud_mm - matrix[:3, 3]) @ np.linalg.inv(matrix[:3, :3]).T
    half_sides_mm = np.linalg.norm(matrix[:3, :3], axis=0) * shape / 2
    found = scores(
        truth.wall[0],
        torch.tensor(half_sides_mm).float(),
        wall=torch.tensor(mask.labels == WALL).float(),
        cloud=torch.tensor((2 * index + 1) / shape - 1).float(),
    )
    meshed, true = Labeller(result).labels(0, matrix, shape) == WALL, truth.wall[0].numpy() > 0.5
    voxel_ml = abs(np.linalg.det(matrix)) / 1000
    cavity = result.report.edv_ml / (float(truth.cavity.sum()) * voxel_ml) - 1
    mass = result.report.mass_g / (DENSITY_G_PER_ML * float(truth.wall.sum()) * voxel_ml) - 1
    return found | {
        "the mesh's Dice": 2 * (meshed & true).sum() / (meshed.sum() + true.sum()),
        "cavity's error, %": 100 * cavity,
        "mass's error, %": 100 * mass,
    }


def main(hearts: int = 60, seed: int = 1000) -> None:
    reconstructor, rng, rows = Reconstructor(), np.random.default_rng(seed), []
    for heart in random_hearts(seed, hearts):
        patient = Patient(heart, rng.uniform(*np.sqrt(CONTRAST_HU)) ** 2)
        study = Study((Phase(ct=patient.scan(*chest_grid(VOXEL_MM))),))
        try:
            rows.append(_judged(reconstructor.reconstruct(study), patient))
        except InputError as error:
            print(f"refused ({heart[0].diagnosis}): {error}")
    summaries: dict[str, Any] = {
        "mean": np.mean,
        "standard deviation": np.std,
        "least": np.min,
        "most": np.max,
    }
    print_table(
        f"{len(rows)} of {hearts} hearts",
        {
            name: {k: float(f([r[name] for r in rows])) for k, f in summaries.items()}
            for name in rows[0]
        },
    )


if __name__ == "__main__":
    typer.run(main)
