"""End-diastolic left ventricles."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array
from myofield_training.generator.fields import patch, random_field, rim_field
from myofield_training.walls import AZIMUTH, ROW_FRACTION

Range = tuple[float, float]


@dataclass(frozen=True)
class Diagnosis:
    """How often a kind of heart is drawn, and its ranges."""

    share: float
    radius_mm: Range
    length_in_radii: Range
    thickness_in_radii: Range
    ejection_fraction: Range


DIAGNOSES = {
    "child": Diagnosis(0.07, (17, 29), (2.1, 3.0), (0.15, 0.26), (0.5, 0.75)),
    "healthy": Diagnosis(0.25, (28, 38), (2.0, 3.1), (0.13, 0.28), (0.45, 0.72)),
    "athlete": Diagnosis(0.06, (36, 43), (2.2, 2.9), (0.18, 0.27), (0.48, 0.65)),
    "dilated": Diagnosis(0.15, (38, 52), (1.6, 2.5), (0.11, 0.21), (0.10, 0.40)),
    "concentric hypertrophy": Diagnosis(0.10, (31, 43), (1.8, 2.8), (0.27, 0.45), (0.55, 0.85)),
    "septal hypertrophy": Diagnosis(0.11, (31, 43), (1.8, 2.8), (0.22, 0.33), (0.55, 0.85)),
    "apical hypertrophy": Diagnosis(0.05, (30, 40), (2.1, 2.9), (0.22, 0.32), (0.55, 0.82)),
    "infarct": Diagnosis(0.14, (33, 48), (1.8, 2.7), (0.16, 0.27), (0.20, 0.50)),
    "aneurysm": Diagnosis(0.07, (35, 48), (1.9, 2.8), (0.15, 0.25), (0.12, 0.42)),
}

# Harmonics 0 to 6 round the ring, slow and slice-to-slice parts, read off expert short-axis
# contours. The outline is in units of the radius, the thickness in its logarithm.
OUTLINE_RMS = (
    np.array([[1.1, 0.9, 1.2, 0.6, 0.28, 0.15, 0.08], [0.4, 0.12, 0.38, 0.27, 0.2, 0.15, 0.09]])
    / 35
)
THICKNESS_RMS = (
    np.array([[1.1, 1.1, 0.6, 0.35, 0.2, 0.1, 0.05], [0.45, 0.5, 0.45, 0.33, 0.25, 0.18, 0.1]])
    / 8.5
)
RIM_RMS_IN_RADII = np.array([0.09, 0.035, 0.018])
BEND_RMS_IN_RADII = np.array([0, 0, 0.065, 0.025])
"""Legendre terms of the centre line. Too straight a prior takes a real bend for slice shifts."""


@dataclass(frozen=True)
class Anatomy:
    """A wall at ED, with the long axis along z and the epicardial apex near the origin."""

    diagnosis: str
    wall_mm: Array
    """(2, ROWS, COLUMNS, 3)"""
    height: Array
    """(ROWS,), 0 at the apex and 1 at the base."""
    width: Array
    """(ROWS,), each ring's radius over the widest."""
    scar: Array
    """(ROWS, COLUMNS), 1 where the wall does not contract."""
    radius_mm: float
    length_mm: float
    outflow: float | None = None
    """The azimuth of the outflow tract in radians, where the wall has one in a known place."""
    right_bulk: float | None = None
    """The right ventricle's size over a usual one's. If None, the chest draws it."""


def _profile(rng: np.random.Generator) -> tuple[Array, Array]:
    """Height and width of the rows of a truncated superellipse, spaced evenly along it."""
    angle = np.linspace(0, np.radians(rng.triangular(85, 115, 146)), 400)
    bluntness = rng.uniform(0.55, 1.1)
    height = (1 - np.cos(angle)) / (1 - np.cos(angle[-1]))
    width = np.sin(angle) ** bluntness * (1 - rng.uniform(0, 0.25) * (1 - height) ** 2)
    width /= width.max()
    arc = np.concatenate([[0], np.cumsum(np.hypot(2.3 * np.diff(height), np.diff(width)))])
    rows = ROW_FRACTION * arc[-1]
    return np.interp(rows, arc, height), np.interp(rows, arc, width)


