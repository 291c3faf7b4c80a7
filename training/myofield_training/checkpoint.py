"""Trained networks and their priors, as safetensors files."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors import numpy as numpy_files
from safetensors import torch as torch_files

from myofield.errors import InputError
from myofield.priors import Priors
from myofield_training.config import Config
from myofield_training.networks import MotionNetwork, ShapeNetwork

FORMAT_VERSION = 1
DEFAULT_CHECKPOINT = Path(__file__).parent / "checkpoints"


@dataclass(frozen=True)
class Checkpoint:
    config: Config
    shape: ShapeNetwork
    motion: MotionNetwork
    priors: Priors
    training_data: dict[str, str]
    """A `description` of the data, and its `terms` of use."""


def save_checkpoint(checkpoint: Checkpoint, folder: Path) -> None:
    about = {
        "format_version": FORMAT_VERSION,
        "config": checkpoint.config.model_dump(),
        "training_data": checkpoint.training_data,
    }
    torch_files.save_file(checkpoint.shape.state_dict(), folder / "shape.safetensors")
    torch_files.save_file(checkpoint.motion.state_dict(), folder / "motion.safetensors")
    numpy_files.save_file(
        asdict(checkpoint.priors), folder / "priors.safetensors", {"myofield": json.dumps(about)}
    )


def load_checkpoint(folder: Path) -> Checkpoint:
    try:
        with safe_open(folder / "priors.safetensors", "numpy") as file:
            about = json.loads(file.metadata()["myofield"])
        if about["format_version"] > FORMAT_VERSION:
            raise InputError(f"the checkpoint in {folder} is from a newer release of myofield")
        config = Config.model_validate(about["config"])
        shape, motion = ShapeNetwork(config.shape), MotionNetwork(config.motion)
        shape.load_state_dict(torch_files.load_file(folder / "shape.safetensors"))
        motion.load_state_dict(torch_files.load_file(folder / "motion.safetensors"))
        priors = Priors(**numpy_files.load_file(folder / "priors.safetensors"))
    except (OSError, SafetensorError) as error:
        raise InputError(f"{folder} holds no finished training run: {error}") from error
    return Checkpoint(config, shape.eval(), motion.eval(), priors, about["training_data"])
