"""The distribution of the latent codes, which a bundle stores beside its graphs."""

from dataclasses import dataclass

import numpy as np

from myofield.arrays import Array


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
