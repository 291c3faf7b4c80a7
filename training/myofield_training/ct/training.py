"""Train the locator and PC-U Net, and keep them as one safetensors file."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from myofield.bundle.ct_space import WALL
from myofield_training.ct.batches import Crops, random_crops, random_tiles
from myofield_training.ct.config import CtConfig, LocatorConfig, PcUNetConfig, Schedule
from myofield_training.ct.losses import chamfer, soft_dice, true_clouds
from myofield_training.ct.network import Outputs, PcUNet
from myofield_training.ct.subjects import Subjects
from myofield_training.loop import Losses, optimise
from myofield_training.muon import Muon
from myofield_training.weights import load_weights, save_weights

FILE, FORMAT_VERSION = "ct.safetensors", 1
WEIGHT_DECAY = 0.02
ADAM_SHARE = 0.3
"""Of Muon's rate, for the biases, the norms and the output layers."""


@dataclass(frozen=True)
class CtCheckpoint:
    config: CtConfig
    locator: PcUNet
    pcunet: PcUNet
    training_data: dict[str, str]
    """A `description` of the data, and its `terms` of use."""


def new_locator(config: LocatorConfig) -> PcUNet:
    return PcUNet(config.network, (config.side,) * 3, masks=3)


def new_pcunet(config: PcUNetConfig) -> PcUNet:
    return PcUNet(config.network, tuple(config.crop.shape))


def predict(network: PcUNet, images: Tensor, true_cloud: Tensor | None = None) -> Outputs:
    """In bfloat16 on a GPU."""
    with torch.autocast("cuda", torch.bfloat16, enabled=images.is_cuda):
        outputs = network(images, true_cloud)
    return Outputs(*(None if output is None else output.float() for output in outputs))


def _prepared(
    model: nn.Module, schedule: Schedule, device: torch.device
) -> list[torch.optim.Optimizer]:
    """Move the model to the device, and make its optimisers."""
    model.to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
    rate = schedule.learning_rate
    if schedule.optimiser == "adam":
        return [torch.optim.Adam(model.parameters(), rate)]
    named = dict(model.named_parameters())
    hidden = {
        name: parameter
        for name, parameter in named.items()
        if parameter.ndim > 1 and not name.endswith(("head.weight", "moves.weight", "cup"))
    }
    others = [parameter for name, parameter in named.items() if name not in hidden]
    return [Muon(hidden.values(), rate, WEIGHT_DECAY), torch.optim.Adam(others, ADAM_SHARE * rate)]


def _joint_losses(network: PcUNet, config: PcUNetConfig, crops: Crops, cloud: Tensor) -> Losses:
    """The terms of Eq. 4, weighted."""
    found, terms = predict(network, crops.images, cloud), {}
    if found.cloud is not None:
        to_mm = crops.half_sides_mm[:, None]
        terms["Chamfer"] = chamfer(found.cloud * to_mm, cloud * to_mm).mean()
    if found.logits is not None:
        loss = soft_dice(found.logits.sigmoid(), crops.masks).mean()
        entropy = functional.binary_cross_entropy_with_logits(found.logits, crops.masks)
        terms["mask"] = config.mask_weight * (loss + config.cross_entropy_weight * entropy)
    return terms


def train_side_by_side(
    networks: dict[str, PcUNet], config: PcUNetConfig, subjects: Subjects, stem: Path, seed: int
) -> None:
    """Train, or resume. Each network sees the same batches, and none affects another."""
    model = nn.ModuleList(networks.values())

    def losses() -> Losses:
        crops = random_crops(subjects, config.crop, config.batch)
        cloud = true_clouds(crops.masks[:, WALL])
        terms = {
            f"{name}, {term}": value
            for name, network in networks.items()
            for term, value in _joint_losses(network, config, crops, cloud).items()
        }
        return {"total": torch.stack(list(terms.values())).sum(), **terms}

    optimisers = _prepared(model, config, subjects.crops.device)
    optimise(stem, model, optimisers, losses, steps=config.steps, seed=seed)
    model.eval()


def train_locator(config: LocatorConfig, subjects: Subjects, stem: Path, seed: int) -> PcUNet:
    torch.manual_seed(seed)
    locator = new_locator(config)

    def losses() -> Losses:
        images, targets = random_tiles(subjects, config.side, config.batch)
        logits = predict(locator, images).logits
        assert logits is not None
        # Over the whole batch, since a tile may hold no heart.
        whole = (values.transpose(0, 1)[None] for values in (logits.sigmoid(), targets))
        dice = soft_dice(*whole).mean()
        entropy = functional.binary_cross_entropy_with_logits(logits, targets)
        return {"total": dice + 10 * entropy, "Dice": dice, "cross-entropy": entropy}

    optimisers = _prepared(locator, config, subjects.crops.device)
    optimise(stem, locator, optimisers, losses, steps=config.steps, seed=seed)
    return locator.eval()


def train_pcunet(config: PcUNetConfig, subjects: Subjects, stem: Path, seed: int) -> PcUNet:
    torch.manual_seed(seed)
    pcunet = new_pcunet(config)
    train_side_by_side({"PC-U Net": pcunet}, config, subjects, stem, seed)
    return pcunet


def _together(locator: PcUNet, pcunet: PcUNet) -> nn.Module:
    return nn.ModuleDict({"locator": locator, "pcunet": pcunet})


def save_ct(checkpoint: CtCheckpoint, folder: Path) -> None:
    """Matrices and kernels are kept in FP16, which halves the file."""
    tensors = _together(checkpoint.locator, checkpoint.pcunet).state_dict()
    tensors = {name: value.half() if value.ndim > 1 else value for name, value in tensors.items()}
    save_weights(
        folder / FILE, tensors, FORMAT_VERSION, checkpoint.config, checkpoint.training_data
    )


def train_ct(
    config: CtConfig, subjects: Subjects, run: Path, training_data: dict[str, str]
) -> None:
    """Train, or resume, and leave the checkpoint in `run`."""
    locator = train_locator(config.locator, subjects, run / "locator-training", config.seed)
    pcunet = train_pcunet(config.pcunet, subjects, run / "pcunet-training", config.seed)
    save_ct(CtCheckpoint(config, locator, pcunet, training_data), run)


def load_ct(folder: Path) -> CtCheckpoint:
    tensors, about = load_weights(folder / FILE, FORMAT_VERSION, "CT checkpoint")
    config = CtConfig.model_validate(about["config"])
    locator, pcunet = new_locator(config.locator), new_pcunet(config.pcunet)
    _together(locator, pcunet).eval().load_state_dict(tensors)
    return CtCheckpoint(config, locator, pcunet, about["training_data"])
