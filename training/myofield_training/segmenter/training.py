"""Train the segmenter, score it, and keep it as a safetensors file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from myofield.bundle.crop_space import BACKGROUND, CLASSES, WALL
from myofield_training.checkpoint import DEFAULT_CHECKPOINT
from myofield_training.config import SegmenterConfig
from myofield_training.loop import Losses, claim, optimise
from myofield_training.muon import Muon
from myofield_training.processes import training_device
from myofield_training.segmenter.augmentation import Batch, plain_batch, random_batch
from myofield_training.segmenter.network import Segmenter
from myofield_training.segmenter.slices import UNLABELLED, Slices
from myofield_training.weights import load_weights, save_weights

FILE, FORMAT_VERSION = "segmenter.safetensors", 1
CLASS_WEIGHTS = (0, 0.7, 1.5, 1.2, 0.3, 0.3)
"""In the Dice loss. The atrium and the aorta matter only where they meet the cavity."""


@dataclass(frozen=True)
class SegmenterCheckpoint:
    config: SegmenterConfig
    network: Segmenter
    training_data: dict[str, str]
    """A `description` of the data, and its `terms` of use."""


def _as_labelled(logits: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """The probabilities and the one-hot labels, both (N, classes, pixels).

    A class that was not labelled in a crop counts as background there. Both are zero at a pixel
    that was not labelled at all.
    """
    classes = logits.shape[1]
    labelled, labels = batch.labelled[:, :classes].float(), batch.labels.flatten(1)[:, None]
    merging = torch.diag_embed(labelled)
    merging[:, BACKGROUND] += 1 - labelled
    known = labels != UNLABELLED
    found = merging @ logits.float().contiguous().flatten(2).softmax(dim=1) * known
    return found, torch.zeros_like(found).scatter_(1, labels * (labels < classes), known.float())


def dice_and_cross_entropy(logits: Tensor, batch: Batch) -> Losses:
    """Dice is taken over the whole batch, so that a crop with no heart in it has one too."""
    found, drawn = _as_labelled(logits, batch)
    agreeing = found * drawn
    total = (found * found).sum((0, 2)) + drawn.sum((0, 2))
    weights = found.new_tensor(CLASS_WEIGHTS[: len(total)])
    dice = (1 - (2 * agreeing.sum((0, 2)) + 1) / (total + 1)) @ weights / weights.sum()
    entropy = -((agreeing.sum(dim=1) + 1e-7).log() * drawn.sum(dim=1)).mean()
    return {"total": dice + 2 * entropy, "Dice": dice, "cross-entropy": entropy}


@torch.no_grad()
def dice_scores(network: Segmenter, slices: Slices) -> dict[int, float]:
    """The Dice of each labelled class but the background, over all these slices together."""
    agreeing, total, present = torch.zeros(3, len(CLASSES))
    for items in torch.arange(len(slices.images)).split(32):
        batch = plain_batch(Slices(*(own[items] for own in slices)))
        found, drawn = _as_labelled(network(batch.crops), batch)
        found = (found == found.amax(dim=1, keepdim=True)) * drawn.sum(dim=1, keepdim=True)
        for tally, values in ((agreeing, found * drawn), (total, found + drawn), (present, drawn)):
            tally[: values.shape[1]] += values.sum((0, 2))
    return {own: float(2 * agreeing[own] / total[own]) for own in CLASSES[1:] if present[own]}


def train_segmenter(
    config: SegmenterConfig,
    sources: Sequence[tuple[Slices, float]],
    run: Path,
    training_data: dict[str, str],
    start: Segmenter | None = None,
    wall_offset: float = 0,
) -> None:
    """Train, or resume, and leave the checkpoint in `run`.

    Args:
        config: The network and its schedule.
        sources: The images, and the odds with which each set is drawn on.
        run: The run's folder.
        training_data: A `description` of the data, and its `terms` of use.
        start: Trained weights to go on from.
        wall_offset: Is added to the wall's logit at the end.

    Raises:
        InputError: `run` holds another run.
    """
    torch.manual_seed(config.seed)
    network, device, rate = Segmenter(config), training_device(), config.learning_rate
    if start:
        network.load_state_dict(start.state_dict())
        rate *= config.fine_tuning_rate
    data = [own.numpy() for slices, _ in sources for own in (slices.images, slices.labels)]
    claim(run, config, *data, network.head.weight.detach().numpy())
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = [p for p in network.parameters() if p.ndim > 1 and p is not network.head.weight]
    others = [p for p in network.parameters() if p.ndim == 1 or p is network.head.weight]
    optimisers: list[torch.optim.Optimizer] = [
        Muon(
            kernels, rate, config.weight_decay, torch.bfloat16 if config.bfloat16 else torch.float32
        ),
        torch.optim.Adam(others, rate),
    ]

    def losses() -> Losses:
        batch = Batch(*(own.to(device) for own in random_batch(sources, config.batch)))
        with torch.autocast(device.type, torch.bfloat16, enabled=config.bfloat16):
            logits = network(batch.crops)
        return dice_and_cross_entropy(logits, batch)

    stem = run / "segmenter-training"
    optimise(stem, network, optimisers, losses, steps=config.steps, seed=config.seed)
    network.offset_class(WALL, wall_offset)
    save_weights(run / FILE, network.cpu().state_dict(), FORMAT_VERSION, config, training_data)


def segmenter_folder(name_or_path: str) -> Path:
    """The folder of this name if there is one; or else a shipped segmenter's, default or free."""
    shipped = {"default": DEFAULT_CHECKPOINT, "free": DEFAULT_CHECKPOINT / "free"}
    folder = Path(name_or_path)
    return folder if folder.is_dir() else shipped.get(name_or_path, folder)


def load_segmenter(folder: Path) -> SegmenterCheckpoint:
    """Read the checkpoint that `train_segmenter` left in a folder."""
    tensors, about = load_weights(folder / FILE, FORMAT_VERSION, "trained segmenter")
    config = SegmenterConfig.model_validate(about["config"])
    network = Segmenter(config)
    network.load_state_dict(tensors)
    return SegmenterCheckpoint(config, network.eval(), about["training_data"])
