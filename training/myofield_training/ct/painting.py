"""Paint generated chests in Hounsfield units."""

from collections.abc import Callable

import torch
from torch import Tensor

from myofield.bundle.ct_space import AIR_HU
from myofield_training.ct.subjects import Scans
from myofield_training.generator.painting import Painter, overlap, union


class CtPainter(Painter):
    """Paints a batch of contrast CT."""

    AIR = AIR_HU

    def tissue(self, name: str) -> Tensor:
        between, mottled, fine, medium = self.between, self.mottled, self.fine, self.medium
        enhanced = self.contrast.clamp(max=300)
        hounsfield: dict[str, Callable[[], Tensor]] = {
            "fat": lambda: mottled(-130, -60, medium[0], 12),
            "muscle": lambda: mottled(25, 75, medium[1], 20),
            "lung": lambda: mottled(-930, -600, medium[2], 70),
            "lung vessels": lambda: 40 + self.contrast * between(0.2, 1.2),
            "effusion": lambda: mottled(-10, 90, fine[0], 25),
            "mediastinum": lambda: mottled(-110, 30, medium[3], 45),
            "airway": lambda: between(-1000, -950),
            "mesentery": lambda: mottled(-120, 0, medium[2], 50),
            "bowel": lambda: 35 + enhanced * between(0, 0.3),
            "kidneys": lambda: 35 + enhanced * between(0.2, 1),
            "stomach": lambda: 35 + enhanced * between(0, 0.4),
            "contents": lambda: mottled(-30, 60, medium[3], 50) + 400 * self.sometimes(0.12),
            "gas": lambda: between(-1000, -800),
            "spleen": lambda: mottled(10, 70, medium[0], 15) + enhanced * between(0, 0.6),
            "liver": lambda: mottled(10, 70, medium[0], 15) + enhanced * between(0, 0.35),
            "lesions": lambda: mottled(-300, 500, fine[1], 80),
            "bone": lambda: mottled(250, 1100, medium[1], 150),
            "marrow": lambda: mottled(60, 350, fine[2], 50),
            "paracardial fat": lambda: between(-120, -50),
            "pericardium": lambda: between(-5, 45),
            "epicardial fat": lambda: mottled(-125, -15, medium[2], 25),
        }
        return hounsfield[name]()

    def right_heart(self, contrast: Tensor, muscle: Tensor) -> Tensor:
        """Anything from flushed with saline to brighter than the left, and often badly mixed."""
        organ, paint, between = self.organ, self.paint, self.between
        own = contrast * between(0, 1.3) + self.sometimes(0.25) * contrast.clamp(max=300) * between(
            0, 2
        )
        blood = 40 + own * (1 + between(0, 1) ** 2 * 0.4 * self.medium[3]).clamp_(min=0)
        ventricle = organ("right ventricle") + self.medium[0]
        outflow = union(ventricle, organ("pulmonary artery"))
        paint(outflow - between(1.5, 4) - self.sometimes(0.15) * between(0, 5), muscle)
        paint(organ("right atrium") - 1.5, muscle)
        paint(union(outflow, organ("right atrium")), blood)
        ridges = (
            2 * self.fine[3] + between(0.5, 3) + (self.base / 25).clamp_(-1, 0) + (-0.2 * ventricle)
        )
        paint(overlap(ventricle, ridges), muscle)
        paint(organ("vena cava"), blood + own * between(0, 3))
        paint(organ("lead"), between(1500, 6000), self.sometimes(0.1))
        paint(organ("coronary sinus"), 40 + contrast * between(0, 0.7))
        return self.share(overlap(ventricle, self.base))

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
        pool = overlap(self.endo + 0.5 * self.base.clamp(min=0), self.base - between(2, 9))
        paint(pool, blood)

        # Trabeculae thin out towards the base, and with depth in the cavity.
        reach = between(0.5, 7) * (1 + 0.45 * self.coarse[2]) * (self.base / -45).clamp_(0.05, 1.2)
        ridges = 2 * (fine[0] + between(-0.5, 0.6) - self.endo / reach.clamp_(min=0.1))
        papillary = organ("papillary muscles").addcmul(fine[1], between(0, 1.2))
        paint(overlap(pool - 1, union(ridges, papillary)), muscle)
        leaflets = overlap(organ("mitral valve").abs() - 0.6, self.base - 3, 3 * self.coarse[3] - 2)
        cusps = overlap(organ("aortic valve").abs() - 0.5, organ("aorta") + 1)
        paint(union(overlap(leaflets, pool), cusps), muscle, between(0, 0.9))
        annulus = overlap(self.base.abs() + self.endo.abs() - 4, 3 * self.medium[2] + 2)
        paint(annulus, between(400, 1300), self.sometimes(0.12))
        cavity = whole * self.share(self.endo)
        return whole - cavity, cavity

    def chest(self, contrast: Tensor) -> Scans:
        """With this many HU (B, 1, 1, 1) of contrast in the left heart."""
        rounding = self.between(0.3, 2)
        solid = torch.logaddexp(self.epi / rounding, self.base / rounding) * rounding
        uptake = (contrast * self.between(0.03, 0.3)).minimum(self.between(50, 130))
        muscle = self.mottled(25, 55, self.medium[1], 12) + uptake
        self.contrast = contrast
        self.trunk()
        self.round_the_heart(solid)
        right = self.right_heart(contrast, muscle)
        wall, cavity = self.left_heart(solid, contrast, muscle)
        return Scans(self.image, wall, cavity, right * (1 - wall - cavity))
