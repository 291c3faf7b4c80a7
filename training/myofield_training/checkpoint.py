"""Trained networks and their priors, as safetensors files."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from myofield.bundle.priors import Priors
from myofield.errors import InputError
from myofield_training.config import Config
from myofield_training.networks import MotionNetwork, ShapeNetwork
from myofield_training.processes import once
from myofield_training.weights import load_weights, save_weights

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
    once(lambda: save_file(checkpoint.shape.state_dict(), folder / "shape.safetensors"))
    once(lambda: save_file(checkpoint.motion.state_dict(), folder / "motion.safetensors"))
    priors = {name: torch.from_numpy(value) for name, value in asdict(checkpoint.priors).items()}
    save_weights(
        folder / "priors.safetensors",
        priors,
        FORMAT_VERSION,
        checkpoint.config,
        checkpoint.training_data,
    )


def load_checkpoint(folder: Path) -> Checkpoint:
    tensors, about = load_weights(
        folder / "priors.safetensors", FORMAT_VERSION, "finished training run"
    )
    config = Config.model_validate(about["config"])
    shape, motion = ShapeNetwork(config.shape), MotionNetwork(config.motion)
    try:
        shape.load_state_dict(load_file(folder / "shape.safetensors"))
        motion.load_state_dict(load_file(folder / "motion.safetensors"))
    except (OSError, SafetensorError) as error:
        raise InputError(f"{folder} holds no finished training run: {error}") from error
    priors = Priors(**{field.name: tensors[field.name].numpy() for field in fields(Priors)})
    return Checkpoint(config, shape.eval(), motion.eval(), priors, about["training_data"])
