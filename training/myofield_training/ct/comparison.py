"""PC-U Net beside the paper's baselines and ablations, trained on the very same batches."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from myofield.arrays import Array
from myofield.bundle.ct_space import WALL
from myofield_training.ct.batches import crop_frames, cut_crops, jittered
from myofield_training.ct.config import NetworkConfig, PcUNetConfig
from myofield_training.ct.losses import true_clouds
from myofield_training.ct.network import PcUNet
from myofield_training.ct.scores import scores
from myofield_training.ct.subjects import Scans, Subjects
from myofield_training.ct.training import predict, train_side_by_side

VARIANTS: dict[str, dict[str, Any]] = {
    "PointOutNet, one slice": {"image": "slice", "mask": False},
    "PointOutNet, 2D": {"image": "channels", "mask": False},
    "PointOutNet, 3D": {"mask": False},
    "U-Net, 2D": {"image": "channels", "cloud": "none", "skips": "concatenate"},
    "U-Net, 3D": {"cloud": "none", "skips": "concatenate"},
    "PC-U Net, 2D": {"image": "channels"},
    "PC-U Net, 3D": {},
    "PC-U Net, no skips": {"skips": "none"},
    "Mask decoder alone": {"image": "none", "skips": "none"},
}
"""Tables 1 and 2 of the paper, as changes to a PC-U Net's configuration."""
FLAT_WIDTH = 128
"""The least width in 2D, where the channels must carry every slice."""

Scores = dict[str, list[dict[str, float]]]
"""By network, for each subject."""


def variant(config: NetworkConfig, name: str) -> NetworkConfig:
    settings = config.model_dump() | VARIANTS[name]
    if settings["image"] in ("slice", "channels"):
        settings["widths"] = [max(width, FLAT_WIDTH) for width in config.widths]
    return NetworkConfig.model_validate(settings)


class Some:
    """`Subjects`: those of others that a mask (N,) picks."""

    def __init__(self, subjects: Subjects, picked: Array) -> None:
        self._all, self._index = (
            subjects,
            torch.tensor(np.flatnonzero(picked), device=subjects.crops.device),
        )
        self.crops = subjects.crops[self._index]

    def scan(self, chosen: Tensor, points_mm: Tensor, steps_mm: Tensor, plain: float = 0) -> Scans:
        return self._all.scan(self._index[chosen], points_mm, steps_mm, plain)

    def fingerprint(self) -> list[Array]:
        return [*self._all.fingerprint(), self._index.cpu().numpy()]


@torch.no_grad()
def evaluate(networks: dict[str, PcUNet], config: PcUNetConfig, subjects: Subjects) -> Scores:
    """On one crop of each subject, placed about as well as the locator would place it."""
    torch.manual_seed(0)
    found: Scores = {name: [] for name in networks}
    for chosen in torch.arange(len(subjects.crops), device=subjects.crops.device).split(
        config.batch
    ):
        frames = jittered(crop_frames(subjects, chosen, config.crop), any_spin=0)
        crops = cut_crops(subjects, chosen, frames, tuple(config.crop.shape))
        true_cloud = true_clouds(crops.masks[:, WALL])
        for name, network in networks.items():
            cloud, logits = predict(network, crops.images, true_cloud)
            found[name] += [
                scores(
                    crops.masks[i, WALL],
                    crops.half_sides_mm[i],
                    wall=None if logits is None else logits[i, WALL].sigmoid(),
                    cloud=None if cloud is None else cloud[i],
                )
                for i in range(len(chosen))
            ]
    return found


def compare(
    config: PcUNetConfig, subjects: Subjects, held_out: Sequence[Array], run: Path, seed: int
) -> Scores:
    """Train every variant once for each mask (N,) of held-out subjects, and score it on those."""
    found: Scores = {name: [] for name in VARIANTS}
    for fold, mask in enumerate(held_out):
        torch.manual_seed(seed)
        networks = {
            name: PcUNet(variant(config.network, name), tuple(config.crop.shape))
            for name in VARIANTS
        }
        train_side_by_side(networks, config, Some(subjects, ~mask), run / f"fold-{fold}", seed)
        for name, own in evaluate(networks, config, Some(subjects, mask)).items():
            found[name] += own
    return found


def table(found: Scores) -> str:
    """Markdown: each measure's mean and standard deviation over the subjects."""
    columns = max((list(own[0]) for own in found.values()), key=len)
    lines = [["Network", *columns], ["---"] * (1 + len(columns))]
    for name, own in found.items():
        values = {column: [row[column] for row in own] for column in own[0]}
        cells = {
            c: f"{np.mean(v):.{2 + (c == 'Dice')}f} ± {np.std(v):.{2 + (c == 'Dice')}f}"
            for c, v in values.items()
        }
        lines.append([name, *(cells.get(column, "") for column in columns)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
