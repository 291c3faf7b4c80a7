"""Train the segmenter, and keep it as a safetensors file."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from myofield_training.config import SegmenterConfig
from myofield_training.loop import Losses, claim, optimise
from myofield_training.muon import Muon
from myofield_training.segmenter.augmentation import random_crops
from myofield_training.segmenter.network import Segmenter
from myofield_training.segmenter.slices import Slices
from myofield_training.weights import load_weights, save_weights

FILE, FORMAT_VERSION = "segmenter.safetensors", 1


@dataclass(frozen=True)
class SegmenterCheckpoint:
    config: SegmenterConfig
    network: Segmenter
    training_data: dict[str, str]
    """A `description` of the data, and its `terms` of use."""


def dice_and_cross_entropy(logits: Tensor, shares: Tensor) -> Losses:
    """Dice is taken over the whole batch, so that a crop with no heart in it has one too."""
    logarithms = logits.log_softmax(dim=1)
    found, drawn = logarithms[:, 1:].exp(), shares[:, 1:]
    overlap, total = ((found * drawn).sum((0, 2, 3)), (found**2 + drawn**2).sum((0, 2, 3)))
    dice, entropy = 1 - (2 * overlap / (total + 1)).mean(), -(logarithms * shares).sum(1).mean()
    return {"total": dice + 2 * entropy, "Dice": dice, "cross-entropy": entropy}


def train_segmenter(
    config: SegmenterConfig, slices: Slices, run: Path, training_data: dict[str, str]
) -> None:
    """Train, or resume, and leave the checkpoint in `run`."""
    claim(run, config, slices.images.numpy(), slices.labels.numpy())
    torch.manual_seed(config.seed)
    network = Segmenter(config.widths).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = [p for p in network.parameters() if p.ndim > 1 and p is not network.head.weight]
    others = [p for p in network.parameters() if p.ndim == 1 or p is network.head.weight]
    optimisers: list[torch.optim.Optimizer] = [
        Muon(kernels, config.learning_rate, config.weight_decay),
        torch.optim.Adam(others, config.learning_rate),
    ]

    def losses() -> Losses:
        crops, shares = random_crops(slices, config.batch)
        return dice_and_cross_entropy(network(crops), shares)

    stem = run / "segmenter-training"
    optimise(stem, network, optimisers, losses, steps=config.steps, seed=config.seed)
    save_weights(run / FILE, network.state_dict(), FORMAT_VERSION, config, training_data)


def load_segmenter(folder: Path) -> SegmenterCheckpoint:
    tensors, about = load_weights(folder / FILE, FORMAT_VERSION, "trained segmenter")
    config = SegmenterConfig.model_validate(about["config"])
    network = Segmenter(config.widths)
    network.load_state_dict(tensors)
    return SegmenterCheckpoint(config, network.eval(), about["training_data"])
