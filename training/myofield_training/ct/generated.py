"""Contrast CT of generated hearts, rendered afresh for every batch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from myofield.arrays import Array
from myofield.bundle.ct_space import crop_pose
from myofield.geometry.ed_space import BASE, ENDO, EPI
from myofield_training.ct.acquisition import acquired, cut_to_view
from myofield_training.ct.painting import CtPainter
from myofield_training.ct.subjects import Scans, as_matrix
from myofield_training.generator.motion import random_cycle
from myofield_training.generator.painting import between, sometimes
from myofield_training.generator.scenes import Heart, Scenes, table
from myofield_training.generator.shapes import random_anatomy
from myofield_training.generator.wall_fields import SHAPE, bounds, cube

CONTRAST_HU = (80, 750)
"""Of the left heart's blood over plain blood: from a venous phase to low-voltage angiography."""
PHASES = 7


def random_hearts(seed: int, count: int) -> list[Heart]:
    """Each in one phase of its cycle."""
    hearts = []
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        anatomy = random_anatomy(rng)
        wall_mm = random_cycle(rng, anatomy, PHASES)[rng.integers(PHASES)]
        # CT shows what MR's slices hide: most apices are a thin point.
        thinning = rng.uniform(0, 0.85) * np.exp(-((anatomy.height / rng.uniform(0.03, 0.15)) ** 2))
        wall_mm[ENDO] += thinning[:, None, None] * (wall_mm[EPI] - wall_mm[ENDO])
        hearts.append((anatomy, wall_mm, int(rng.integers(2**62))))
    return hearts


class GeneratedChests:
    """`Subjects`."""

    def __init__(self, hearts: Sequence[Heart], device: torch.device) -> None:
        self._scenes, crops = Scenes(hearts, device), []
        coarse = cube(SHAPE)[::2, ::2, ::2].reshape(-1, 3).numpy()
        for (_, wall_mm, _), chest, fields in zip(
            hearts, self._scenes.chests, self._scenes.fields, strict=True
        ):
            axes, origin = chest.heart_to_patient[:3], chest.heart_to_patient[3]
            centre, half = bounds(wall_mm)
            solid = (fields[[EPI, BASE], ::2, ::2, ::2] < 0).all(dim=0).flatten().cpu().numpy()
            points_mm = (centre + half * coarse[solid]) @ axes + origin
            ones = np.ones(len(points_mm))
            pose = crop_pose(points_mm, ones, axis=axes[2], right_mm=chest.right_ventricle_mm)
            crops.append(as_matrix(pose))
        self.crops = table(crops, device)
        self._walls = np.array([wall_mm for _, wall_mm, _ in hearts], np.float32)

    def fingerprint(self) -> list[Array]:
        return [self._walls.round(1)]

    def painted(
        self, chosen: Tensor, points_mm: Tensor, steps_mm: Tensor, contrast: Tensor
    ) -> Scans:
        """Before any scanner has seen them, with this contrast (B, 1, 1, 1) in HU."""
        voxel_mm = steps_mm.norm(dim=2).mean(dim=1)[:, None, None, None]
        return self._scenes.painter(CtPainter, chosen, points_mm, voxel_mm).chest(contrast)

    def scan(self, chosen: Tensor, points_mm: Tensor, steps_mm: Tensor, plain: float = 0) -> Scans:
        least, most = np.sqrt(CONTRAST_HU).tolist()
        contrast = between(points_mm, least, most) ** 2 * (1 - sometimes(points_mm, plain))
        scans = self.painted(chosen, points_mm, steps_mm, contrast)
        image = acquired(scans.hounsfield, points_mm, steps_mm, contrast)
        reach_mm = self.crops[chosen, 2].norm(dim=1)[:, None, None, None]
        return scans._replace(hounsfield=cut_to_view(image, points_mm, reach_mm))
