"""Random functions on the wall's grid."""

import numpy as np

from myofield.arrays import Array
from myofield_training.walls import AZIMUTH

_WAVES = np.arange(11)
_SMOOTH = np.exp(-(_WAVES**2) / 6)
_ROUGH = 1 / (1 + (_WAVES / 7.5) ** 6)
_SPECTRA = np.stack([_SMOOTH / np.linalg.norm(_SMOOTH), _ROUGH / np.linalg.norm(_ROUGH)])


def random_field(rng: np.random.Generator, height: Array, width: Array, rms: Array) -> Array:
    """A Gaussian field (ROWS, COLUMNS) that stays smooth over the apex.

    `height` (ROWS,) runs from 0 at the apex to 1 at the base, and `width` (ROWS,) is the ring's
    radius over the widest. `rms` (2, M) holds the size of harmonics 0 to M - 1 round the ring:
    first of a part that changes slowly along the axis, then of a part that changes from one
    10 mm slice to the next.
    """
    harmonics = np.arange(rms.shape[1])
    amplitude = np.sqrt((rms**2).T @ _SPECTRA**2)
    waves = np.exp(1j * np.pi * np.outer(np.concatenate([_WAVES, -_WAVES]), height))
    normal = rng.normal(size=(2, len(harmonics), len(waves)))
    along = (np.tile(amplitude, 2) / np.sqrt(2) * (normal[0] + 1j * normal[1])) @ waves
    along *= np.tanh(2.2 * width) ** harmonics[:, None]
    return (along.T @ np.exp(1j * np.outer(harmonics, AZIMUTH))).real


def patch(height: Array, width: Array, *, centre: float, azimuth: float, size: float) -> Array:
    """A territory (ROWS, COLUMNS) of the wall: 1 at height `centre` and `azimuth`, 0 far away."""
    reach = min(1.0, 2.5 * centre)
    across = width[:, None] * np.exp(1j * AZIMUTH) - reach * np.exp(1j * azimuth)
    distance = np.hypot(np.abs(across), 2.3 * (height[:, None] - centre))
    return np.exp(-((distance / size) ** 3))


def rim_field(rng: np.random.Generator, points: Array, rms: Array) -> Array:
    """A height (...) over points (..., 2) in units of the rim's radius: tilt, saddle and so on."""
    position = points[..., 0] + 1j * points[..., 1]
    position = position / np.maximum(1, np.abs(position) / 1.1)
    weights = rms * (rng.normal(size=len(rms)) + 1j * rng.normal(size=len(rms)))
    return np.polynomial.polynomial.polyval(position, np.concatenate([[0], weights])).real
