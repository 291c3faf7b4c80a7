"""Give a generated ventricle the features that real ones have in fixed places round the axis.

Afterwards x points at the middle of the septum, and y at the anterior wall. The ranges were read
off CT-derived and MR-derived ventricles. Lengths are in units of the widest radius.
"""

from dataclasses import replace

import numpy as np

from myofield.arrays import Array
from myofield.geometry.ed_space import ENDO, EPI
from myofield_training.generator.shapes import Anatomy
from myofield_training.walls import AZIMUTH, COLUMNS, turned

OUTFLOW_DEGREES = (5, 45)
"""From the middle of the septum towards the anterior wall."""
USUAL_BEND = np.array([0, 0, 0.032 - 0.068j, 0.018 + 0.024j])
"""Legendre terms of the centre line, as x + iy: the middle bows laterally and anteriorly."""
USUAL_OVAL = -0.018 + 0.018j
"""The second harmonic of a middle ring, which is longest from anterior to inferior."""
RANDOM_BEND_KEPT = 0.35
"""Real centre lines differ from the usual bend by less than they differ from a straight line."""
ROOFED_SHARE = 0.5
"""CT shows the wall turn in to the valves. Contours on MR usually stop below that."""


def _around(azimuth: float, spread_degrees: float) -> Array:
    """(COLUMNS,): a bump that is 1 at `azimuth`."""
    return np.exp((np.cos(AZIMUTH - azimuth) - 1) / np.radians(spread_degrees) ** 2)


def _along(anatomy: Anatomy, centre: float, spread: float) -> Array:
    """(ROWS, 1): a bump that is 1 at this share of the height."""
    return np.exp(-(((anatomy.height[:, None] - centre) / spread) ** 2))


def _facing_septum(anatomy: Anatomy, outflow: float) -> Anatomy:
    """Turn a thickened septum to x, or else the thinnest part of the base to the outflow tract."""
    thickness = np.linalg.norm(anatomy.wall_mm[EPI] - anatomy.wall_mm[ENDO], axis=-1)
    septal = anatomy.diagnosis == "septal hypertrophy"
    profile = (thickness * _along(anatomy, 0.7 if septal else 1, 0.15)).sum(axis=0)
    thickest = np.angle(profile @ np.exp(1j * AZIMUTH))
    angle = -thickest if septal else outflow - thickest - np.pi
    columns = round(angle / (2 * np.pi) * COLUMNS) % COLUMNS
    return replace(
        anatomy,
        wall_mm=turned(anatomy.wall_mm, columns),
        scar=np.roll(anatomy.scar, columns, axis=1),
    )


def oriented(rng: np.random.Generator, anatomy: Anatomy) -> Anatomy:
    """The ventricle with a flat septum, a bend away from it, and an outflow tract beside it."""
    outflow = np.radians(rng.uniform(*OUTFLOW_DEGREES))
    anatomy = _facing_septum(anatomy, outflow)
    height, radius_mm = anatomy.height[:, None], anatomy.radius_mm
    # One strength for all, so that the rings' shapes tell the fit how much of a bend to expect.
    strength = rng.uniform(0.55, 1.4)

    def amount(usual: float) -> float:
        return usual * strength * rng.uniform(0.6, 1.4)

    across = anatomy.wall_mm[..., :2] @ np.array([1, 1j])
    centres = across[EPI].mean(axis=1, keepdims=True)
    straight = np.polyval(np.polyfit(anatomy.height, centres[:, 0], 1), height)
    spokes, z = across - centres, anatomy.wall_mm[..., 2].copy()
    tract = _around(outflow, rng.uniform(25, 40))

    # The septum is flat and a little thick, and gives way to the thin, flaring outflow tract.
    flat = amount(0.105) * _around(0, 35) * _along(anatomy, rng.uniform(0.5, 0.68), 0.27)
    flare = amount(0.11) * tract * _along(anatomy, 1, rng.uniform(0.14, 0.24))
    oval = amount(1) * (USUAL_OVAL * np.exp(-2j * AZIMUTH)).real * _along(anatomy, 0.5, 0.35)
    bulge = amount(0.32) * (_around(0, 55) - 0.4) * _along(anatomy, 0.63, 0.14)
    bulge += (
        amount(0.15)
        * np.sin(AZIMUTH)
        * (_along(anatomy, 0.1, 0.1) - _along(anatomy, 0.5, 0.14) / 2)
    )
    thinning = min(amount(0.3), 0.6) * tract * _along(anatomy, 0.95, 0.16)
    room = 0.4 * np.abs(spokes[ENDO]) / np.maximum(np.abs(spokes[EPI] - spokes[ENDO]), 1e-6)
    spokes[ENDO] += (thinning - np.minimum(bulge, room)) * (spokes[EPI] - spokes[ENDO])
    spokes *= 1 - flat + flare + oval

    if rng.random() < ROOFED_SHARE:
        roof = _along(anatomy, 1.04, rng.uniform(0.1, 0.18)) * (1 - 0.85 * tract)
        narrowing = rng.uniform(0.18, 0.54) * np.clip((anatomy.width[-1] - 0.55) / 0.3, 0, 1)
        spokes -= narrowing * roof * spokes[ENDO]
        if anatomy.diagnosis != "apical hypertrophy":  # CT also shows the apex as a thin point
            z[ENDO] += rng.uniform(0, 0.55) * _along(anatomy, 0, 0.2) * (z[EPI] - z[ENDO])

    terms = amount(1) * USUAL_BEND.real + 1j * amount(1) * USUAL_BEND.imag
    bow = np.polynomial.legendre.legval(2 * height - 1, terms)
    centres = straight + RANDOM_BEND_KEPT * (centres - straight) + radius_mm * bow
    # The rim is high beside the aortic valve, and low beneath it.
    rim = amount(0.06) * np.cos(AZIMUTH - outflow - 0.6)
    rim -= rng.uniform(0, 0.25) * _around(outflow, 30)
    z += radius_mm * height**4 * (rim - rim.mean())

    across = centres + spokes
    wall_mm = np.stack([across.real, across.imag, z], axis=-1)
    return replace(anatomy, wall_mm=wall_mm, outflow=outflow)
