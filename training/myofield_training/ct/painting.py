"""Paint generated chests in Hounsfield units, back to front, with every tissue drawn at random."""

from collections.abc import Callable
from functools import cache, reduce

import torch
from torch import Tensor
from torch.nn import functional

from myofield.bundle.ct_space import AIR_HU
from myofield_training.ct.subjects import Scans, looked_up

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


def _union(*fields: Tensor) -> Tensor:
    return reduce(torch.minimum, fields)


def _overlap(*fields: Tensor) -> Tensor:
    return reduce(torch.maximum, fields)


class Painter:
    """One batch. `organ` gives a named organ's field, and `wall` (3, B, X, Y, Z) the wall's."""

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
        self.half = torch.full_like(voxel_mm, 0.5)
        self.image = torch.full_like(self.endo, AIR_HU)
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

    def trunk(self, contrast: Tensor) -> None:
        organ, paint, between, mottled = self.organ, self.paint, self.between, self.mottled
        fine, medium, coarse, thorax = self.fine, self.medium, self.coarse, self.organ("thorax")
        fat, muscle = mottled(-130, -60, medium[0], 12), mottled(25, 75, medium[1], 20)
        flesh = thorax - between(10, 35).addcmul(coarse[0], between(0, 6))
        paint(flesh - between(3, 45), fat)
        paint(flesh, muscle)
        lungs = _overlap(thorax, organ("lungs"))
        paint(lungs, mottled(-930, -600, medium[2], 70))
        vessels = medium[0].abs() + medium[1].abs() - between(0.1, 0.4)
        paint(_overlap(lungs, 5 * vessels), 40 + contrast * between(0.2, 1.2))
        paint(
            _overlap(thorax, organ("effusion")), mottled(-10, 90, fine[0], 25), self.sometimes(0.3)
        )
        paint(_overlap(thorax, organ("mediastinum")), mottled(-110, 30, medium[3], 45))
        paint(organ("airway"), between(-1000, -950))

        abdomen = _overlap(thorax, organ("abdomen"))
        paint(abdomen, muscle)
        abdomen = abdomen + between(1, 5)
        paint(abdomen, mottled(-120, 0, medium[2], 50))
        enhanced = contrast.clamp(max=300)
        for name, least, most in (("bowel", 0, 0.3), ("kidneys", 0.2, 1), ("stomach", 0, 0.4)):
            hollow = _overlap(abdomen, organ(name))
            paint(hollow, 35 + enhanced * between(least, most))
            paint(
                hollow + between(3, 12),
                mottled(-30, 60, medium[3], 50) + 400 * self.sometimes(0.12),
            )
            if name != "kidneys":
                paint(_overlap(hollow + 4, 9 * coarse[1] + between(-9, 9)), between(-1000, -800))
        for name, most in (("spleen", 0.6), ("liver", 0.35)):
            value = mottled(10, 70, medium[0], 15) + enhanced * between(0, most)
            paint(_overlap(abdomen, organ(name)), value)
        paint(organ("lesions"), mottled(-300, 500, fine[1], 80), self.sometimes(0.4))

        waves = (self.height_mm + 6 * coarse[2]).mul_(between(0.2, 0.3)).sin_()
        ribs = _overlap((thorax - 6).abs_() - 4, 5 * waves + between(0.5, 3))
        bone = _union(ribs, _overlap(organ("spine"), 8 * waves - 6.5), organ("sternum"))
        paint(bone, mottled(250, 1100, medium[1], 150))
        paint(bone + between(1, 3), mottled(60, 350, fine[2], 50))

    def round_the_heart(self, solid: Tensor) -> None:
        organ, paint, between = self.organ, self.paint, self.between
        chambers = ("right ventricle", "pulmonary artery", "right atrium", "left atrium", "aorta")
        heart = _union(solid, organ("grooves"), _union(*map(organ, chambers)) - 3)
        thickness = between(-0.4, 1) * between(2, 9)
        sac = heart - thickness.addcmul(self.coarse[3], between(0.5, 3)).clamp_(0, 12)
        paint(sac - between(0, 3), between(-120, -50), self.sometimes(0.4))
        fluid = self.sometimes(0.12) * between(2, 9)
        paint(sac - fluid - between(0, 1.5), between(-5, 45), self.sometimes(0.6))
        paint(sac, self.mottled(-125, -15, self.medium[2], 25))

    def right_heart(self, contrast: Tensor, muscle: Tensor) -> Tensor:
        """Anything from flushed with saline to brighter than the left, and often badly mixed."""
        organ, paint, between = self.organ, self.paint, self.between
        own = contrast * between(0, 1.3) + self.sometimes(0.25) * contrast.clamp(max=300) * between(
            0, 2
        )
        blood = 40 + own * (1 + between(0, 1) ** 2 * 0.4 * self.medium[3]).clamp_(min=0)
        ventricle = organ("right ventricle") + self.medium[0]
        outflow = _union(ventricle, organ("pulmonary artery"))
        paint(outflow - between(1.5, 4) - self.sometimes(0.15) * between(0, 5), muscle)
        paint(organ("right atrium") - 1.5, muscle)
        paint(_union(outflow, organ("right atrium")), blood)
        ridges = (
            2 * self.fine[3] + between(0.5, 3) + (self.base / 25).clamp_(-1, 0) + (-0.2 * ventricle)
        )
        paint(_overlap(ventricle, ridges), muscle)
        paint(organ("vena cava"), blood + own * between(0, 3))
        paint(organ("lead"), between(1500, 6000), self.sometimes(0.1))
        paint(organ("coronary sinus"), 40 + contrast * between(0, 0.7))
        return self.share(_overlap(ventricle, self.base))

    def left_heart(self, solid: Tensor, contrast: Tensor, muscle: Tensor) -> tuple[Tensor, Tensor]:
        organ, paint, between, fine = self.organ, self.paint, self.between, self.fine
        blood = 40 + contrast * (1 + between(0, 0.06) * self.coarse[0])
        for name in ("left atrium", "aorta"):
            paint(organ(name) - between(0.8, 2.5), muscle)
            paint(organ(name), blood * between(0.9, 1.12))
        calcium = self.sometimes(0.25) * 900 * (self.medium[1] - 0.7).clamp_(0, 1)
        paint(organ("coronary arteries"), blood + calcium)
        scar = self.sometimes(0.25) * between(0, 100) * (self.coarse[1] - 0.8).clamp_(0, 1)
        whole = paint(solid, muscle - scar)
        pool = _overlap(self.endo + 0.5 * self.base.clamp(min=0), self.base - between(2, 9))
        paint(pool, blood)

        # Trabeculae thin out towards the base, and with depth in the cavity.
        reach = between(0.5, 7) * (1 + 0.45 * self.coarse[2]) * (self.base / -45).clamp_(0.05, 1.2)
        ridges = 2 * (fine[0] + between(-0.5, 0.6) - self.endo / reach.clamp_(min=0.1))
        papillary = organ("papillary muscles").addcmul(fine[1], between(0, 1.2))
        paint(_overlap(pool - 1, _union(ridges, papillary)), muscle)
        leaflets = _overlap(
            organ("mitral valve").abs() - 0.6, self.base - 3, 3 * self.coarse[3] - 2
        )
        cusps = _overlap(organ("aortic valve").abs() - 0.5, organ("aorta") + 1)
        paint(_union(_overlap(leaflets, pool), cusps), muscle, between(0, 0.9))
        annulus = _overlap(self.base.abs() + self.endo.abs() - 4, 3 * self.medium[2] + 2)
        paint(annulus, between(400, 1300), self.sometimes(0.12))
        cavity = whole * self.share(self.endo)
        return whole - cavity, cavity

    def chest(self, contrast: Tensor) -> Scans:
        """With this many HU (B, 1, 1, 1) of contrast in the left heart."""
        rounding = self.between(0.3, 2)
        solid = torch.logaddexp(self.epi / rounding, self.base / rounding) * rounding
        uptake = (contrast * self.between(0.03, 0.3)).minimum(self.between(50, 130))
        muscle = self.mottled(25, 55, self.medium[1], 12) + uptake
        self.trunk(contrast)
        self.round_the_heart(solid)
        right = self.right_heart(contrast, muscle)
        wall, cavity = self.left_heart(solid, contrast, muscle)
        return Scans(self.image, wall, cavity, right * (1 - wall - cavity))
