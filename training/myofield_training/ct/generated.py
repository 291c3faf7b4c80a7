"""Contrast CT of generated hearts, rendered afresh for every batch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from myofield.arrays import Array
from myofield.bundle.ct_space import crop_pose
from myofield.geometry.ed_space import BASE, ENDO, EPI
from myofield_training.ct.acquisition import acquired, cut_to_view
from myofield_training.ct.painting import Painter, between, sometimes, textures
from myofield_training.ct.subjects import Scans, as_matrix, looked_up, mapped
from myofield_training.ct.wall_fields import DEEPEST_NOTCH, SHAPE, bounds, cube, wall_fields
from myofield_training.generator.chest import random_chest
from myofield_training.generator.motion import random_cycle
from myofield_training.generator.shapes import Anatomy, random_anatomy

CONTRAST_HU = (80, 750)
"""Of the left heart's blood over plain blood: from a venous phase to low-voltage angiography."""
PHASES = 7
WARP_MM = 2.0
"""Bends the organs, so that none is quite an ellipsoid."""

Heart = tuple[Anatomy, Array, int]
"""A ventricle, its wall in one phase, and the seed of its chest."""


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
        chests, fields, to_grid, crops = [], [], [], []
        coarse = cube(SHAPE)[::2, ::2, ::2].reshape(-1, 3).numpy()
        for anatomy, wall_mm, seed in hearts:
            rng = np.random.default_rng(seed)
            chests.append(chest := random_chest(rng, anatomy, wall_mm))
            own = wall_fields(wall_mm, chest.outflow_mm, rng.uniform(0, DEEPEST_NOTCH), device)
            fields.append(own.half())
            axes, origin = chest.heart_to_patient[:3], chest.heart_to_patient[3]
            centre, half = bounds(wall_mm)
            to_grid.append(np.vstack([axes.T, -origin @ axes.T - centre]) / half)
            solid = (own[[EPI, BASE], ::2, ::2, ::2] < 0).all(dim=0).flatten().cpu().numpy()
            points_mm = (centre + half * coarse[solid]) @ axes + origin
            ones = np.ones(len(points_mm))
            pose = crop_pose(points_mm, ones, axis=axes[2], right_mm=chest.right_ventricle_mm)
            crops.append(as_matrix(pose))

        def table(rows: list[Array]) -> Tensor:
            return torch.tensor(np.array(rows), dtype=torch.float32, device=device)

        self._fields, self._to_grid, self.crops = torch.stack(fields), table(to_grid), table(crops)
        self._organs = {name: table([c.organs[name] for c in chests]) for name in chests[0].organs}
        self._walls = np.array([wall_mm for _, wall_mm, _ in hearts], np.float32)

    def fingerprint(self) -> list[Array]:
        return [self._walls.round(1)]

    def painted(
        self, chosen: Tensor, points_mm: Tensor, steps_mm: Tensor, contrast: Tensor
    ) -> Scans:
        """Before any scanner has seen them, with this contrast (B, 1, 1, 1) in HU."""
        to_grid = self._to_grid[chosen]
        in_grid = mapped(points_mm, to_grid)
        half_mm = 1 / to_grid[:, :3].norm(dim=1)[:, None, None, None]
        beyond_mm = ((in_grid.abs() - 1).clamp_(min=0) * half_mm).sum(dim=-1)
        wall = looked_up(self._fields[chosen].float(), in_grid).transpose(0, 1)
        wall[:2] += 3 * beyond_mm

        bent = (points_mm.movedim(-1, 0) + WARP_MM * textures(points_mm, 18)[:3]).transpose(0, 1)
        bent = bent.flatten(2)
        monomials = torch.cat(
            [bent**2, bent * bent.roll(-1, 1), bent, torch.ones_like(bent[:, :1])], 1
        )

        def organ(name: str) -> Tensor:
            return (self._organs[name][chosen] @ monomials).amin(dim=1).reshape(beyond_mm.shape)

        voxel_mm = steps_mm.norm(dim=2).mean(dim=1)[:, None, None, None]
        painter = Painter(
            organ, wall, points_mm=points_mm, in_heart_mm=in_grid * half_mm, voxel_mm=voxel_mm
        )
        return painter.chest(contrast)

    def scan(self, chosen: Tensor, points_mm: Tensor, steps_mm: Tensor, plain: float = 0) -> Scans:
        least, most = np.sqrt(CONTRAST_HU).tolist()
        contrast = between(points_mm, least, most) ** 2 * (1 - sometimes(points_mm, plain))
        scans = self.painted(chosen, points_mm, steps_mm, contrast)
        image = acquired(scans.hounsfield, points_mm, steps_mm, contrast)
        reach_mm = self.crops[chosen, 2].norm(dim=1)[:, None, None, None]
        return scans._replace(hounsfield=cut_to_view(image, points_mm, reach_mm))
