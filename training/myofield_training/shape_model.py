"""The statistical shape model (Eq. 2)."""

from dataclasses import dataclass

import numpy as np
import torch

from myofield.arrays import Array


def principal_axes(rows: Array, count: int) -> tuple[Array, Array]:
    """The leading right singular vectors (count, D) of rows (S, D), and the RMS along each.

    Axes beyond the rank of the data are zero.
    """
    with torch.random.fork_rng():
        torch.manual_seed(0)
        rank = min(count + 64, *rows.shape)
        _, singular, axes = torch.svd_lowrank(torch.from_numpy(rows), q=rank, niter=4)
    missing = max(0, count - rank)
    rms = singular[:count].numpy() / np.float32(np.sqrt(len(rows)))
    return np.pad(axes.T[:count].numpy(), ((0, missing), (0, 0))), np.pad(rms, (0, missing))


@dataclass(frozen=True)
class ShapeModel:
    """The mean and the modes of shapes whose vertices correspond."""

    mean: Array
    """(..., 3), the mean shape."""
    modes: Array
    """(K, 3N), orthonormal."""
    spread: Array
    """(K,), the standard deviation of each parameter."""

    @classmethod
    def from_shapes(cls, shapes: Array, modes: int) -> "ShapeModel":
        """By SVD of aligned shapes (S, ..., 3)."""
        mean = shapes.mean(axis=0)
        return cls(mean, *principal_axes((shapes - mean).reshape(len(shapes), -1), modes))

    def parameters(self, shapes: Array) -> Array:
        """The nearest alpha (S, K) to each shape."""
        return (shapes - self.mean).reshape(len(shapes), -1) @ self.modes.T

    def shapes(self, alpha: Array) -> Array:
        """Eq. 2: parameters (S, K) to shapes (S, ..., 3)."""
        return self.mean + (alpha @ self.modes).reshape(-1, *self.mean.shape)

    def sample(self, rng: np.random.Generator, real: Array, count: int, spread: float) -> Array:
        """Parameters (count, K) from Gaussians centred on real ones (S, K).

        `spread` is 0 for copies and 1 for the plain Gaussian model. The variance stays the same.
        """
        centres = real[rng.integers(len(real), size=count)]
        noise = rng.normal(size=centres.shape) * self.spread
        return (np.sqrt(1 - spread**2) * centres + spread * noise).astype(real.dtype)
