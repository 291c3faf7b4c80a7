"""The cardiac cycle of a generated ventricle. Grid points follow the tissue."""

import numpy as np
from scipy.interpolate import PchipInterpolator

from myofield.arrays import Array
from myofield.geometry.ed_space import ENDO, EPI
from myofield_training.generator.fields import random_field, rim_field
from myofield_training.generator.shapes import DIAGNOSES, Anatomy
from myofield_training.walls import AZIMUTH

# What contours add to uniform contraction by ES, in units of the radius; as in `shapes`.
DRIFT_RMS = np.array([[1.0, 1.2, 0.75, 0.3, 0.16, 0.08], [0.65, 0.6, 0.48, 0.36, 0.24, 0.15]]) / 35
SQUEEZE_RMS = np.array([[1.8, 1.4, 0.65, 0.3, 0.18, 0.08], [1.0, 0.85, 0.62, 0.46, 0.33, 0.2]]) / 35
RIM_RMS_IN_RADII = np.array([0.05, 0.025, 0.015])
WALL_VOLUME_RATIO = (0.85, 1.05, 1.5)  # least, likeliest and greatest, ES over ED


def _activation(rng: np.random.Generator) -> PchipInterpolator:
    """Contraction over the cycle, 0 at ED and 1 at ES, with diastasis and the atrial kick."""
    es = rng.uniform(0.3, 0.46)
    filled = es + (1 - es) * rng.uniform(0.35, 0.55)
    kick = rng.uniform(0.02, 0.4)
    times = [0, 0.12 * es, 0.5 * es, es, es + 0.06, filled, rng.uniform(0.82, 0.88), 1]
    values = [0, 0.05, rng.uniform(0.5, 0.75), 1, rng.uniform(0.85, 0.97), kick + 0.07, kick, 0]
    return PchipInterpolator(times, values)


def _at_least(values: Array, floor: Array) -> Array:
    """`values` (> 2 * floor are untouched), bent smoothly so as to stay above `floor`."""
    excess = values / floor - 2
    return floor * (2 + np.where(excess > 0, excess, np.expm1(np.minimum(excess, 0))))


def random_cycle(rng: np.random.Generator, anatomy: Anatomy, phases: int) -> Array:
    """Walls (phases, 2, ROWS, COLUMNS, 3) in mm, evenly spaced over one beat from ED."""
    height, width, radius_mm = anatomy.height, anatomy.width, anatomy.radius_mm
    ejection = rng.uniform(*DIAGNOSES[anatomy.diagnosis].ejection_fraction)
    curve = _activation(rng)
    time = np.arange(phases)[:, None, None] / phases
    beat = curve(time)
    delay = rng.uniform(0, 0.12 if rng.random() < 0.2 else 0.02)
    lag = delay * width[:, None] * np.cos(AZIMUTH - rng.uniform(0, 2 * np.pi))
    local_beat = curve(np.clip(time - lag * np.sin(np.pi * time), 0, 1))
    roughness = np.array([[1.0], [rng.uniform(0.3, 1.4)]]) * (0.65 + 0.7 * ejection)

    def detail_mm(rms: Array) -> Array:
        """Grows with contraction, and wanders as drawn contours do from phase to phase."""
        first, second, third = (random_field(rng, height, width, rms * roughness) for _ in range(3))
        wander = second * np.sin(np.pi * time) ** 2 + third * np.sin(2 * np.pi * time)
        return radius_mm * np.tanh(2.5 * width[:, None]) * (0.9 * beat * first + 0.3 * wander)

    ed = anatomy.wall_mm
    centres = ed[..., :2].mean(axis=2, keepdims=True)
    # Both surfaces close on the cavity's centre, but for the tip, which may not reach round it.
    centres[EPI] += (centres[ENDO] - centres[EPI]) * np.tanh(2.5 * width[:, None, None]) ** 3
    spokes = (ed[..., :2] - centres) @ np.array([1, 1j])
    endo_mm, epi_mm = np.abs(spokes)
    up = np.clip(ed[..., 2] / anatomy.length_mm, 0, 1.1)

    descent = 0.0 if rng.random() < 0.3 else ejection * rng.uniform(0.12, 0.38)
    apex_rise = rng.normal(0.03, 0.035) * (0.3 + ejection)
    obliteration = ejection**2 * min(rng.gamma(2, 0.07), 0.35) * (1 - anatomy.scar[0].mean())
    # Past this the cavity closes from the sides: the apex's own tissue cannot stretch further.
    apex_mm = (ed[ENDO, 0, :, 2] - ed[EPI, 0, :, 2]).mean()
    obliteration = min(obliteration, 2 * apex_mm / anatomy.length_mm)
    shortening = 1 - beat * (descent + apex_rise)
    contractility = (1 - rng.uniform(0.7, 1.3) * anatomy.scar) * (
        1 + rng.normal(0.12, 0.22) * (1 - 2 * height[:, None])
    )
    annulus = np.exp(-(((1 - height[:, None]) / 0.15) ** 2))
    contractility *= 1 - rng.uniform(-0.1, 0.6) * annulus
    # The strength that gives the chosen EF, were the cavity a cylinder.
    weight = endo_mm**2 * np.gradient(height)[:, None]
    remaining = (1 - ejection) / (1 - descent - apex_rise - 0.3 * obliteration)
    strength = (1 - np.sqrt(remaining)) / np.average(contractility, weights=weight)
    endo_now = endo_mm * (1 - strength * contractility * local_beat)
    endo_now = _at_least(endo_now, 0.08 * endo_mm)
    swelling = 1 + beat * (rng.triangular(*WALL_VOLUME_RATIO) - 1) * min(1, 0.4 + ejection)
    epi_now = np.sqrt(endo_now**2 + (epi_mm**2 - endo_mm**2).clip(0) * swelling / shortening)

    drift = detail_mm(DRIFT_RMS)
    gap = _at_least(epi_now - endo_now - detail_mm(SQUEEZE_RMS), 0.3 * (epi_now - endo_now) + 1e-6)
    endo_now = _at_least(epi_now + drift - gap, np.minimum(0.3 * endo_now, 0.1 * endo_mm))
    radii = np.stack([endo_now, endo_now + gap], axis=1)

    beat = beat[:, None]
    vigour = ejection / 0.6 * rng.uniform(0.6, 1.3)
    twist = -np.radians(10 - 13 * up) * vigour * beat
    across = spokes / np.abs(spokes) * radii * np.exp(1j * twist)
    z = ed[..., 2] + beat * anatomy.length_mm * (apex_rise * (1 - up) - descent * up)
    z[:, ENDO] += beat[:, 0] * anatomy.length_mm * obliteration * (1 - up[ENDO]).clip(0) ** 2
    walls = np.stack([across.real + centres[..., 0], across.imag + centres[..., 1], z], axis=-1)

    for course in (
        beat,
        0.5 * np.sin(2 * np.pi * time[:, None]),
        0.6 * np.sin(np.pi * time[:, None]),
    ):
        rim = rim_field(rng, ed[..., :2] / (radius_mm * width[-1]), RIM_RMS_IN_RADII)
        rim += rng.normal(0, 0.06)
        walls[..., 2] += course * radius_mm * up**2 * rim
        shift, lean = rng.normal(0, 0.04 * radius_mm, (2, 2))
        walls[..., :2] += course[..., None] * (shift + lean * (2 * up[..., None] - 1))

    return walls
