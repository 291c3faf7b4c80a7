"""The commands of `myofield-train` for CT."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from myofield.errors import InputError

if TYPE_CHECKING:
    from myofield_training.ct.config import CtConfig
    from myofield_training.ct.subjects import Subjects

Output = Annotated[
    Path, typer.Option("--output", "-o", help="The run's folder. Give it again to resume.")
]
ConfigOption = Annotated[str, typer.Option(help="ct, ct-paper, or a TOML file.")]
Data = Annotated[
    Path | None,
    typer.Option(help="Labelled CT, laid out as MM-WHS or TotalSegmentator; else generated CT."),
]
GENERATED = {
    "description": "Chests from myofield's generator. No patient data.",
    "terms": "Apache-2.0",
}


def _prepare(config: str, data: Path | None, run: Path) -> tuple["CtConfig", "Subjects"]:
    from myofield_training.config import load_settings
    from myofield_training.ct.config import CtConfig
    from myofield_training.ct.generated import GeneratedChests, random_hearts
    from myofield_training.ct.labelled import LabelledScans
    from myofield_training.ct.layouts import read_labelled_ct
    from myofield_training.loop import claim
    from myofield_training.processes import training_device

    settings, device = load_settings(CtConfig, config), training_device()
    subjects: Subjects = (
        LabelledScans(read_labelled_ct(data), device)
        if data
        else GeneratedChests(random_hearts(settings.seed, settings.hearts), device)
    )
    claim(run, settings, *subjects.fingerprint())
    return settings, subjects


def ct(
    output: Output,
    config: ConfigOption = "ct",
    data: Data = None,
    terms: Annotated[str, typer.Option(help="Of your data, for the manifest.")] = "not stated",
) -> None:
    """Train the CT locator and PC-U Net, on a GPU if torch sees one."""
    from myofield_training.ct.training import train_ct

    about = {"description": "Scans supplied at training.", "terms": terms} if data else GENERATED
    train_ct(*_prepare(config, data, output), output, about)
    typer.echo(f"Wrote the checkpoint to {output}")


def compare(
    output: Output,
    config: ConfigOption = "ct",
    data: Data = None,
    folds: Annotated[int, typer.Option(min=2, help="Of the cross-validation.")] = 4,
    first: Annotated[int | None, typer.Option(min=1, help="Run only this many folds.")] = None,
) -> None:
    """Cross-validate PC-U Net beside the paper's baselines and ablations."""
    import numpy as np

    from myofield_training.ct import comparison

    settings, subjects = _prepare(config, data, output)
    if (count := len(subjects.crops)) < folds:
        raise InputError(f"{count} subjects cannot make {folds} folds")
    held_out = [np.arange(count) % folds == fold for fold in range(folds)[:first]]
    found = comparison.compare(
        settings.pcunet, subjects, held_out, output / f"{folds}-folds", settings.seed
    )
    typer.echo(comparison.table(found))


def scan(
    output: Annotated[Path, typer.Option("--output", "-o", help="A .nii.gz file.")],
    voxel_mm: Annotated[float, typer.Option(min=1, max=4)] = 2.5,
    seed: Annotated[int, typer.Option(min=0)] = 3,
) -> None:
    """Write a generated chest as contrast CT."""
    from myofield.write.formats import write_nifti
    from myofield_training.ct.chest_scans import Patient, chest_grid
    from myofield_training.ct.generated import random_hearts

    if not output.name.endswith((".nii", ".nii.gz")):
        raise InputError(f"{output} must end in .nii or .nii.gz")
    image = Patient(random_hearts(seed, 1)[0], contrast_hu=350).scan(*chest_grid(voxel_mm, 200))
    write_nifti(output, image.pixels, image.voxel_to_patient)
