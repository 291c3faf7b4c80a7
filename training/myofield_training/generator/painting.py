"""Paint generated chests back to front, for any modality, with every tissue drawn at random."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache, reduce

import torch
from torch import Tensor
from torch.nn import functional

from myofield_training.lookup import looked_up

TEXTURE_SIDE = 48


def between(like: Tensor, low: float, high: float) -> Tensor:
    """A uniform number (B, 1, 1, 1) for each volume of a batch."""
    return like.new_empty(len(like), 1, 1, 1).uniform_(low, high)


def sometimes(like: Tensor, chance: float) -> Tensor:
    return (between(like, 0, 1) < chance).float()


@cache
def _texture(device: torch.device) -> Tensor:
    """Four smooth fields of unit variance, whose grain is about two cells."""
    noise = torch.randn(1, 4, *[TEXTURE_SIDE + 1] * 3, generator=torch.Generator().manual_seed(0))
    return (functional.avg_pool3d(noise, 2, 1) * 3.6).to(device)


def textures(points_mm: Tensor, cell_mm: Tensor | float) -> Tensor:
    """(4, B, X, Y, Z), from a new part of the texture for each volume."""
    start = torch.rand_like(points_mm[:, :1, :1, :1]) * 4
    texture = _texture(points_mm.device).expand(len(points_mm), -1, -1, -1, -1)
    at = start + points_mm * (2 / TEXTURE_SIDE / cell_mm)
    return looked_up(texture, at, "reflection").transpose(0, 1)


def union(*fields: Tensor) -> Tensor:
    return reduce(torch.minimum, fields)


def overlap(*fields: Tensor) -> Tensor:
    return reduce(torch.maximum, fields)


class Painter(ABC):
    """Paints one batch of chests. A modality gives the tissues their values, and paints the heart.

    `organ` gives a named organ's field, and `wall` (3, B, X, Y, Z) the wall's. A field is about
    the distance in mm to a surface, and negative inside it.
    """

    AIR = 0.0

    def __init__(
        self,
        organ: Callable[[str], Tensor],
        wall: Tensor,
        *,
        points_mm: Tensor,
        in_heart_mm: Tensor,
        voxel_mm: Tensor,
    ) -> None:
        self.organ, (self.endo, self.epi, self.base) = cache(organ), wall
        self.height_mm, self.slope = points_mm[..., 2], -1 / voxel_mm
        self.half, self.in_heart_mm = torch.full_like(voxel_mm, 0.5), in_heart_mm
        self.image = torch.full_like(self.endo, self.AIR)
        # Trabeculae run along the ventricle more than round it.
        cell_mm = self.between(1.3, 3.2)[..., None].repeat(1, 1, 1, 1, 3)
        cell_mm[..., 2] *= self.between(1, 3)
        self.fine = textures(in_heart_mm, cell_mm)
        self.medium, self.coarse = textures(points_mm, 7), textures(points_mm, 22)

    def between(self, low: float, high: float) -> Tensor:
        return between(self.image, low, high)

    def sometimes(self, chance: float) -> Tensor:
        return sometimes(self.image, chance)

    def share(self, field: Tensor) -> Tensor:
        return self.half.addcmul(field, self.slope).clamp_(0, 1)

    def paint(self, field: Tensor, value: Tensor, opacity: Tensor | None = None) -> Tensor:
        share = self.share(field)
        self.image.lerp_(value, share if opacity is None else share * opacity)
        return share

    def mottled(self, low: float, high: float, texture: Tensor, spread: float) -> Tensor:
        return self.between(low, high).addcmul(texture, self.between(0, spread))

    @abstractmethod
    def tissue(self, name: str) -> Tensor:
        """Draw the value of a tissue that `trunk` or `round_the_heart` names."""

    def trunk(self) -> None:
        """Paint everything but the heart."""
        organ, paint, between, tissue = self.organ, self.paint, self.between, self.tissue
        medium, coarse, thorax = self.medium, self.coarse, self.organ("thorax")
        fat, muscle = tissue("fat"), tissue("muscle")
        flesh = thorax - between(10, 35).addcmul(coarse[0], between(0, 6))
        paint(flesh - between(3, 45), fat)
        paint(flesh, muscle)
        lungs = overlap(thorax, organ("lungs"))
        paint(lungs, tissue("lung"))
        vessels = medium[0].abs() + medium[1].abs() - between(0.1, 0.4)
        paint(overlap(lungs, 5 * vessels), tissue("lung vessels"))
        paint(overlap(thorax, organ("effusion")), tissue("effusion"), self.sometimes(0.3))
        paint(overlap(thorax, organ("mediastinum")), tissue("mediastinum"))
        paint(organ("airway"), tissue("airway"))

        abdomen = overlap(thorax, organ("abdomen"))
        paint(abdomen, muscle)
        abdomen = abdomen + between(1, 5)
        paint(abdomen, tissue("mesentery"))
        for name in ("bowel", "kidneys", "stomach"):
            hollow = overlap(abdomen, organ(name))
            paint(hollow, tissue(name))
            paint(hollow + between(3, 12), tissue("contents"))
            if name != "kidneys":
                paint(overlap(hollow + 4, 9 * coarse[1] + between(-9, 9)), tissue("gas"))
        for name in ("spleen", "liver"):
            paint(overlap(abdomen, organ(name)), tissue(name))
        paint(organ("lesions"), tissue("lesions"), self.sometimes(0.4))

        waves = (self.height_mm + 6 * coarse[2]).mul_(between(0.2, 0.3)).sin_()
        ribs = overlap((thorax - 6).abs_() - 4, 5 * waves + between(0.5, 3))
        bone = union(ribs, overlap(organ("spine"), 8 * waves - 6.5), organ("sternum"))
        paint(bone, tissue("bone"))
        paint(bone + between(1, 3), tissue("marrow"))

    def round_the_heart(self, solid: Tensor) -> None:
        """Paint the pericardium and its fat. `solid` is the field of the whole left ventricle."""
        organ, paint, between = self.organ, self.paint, self.between
        chambers = ("right ventricle", "pulmonary artery", "right atrium", "left atrium", "aorta")
        heart = union(solid, organ("grooves"), union(*map(organ, chambers)) - 3)
        thickness = between(-0.4, 1) * between(2, 9)
        sac = heart - thickness.addcmul(self.coarse[3], between(0.5, 3)).clamp_(0, 12)
        paint(sac - between(0, 3), self.tissue("paracardial fat"), self.sometimes(0.4))
        fluid = self.sometimes(0.12) * between(2, 9)
        paint(sac - fluid - between(0, 1.5), self.tissue("pericardium"), self.sometimes(0.6))
        paint(sac, self.tissue("epicardial fat"))