def random_anatomy(rng: np.random.Generator, diagnosis: str | None = None) -> Anatomy:
    """Draw one ventricle, of the given or of a random diagnosis."""
    name = diagnosis or str(rng.choice(list(DIAGNOSES), p=[d.share for d in DIAGNOSES.values()]))
    ranges = DIAGNOSES[name]
    radius_mm = rng.uniform(*ranges.radius_mm)
    length = rng.uniform(*ranges.length_in_radii)
    height, width = _profile(rng)
    roughness = np.array([[1.0], [rng.uniform(0.3, 1.3)]])

    def territory(centre: Range, size: Range) -> Array:
        return patch(
            height,
            width,
            centre=rng.uniform(*centre),
            azimuth=rng.uniform(0, 2 * np.pi),
            size=rng.uniform(*size),
        )

    log_thickness = random_field(rng, height, width, THICKNESS_RMS * roughness)
    log_thickness -= rng.uniform(0, 0.45) * np.exp(-((height[:, None] / 0.15) ** 2))
    log_thickness -= rng.uniform(-0.2, 0.7) * np.exp(-(((1 - height[:, None]) / 0.12) ** 2))
    bulge = random_field(rng, height, width, OUTLINE_RMS * roughness)
    scar = np.zeros_like(bulge)
    if name == "septal hypertrophy":
        log_thickness += rng.uniform(0.3, 0.8) * territory((0.5, 0.9), (0.8, 1.3))
    elif name == "apical hypertrophy":
        log_thickness += rng.uniform(0.5, 1.1) * territory((0, 0.1), (0.9, 1.3))
    elif name in ("infarct", "aneurysm"):
        scar = territory((0, 0.8), (0.8, 1.4))
        log_thickness -= rng.uniform(0.2, 0.7) * scar
        bulge += scar * (rng.uniform(0.1, 0.25) if name == "aneurysm" else rng.uniform(0, 0.06))
    if rng.random() < 0.45:  # the outflow tract, which is thin, swings out and hardly contracts
        outflow = territory((0.98, 1.0), (0.45, 0.8))
        log_thickness -= rng.uniform(0.2, 1.0) * outflow
        bulge += rng.uniform(0, 0.12) * outflow
        scar = np.maximum(scar, rng.uniform(0.2, 0.9) * outflow)
    if rng.random() < 0.12:  # a septum pressed flat by the right ventricle
        bulge -= rng.uniform(0.05, 0.2) * territory((0.4, 0.7), (0.9, 1.2))
    thickness = 0.04 + (rng.uniform(*ranges.thickness_in_radii) - 0.04) * np.exp(log_thickness)

    # The cavity is the outline shrunk across and along the axis, so the two never cross.
    apex_thickness = np.clip(thickness[0].mean() * rng.lognormal(0.05, 0.3), 0.06, 0.3 * length)
    epi_radius = width[:, None] * np.exp(bulge / np.maximum(width[:, None], 0.6))
    shrink = thickness / np.maximum(epi_radius, 0.75) * np.sqrt(np.tanh(2 * width[:, None]))
    # Where the base narrows the wall leans, and is wider across than it is thick.
    shrink *= np.hypot(1, np.gradient(width, height * length).clip(-2.5, 0))[:, None]
    endo_radius = epi_radius * (1 - 0.8 * np.tanh(1.04 * shrink / 0.8))
    epi_z = height * length
    endo_z = epi_z + apex_thickness * (1 - height) ** 2
    radii = np.stack([endo_radius, epi_radius])
    z = np.broadcast_to(np.stack([endo_z, epi_z])[..., None], radii.shape)
    wall = np.stack([radii * np.cos(AZIMUTH), radii * np.sin(AZIMUTH), z], axis=-1)

    up = z / length
    rim_rms = RIM_RMS_IN_RADII * rng.uniform(0.2, 1.6)
    wall[..., 2] += up**3 * rim_field(rng, wall[..., :2] / width[-1], rim_rms)
    wall[..., :2] += (1 - up[..., None]) ** 3 * rng.normal(0, 0.09, 2)  # the apex is off axis
    bend = BEND_RMS_IN_RADII[:, None] * rng.normal(size=(len(BEND_RMS_IN_RADII), 2))
    wall[..., :2] += np.moveaxis(np.polynomial.legendre.legval(2 * up - 1, bend), 0, -1)
    return Anatomy(name, wall * radius_mm, height, width, scar, radius_mm, length * radius_mm)
