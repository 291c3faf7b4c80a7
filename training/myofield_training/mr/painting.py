"""Paint generated chests as cine MR, in which blood is 1.

Fat is mostly negative: at the usual repetition times it is out of phase with water, and the
magnitude that the scanner shows then has a dark line wherever the two meet.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from myofield_training.generator.painting import Painter, overlap, union


class Structures(NamedTuple):
    """The share (B, X, Y, Z) of each voxel that a structure fills."""

    right_ventricle: Tensor
    wall: Tensor
    cavity: Tensor
    atrium: Tensor
    aorta: Tensor
    ring: Tensor
    """Where the wall is, or would be if it went on past the valves."""
    lumen: Tensor
    """The same for the cavity."""


def _smooth_overlap(first: Tensor, second: Tensor, rounding_mm: Tensor | float) -> Tensor:
    return torch.logaddexp(first / rounding_mm, second / rounding_mm) * rounding_mm


class MrPainter(Painter):
    """Paints a batch of cine MR: balanced or spoiled gradient echo, before or after contrast."""

    def choose_sequence(self) -> None:
        """Draw how bright muscle and fat are, and how much flow changes the blood."""
        between = self.between
        spoiled, enhanced = self.sometimes(0.12), self.sometimes(0.2)
        self.muscle = between(0.14, 0.42) + (spoiled + enhanced).clamp(max=1) * between(0.05, 0.42)
        opposed = self.sometimes(0.8)
        self.fat = between(0.5, 1.7) * (1 - 0.4 * spoiled) * (1 - 2 * opposed)
        self.flow = between(0.02, 0.13) + spoiled * between(0, 0.12)

    def tissue(self, name: str) -> Tensor:
        between, mottled, fine, medium = self.between, self.mottled, self.fine, self.medium
        fat, muscle = self.fat, self.muscle
        signals: dict[str, Callable[[], Tensor]] = {
            "fat": lambda: fat * mottled(0.9, 1.1, medium[0], 0.08),
            "muscle": lambda: (muscle * between(0.6, 1.2)).lerp(fat, self._streaks(medium[1])),
            "lung": lambda: mottled(0.01, 0.07, medium[2], 0.02),
            "lung vessels": lambda: between(0, 1) ** 2 * (0.3 + self.coarse[1]).clamp(0, 1),
            "effusion": lambda: mottled(0.5, 1.5, fine[0], 0.05),
            "mediastinum": lambda: (fat * between(0.4, 1)).lerp(muscle, self._streaks(medium[3])),
            "airway": lambda: between(0, 0.03),
            "mesentery": lambda: (fat * between(0.6, 1)).lerp(muscle, self._streaks(medium[2])),
            "bowel": lambda: between(0.15, 0.5),
            "kidneys": lambda: between(0.4, 0.9),
            "stomach": lambda: between(0.15, 0.5),
            "contents": lambda: mottled(0.2, 1.6, medium[3], 0.25),
            "gas": lambda: between(0, 0.05),
            "spleen": lambda: mottled(0.3, 0.7, medium[0], 0.03),
            "liver": lambda: muscle * mottled(0.7, 1.5, fine[0], 0.06) + self._veins(),
            "lesions": lambda: mottled(0, 1.2, fine[1], 0.15),
            "bone": lambda: between(0, 0.1),
            "marrow": lambda: fat * mottled(0.05, 0.5, fine[2], 0.05),
            "paracardial fat": lambda: fat * between(0.7, 1),
            "pericardium": lambda: between(0, 0.2) + self.sometimes(0.3) * between(0, 1.5),
            "epicardial fat": lambda: fat * mottled(0.5, 1.1, medium[2], 0.15),
        }
        return signals[name]()

    def _streaks(self, texture: Tensor) -> Tensor:
        """The share of a second tissue, in thin sheets between lobes of the first."""
        return (self.between(-0.3, 1.2) - 3 * (texture * 0.3 + self.coarse[2]).abs()).clamp_(0, 1)

    def _veins(self) -> Tensor:
        return self.between(0, 2) * (0.25 - self.medium[1].abs() - self.coarse[2].abs()).clamp_(0)

    def blood(self) -> Tensor:
        """Its signal, with the swirls that flow gives it."""
        swirls = self.medium[3].lerp(self.coarse[0], self.between(0.2, 0.8))
        return self.between(0.85, 1.1) * (1 + self.flow * swirls)

    def right_heart(self, muscle: Tensor, ejected: Tensor) -> Tensor:
        """Paint the right ventricle, its atrium and its artery, and return its cavity's share."""
        organ, paint, between, blood = self.organ, self.paint, self.between, self.blood()
        artery, valve = organ("pulmonary artery"), organ("beyond the pulmonary valve")
        # It wraps the septum, and ends in a wedge at either side.
        wrap = (organ("right ventricle") + self.epi.clamp(min=0) * between(0.6, 1.3)) / 2
        body = union(organ("right ventricle"), overlap(wrap - between(3, 13), self.base))
        body = -_smooth_overlap(
            -overlap(body, -0.5 - self.in_heart_mm[..., 0] / 2), -artery, between(1, 5)
        )
        body = body + between(0, 1.5) * self.coarse[1] + between(0, 0.7) * self.medium[0]
        atrial = _smooth_overlap(between(-6, 8) - self.base, 2 - artery, 1.5)
        atrial = union(atrial, organ("right atrium") + between(4, 12))
        wall_mm = between(0.8, 2.5) + (1 + 4 * ejected) * between(0, 1) * (1 + self.sometimes(0.3))
        paint(union(body, organ("right atrium")) - 1.2, muscle)
        paint(overlap(body - wall_mm, valve, -atrial), muscle)
        paint(union(body, organ("right atrium")), blood)
        paint(organ("vena cava"), blood)
        depth = (
            (self.base / 30).clamp_(-1.5, 0) * between(0.3, 1.3)
            - 0.25 * body
            - 1.5 * ejected * between(0, 1)
        )
        ridges = 2 * (self.fine[3] + between(0.5, 2.2) + depth)
        paint(overlap(body, ridges, -atrial, valve), muscle, between(0.3, 1))
        leaflets = overlap(union(atrial.abs(), valve.abs()) - 0.5, body, 3 * self.coarse[3])
        paint(leaflets, muscle, between(0, 0.8))
        paint(organ("lead") - 1, between(0, 0.1), self.sometimes(0.1))
        paint(organ("coronary sinus"), blood, self.sometimes(0.7))
        return self.share(overlap(body, -atrial, valve))

    def left_ventricle(self, solid: Tensor, muscle: Tensor, ejected: Tensor) -> tuple[Tensor, ...]:
        """Paint it, and return the shares of its wall and cavity, its atrium and the aorta."""
        organ, paint, between, blood = self.organ, self.paint, self.between, self.blood()
        mitral = _smooth_overlap(self.endo, organ("outflow side"), 2)
        neck = overlap(
            mitral + 0.04 * self.base.clamp(min=0) ** 2 + between(0, 0.3) * self.base,
            -3 - self.base,
        )
        atrium = -_smooth_overlap(-organ("left atrium"), -neck, between(1.5, 4))
        valve = organ("beyond the aortic valve")
        tract = overlap(self.endo + self.base.clamp(min=0), -organ("outflow side"), valve)
        outflow = -_smooth_overlap(-organ("aorta"), -tract, 1.5)
        paint(atrium - between(0.5, 2.2), muscle)
        paint(atrium, self.blood())
        paint(outflow - between(0.6, 2.2), muscle)
        paint(organ("coronary arteries"), blood, between(0, 1))
        scar = self.sometimes(0.12) * between(-0.15, 0.45) * (self.coarse[1] - 0.6).clamp_(0, 1)
        whole = paint(solid, muscle + scar)
        paint(overlap(neck, self.base - 3), blood)
        # Experts draw just outside the bright blood at ED, and just inside it at ES.
        pool = overlap(self.endo + between(0, 0.9) * (1 - 2.2 * ejected), self.base - 0.5)
        paint(union(pool, overlap(outflow, -self.base - 4)), blood)
        self.inside_the_cavity(pool, mitral, muscle, blood, ejected)
        cusps = overlap(organ("aortic valve").abs() - 0.5, organ("aorta") + 1)
        paint(cusps, muscle, between(0, 0.9))
        artery = self.share(overlap(outflow, -self.base - 4))
        below = self.share(overlap(valve, self.endo - 15))
        cavity = self.share(overlap(self.endo, self.base)).maximum(artery * below)
        beyond = self.share(overlap(atrium, -self.base)) * (1 - artery)
        return (whole - cavity).clamp(min=0), cavity, beyond, artery * (1 - below)

    def inside_the_cavity(
        self, pool: Tensor, mitral: Tensor, muscle: Tensor, blood: Tensor, ejected: Tensor
    ) -> None:
        """Paint trabeculae, papillary muscles and the mitral leaflets, which all count as cavity.

        In systole the trabeculae close up and count as wall, so fewer of them lie in the cavity,
        and a little blood is caught in the wall.
        """
        paint, between, fine = self.paint, self.between, self.fine
        # They thin out towards the base and the septum, and with depth in the cavity.
        lateral = (1 - self.in_heart_mm[..., 0] / 25).clamp_(0.15, 1.3)
        extent = (1 + 0.4 * self.coarse[2]) * (self.base / -45).clamp_(0.03, 1.2) * lateral
        reach = between(0.5, 7) * extent * (1 - ejected) ** 1.5
        ridges = 2 * (fine[0] + between(-0.4, 0.7) - self.endo / reach.clamp_(min=0.1))
        paint(overlap(pool - 1, ridges), muscle, between(0.5, 1))
        crypts = overlap(self.endo - 4 * ejected * extent, 2 * (between(0.3, 1.5) - fine[2]))
        paint(overlap(crypts, -self.endo, self.epi + 5, self.base), blood, between(0, 0.5))
        papillary = self.organ("papillary muscles").addcmul(fine[1], between(0, 1.2))
        paint(overlap(pool - 1, papillary), muscle * between(1, 1.3))

        opened = self.sometimes(0.35)
        angle = between(-0.1, 0.55).lerp(between(0.8, 1.4), opened)
        sheet = (mitral * angle.sin() - self.base * angle.cos()).abs() - between(0.3, 0.9)
        length = torch.hypot(mitral, self.base) - between(30, 40).lerp(between(10, 24), opened)
        paint(overlap(sheet, mitral, length + 4 * self.coarse[3]), muscle, between(0.2, 1))
        jet = (self.endo / -12).clamp_(0, 1) * (self.medium[0] + self.coarse[3] - 1).clamp_(0, 1)
        self.image *= 1 - self.sometimes(0.25) * between(0, 0.7) * jet * self.share(self.base - 25)

    def chest(self, ejected: Tensor) -> tuple[Tensor, Structures]:
        """The signed signal (B, X, Y, Z), of hearts that have ejected this share of their blood."""
        between = self.between
        self.choose_sequence()
        # The wall narrows to the annulus, and leaves a groove for the fat and the vessels.
        narrowing = (self.endo - self.epi).clamp(0, 20) * between(0, 0.85)
        epi = self.epi + narrowing * (self.base / between(3, 10)).clamp_(max=0).exp_()
        solid = _smooth_overlap(epi, self.base, between(0.3, 1.5))
        muscle = self.muscle * self.mottled(0.95, 1.05, self.medium[1], 0.14)
        muscle = muscle + between(-0.02, 0.14) * (self.endo.abs() / -between(2, 8)).exp_()
        self.trunk()
        self.round_the_heart(solid)
        right = self.right_heart(muscle, ejected)
        wall, cavity, atrium, aorta = self.left_ventricle(solid, muscle, ejected)
        right = right * (1 - wall - cavity - atrium - aorta).clamp(min=0)
        lumen = self.share(self.endo)
        ring = (self.share(self.epi) - lumen).clamp(min=0)
        return self.image, Structures(right, wall, cavity, atrium, aorta, ring, lumen)
