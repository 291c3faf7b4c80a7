"""The `myofield-train segmenter` command."""

from pathlib import Path
from typing import Annotated

import typer


def segmenter(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The run's folder. Give it again to resume.")
    ],
    data: Annotated[
        Path | None,
        typer.Argument(help="A folder of subjects, each with NAME and NAME_seg as NIfTI."),
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(help="Fine-tune from: free or default, as shipped, or a finished run."),
    ] = None,
    sunnybrook: Annotated[
        Path | None, typer.Option(help="Sunnybrook's pictures. --start also labels their cines.")
    ] = None,
    config: Annotated[str, typer.Option(help="segmenter, or a TOML file.")] = "segmenter",
    steps: Annotated[int | None, typer.Option(min=1, help="In place of the config's.")] = None,
    hearts: Annotated[
        int | None, typer.Option(min=0, help="Generated hearts, in place of the config's.")
    ] = None,
    rendered: Annotated[
        Path | None, typer.Option(help="Keeps generated slices for other runs; else the run does.")
    ] = None,
    hold_out_every: Annotated[
        int | None,
        typer.Option(min=2, help="Only score the first subject and every Nth after it."),
    ] = None,
    wall_offset: Annotated[
        float, typer.Option(help="Added to the wall's logit at the end. Below 0 thins the wall.")
    ] = 0,
    description: Annotated[
        str, typer.Option(help="Of your data.")
    ] = "Images supplied at training.",
    terms: Annotated[
        str, typer.Option(help="The terms of your data, for the bundle's manifest.")
    ] = "not stated",
) -> None:
    """Train the cine MR segmenter on generated images, Sunnybrook's and your own, and score it."""
    from myofield_training.config import SegmenterConfig, load_settings
    from myofield_training.mesh_folders import subject_folders
    from myofield_training.segmenter.recipe import Recipe, run_recipe
    from myofield_training.segmenter.training import load_segmenter, segmenter_folder

    changes = {"steps": steps, "hearts": hearts}
    settings = load_settings(SegmenterConfig, config).model_copy(
        update={name: value for name, value in changes.items() if value is not None}
    )
    subjects = subject_folders(data) if data else []
    held_out = subjects[::hold_out_every] if hold_out_every else []
    recipe = Recipe(
        settings,
        subjects=[own for own in subjects if own not in held_out],
        held_out=held_out,
        about={"description": description, "terms": terms},
        sunnybrook=sunnybrook,
        start=load_segmenter(segmenter_folder(start)) if start else None,
        wall_offset=wall_offset,
    )
    for name, scores in run_recipe(recipe, output, rendered or output / "rendered").items():
        typer.echo(f"Dice on {name}: " + ", ".join(f"{k} {v:.3f}" for k, v in scores.items()))
    typer.echo(f"Wrote the checkpoint to {output}")
