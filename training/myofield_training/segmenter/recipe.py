"""One round of the segmenter's training: what it learns from, under which terms, and its score."""

from dataclasses import dataclass
from pathlib import Path

import torch

from myofield.errors import InputError
from myofield_training.config import SegmenterConfig
from myofield_training.segmenter import sunnybrook
from myofield_training.segmenter.generated import rendered_slices
from myofield_training.segmenter.own_data import read_slices
from myofield_training.segmenter.self_labelling import completed, self_labelled
from myofield_training.segmenter.slices import Slices
from myofield_training.segmenter.training import (
    SegmenterCheckpoint,
    dice_scores,
    load_segmenter,
    train_segmenter,
)

FREE_TERMS = "Apache-2.0"
GENERATED = "Cine MR from myofield's generator."
SUNNYBROOK = (
    "31 patients of the Sunnybrook cardiac data (Radau et al., 2009; CC0), with its experts' "
    "labels, and model-labelled where those lack."
)
CLASS_NAMES = ("background", "right ventricle", "wall", "cavity", "left atrium", "aorta")


@dataclass(frozen=True)
class Recipe:
    """The inputs of one round."""

    config: SegmenterConfig
    subjects: list[Path]
    held_out: list[Path]
    """Folders of a vendor's subjects: to learn from, and to be scored on."""
    about: dict[str, str]
    """The `description` and the `terms` of those."""
    sunnybrook: Path | None
    start: SegmenterCheckpoint | None
    wall_offset: float = 0


def _training_data(recipe: Recipe) -> dict[str, str]:
    """Weights carry the terms of all that they, or those that they started from, have seen."""
    parts = [recipe.start.training_data] if recipe.start else []
    free = [GENERATED] * bool(recipe.config.hearts) + [SUNNYBROOK] * bool(recipe.sunnybrook)
    known = parts[0]["description"] if parts else ""
    parts += [{"description": text, "terms": FREE_TERMS} for text in free if text not in known]
    parts += [recipe.about] * bool(recipe.subjects)
    terms = dict.fromkeys(part["terms"] for part in parts if part["terms"] != FREE_TERMS)
    return {
        "description": " ".join(part["description"] for part in parts),
        "terms": "; ".join(terms) or FREE_TERMS,
    }


def _sources(recipe: Recipe, rendered: Path) -> list[tuple[Slices, float]]:
    config, odds, sources = recipe.config, recipe.config.odds, []
    if recipe.subjects:
        sources.append((read_slices(recipe.subjects), odds.own))
    if folder := recipe.sunnybrook:
        experts = sunnybrook.labelled_slices(folder, held_out=False)
        if recipe.start:
            cines = sunnybrook.cines(folder, held_out=False)
            teacher = recipe.start.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            with torch.autocast("cpu", enabled=config.bfloat16):
                sources.append((self_labelled(teacher, cines), odds.self_labelled))
                experts = completed(teacher, experts)
        sources.append((experts, odds.sunnybrook))
    if config.hearts:
        sources.append((rendered_slices(rendered, config.seed, config.hearts), odds.generated))
    if not sources:
        raise InputError("there is nothing to learn from: give subjects, or generated hearts")
    return sources


def run_recipe(recipe: Recipe, run: Path, rendered: Path) -> dict[str, dict[str, float]]:
    """Train into `run`, keeping generated slices in `rendered`.

    Returns:
        For each set of real images that can be scored, each class's Dice.

    Raises:
        InputError: The data cannot be read, or does not go with the run or the starting weights.
    """
    start = recipe.start
    layers = {"widths", "classes", "context_layers"}
    if start and start.config.model_dump(include=layers) != recipe.config.model_dump(
        include=layers
    ):
        raise InputError("the weights to start from are of another network than the config's")
    scored = {"the held-out subjects": read_slices(recipe.held_out)} if recipe.held_out else {}
    sources = _sources(recipe, rendered)
    if recipe.subjects and not scored:
        scored["the subjects that it learnt from, which flatters it"] = sources[0][0]
    if folder := recipe.sunnybrook:
        scored["Sunnybrook's held-out patients"] = sunnybrook.labelled_slices(folder, held_out=True)
    network = start.network if start else None
    train_segmenter(
        recipe.config, sources, run, _training_data(recipe), network, recipe.wall_offset
    )
    network = load_segmenter(run).network
    return {
        name: {CLASS_NAMES[own]: dice for own, dice in dice_scores(network, slices).items()}
        for name, slices in scored.items()
    }
