"""The distribution of the latent codes, which a bundle stores beside its graphs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from myofield.arrays import Array
from myofield.geometry.ed_space import ES_TAU

FREE_MOTION_SHARE = 0.1
"""Of the PCA's own variance, that each phase may add: real cycles are less tidy than the PCA's."""


@dataclass(frozen=True)
class Priors:
    """Ks and Km are the code sizes. T phases divide tau evenly, from ED."""

    shape_mean: Array
    """(Ks,)"""
    shape_covariance: Array
    """(Ks, Ks)"""
    motion_mean: Array
    """(T, Km), the mean sequence of Eq. 9."""
    motion_modes: Array
    """(T, Km, B), V of Eq. 8 and 9, scaled so that beta is standard normal."""
    motion_covariance: Array
    """(Km, Km), of what those modes leave unexplained in one phase."""

    @cached_property
    def shape_precision(self) -> Array:
        return np.linalg.inv(self.shape_covariance)

    @cached_property
    def free_motion_precision(self) -> Array:
        """(Km, Km), of what one phase adds to Eq. 9."""
        explained = (self.motion_modes @ self.motion_modes.mT).mean(axis=0)
        return np.linalg.inv(self.motion_covariance + FREE_MOTION_SHARE * explained)

    @cached_property
    def systolic_modes(self) -> tuple[Array, Array]:
        """The variances (Km,) of the code at ES, largest first, and their modes (Km, Km).

        The modes are columns, scaled so that their amounts are standard normal.
        """
        (modes,) = self.motion_at(np.array([ES_TAU]))[1]
        variances, axes = np.linalg.eigh((modes @ modes.T + self.motion_covariance).astype(float))
        return variances[::-1], (axes * np.sqrt(variances))[:, ::-1]

    def motion_at(self, tau: Array) -> tuple[Array, Array]:
        """The mean (N, Km) and modes (N, Km, B) at any phases: Eq. 9 is `mean + modes @ beta`."""
        count = len(self.motion_mean)
        before, share = np.divmod(tau * count, 1)
        before = before.astype(int) % count
        after = (before + 1) % count
        share = share.astype(np.float32)[:, None]
        mean = (1 - share) * self.motion_mean[before] + share * self.motion_mean[after]
        share = share[..., None]
        return mean, (1 - share) * self.motion_modes[before] + share * self.motion_modes[after]
