"""PC-U Net beside its baselines and ablations, on generated CT or on ACDC's real MR volumes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from myofield import Image, LabelMap, read_study
from myofield.arrays import Array
from myofield.bundle.crop_space import WALL
from myofield_training.config import load_settings
from myofield_training.ct.comparison import compare, table
from myofield_training.ct.config import CtConfig
from myofield_training.ct.generated import GeneratedChests, random_hearts
from myofield_training.ct.labelled import LabelledScans
from myofield_training.ct.subjects import Subjects
from myofield_training.loop import claim
from myofield_training.processes import training_device

HEARTS, HELD_OUT_EVERY = 600, 5
MARGIN_MM = 35
MR_SHAPE = [64, 64, 48]
"""Slices 5 to 10 mm apart need no finer a crop."""


def near_the_wall(drawn: LabelMap) -> tuple[tuple[slice, ...], Array]:
    """The part of a stack that crops can reach, and its matrix."""
    voxels, matrix = np.argwhere(drawn.labels == WALL), drawn.voxel_to_patient.copy()
    margin = np.ceil(MARGIN_MM / np.linalg.norm(matrix[:3, :3], axis=0) - 1e-3).astype(int)
    low, high = (voxels.min(axis=0) - margin).clip(0), voxels.max(axis=0) + margin + 1
    matrix[:3, 3] += matrix[:3, :3] @ low
    return tuple(map(slice, low, high)), matrix


def _acdc_pairs(files: list[Path]) -> Iterator[tuple[Image, LabelMap]]:
    """With blood about as bright as in CT."""
    for file in files:
        (image,) = read_study(file).phases[0].images
        (drawn,) = read_study(str(file).replace(".nii", "_seg.nii")).phases[0].label_maps
        box, matrix = near_the_wall(drawn)
        pixels, labels = image.pixels[box], drawn.labels[box]
        brightest = np.quantile(pixels[labels > 0], 0.98)
        yield Image(pixels * (550 / brightest) - 50, matrix), LabelMap(labels, matrix)


def main(
    run: Annotated[Path, typer.Argument(help="A folder for the run, which resumes.")],
    acdc: Annotated[Path | None, typer.Option(help="ACDC's folder; else generated CT.")] = None,
    steps: int = 1200,
) -> None:
    settings, device = load_settings(CtConfig, "ct"), training_device()
    config = settings.pcunet.model_copy(update={"steps": steps})
    if acdc:
        files = sorted(acdc.glob("[0-9]*/*_E[DS].nii.gz"))
        subjects: Subjects = LabelledScans(_acdc_pairs(files), device)
        held_out = np.array([int(file.parent.name) % HELD_OUT_EVERY == 1 for file in files])
        config = config.model_copy(
            update={"crop": config.crop.model_copy(update={"shape": MR_SHAPE})}
        )
    else:
        subjects = GeneratedChests(random_hearts(settings.seed, HEARTS), device)
        held_out = np.arange(HEARTS) % HELD_OUT_EVERY == 0
    claim(run, config, *subjects.fingerprint())
    print(table(compare(config, subjects, [held_out], run, settings.seed)))


if __name__ == "__main__":
    typer.run(main)
