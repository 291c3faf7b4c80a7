"""Which steps the solver takes, and on which observations.

Nothing here depends on how a fit is going, so results are deterministic and a GPU never waits for
a decision on the host.
"""

import math
from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.geometry.cycle import cyclic_distances
from myofield.observe import Scene
from myofield.observe.observations import Kind


class Step(NamedTuple):
    coarse: bool
    inflation: float
    """A factor on every observation's noise. While it is large, the priors keep the step short."""
    outlier_mm: float
    """The distance at which an observation has lost half its weight."""
    damping: float = 0.3
    """Levenberg-Marquardt's, as a share of the priors."""
    conserves: bool = False
    """Whether the wall's volume is measured first, to correct the epicardium's bias."""


STEPS = (
    Step(True, 15, 20.0),
    Step(True, 7, 10.0),
    Step(True, 3.5, 6.0),
    Step(True, 2.2, 4.0, conserves=True),
    Step(True, 1.5, 3.0, 1.0),
    Step(False, 1, 2.0, 1.0, conserves=True),
    Step(False, 1, 2.0, 3.0, conserves=True),
    Step(False, 1, 2.0, 10.0),
)
COARSE_PHASES, FINE_PHASES = 6, 48
"""The most that a step looks at. The motion's curves give the phases between."""
COARSE_POINTS, FINE_POINTS = 1000, 3000
"""About how many contour points a step takes: a few for each unknown."""
LEAST_COARSE_STRIDE = 3
"""Leaves eight sectors of a ring, which place the waves that the first steps move."""


def _phases(scene: Scene, most: int) -> Array:
    """Observed phases that are spread evenly over tau, ED and ES among them, in that order."""
    observed = np.flatnonzero(scene.timing.observed)
    observed = observed[np.argsort(scene.timing.tau[observed])]
    if len(observed) <= most:
        return observed
    apart = cyclic_distances(scene.timing.tau[observed], np.arange(most) / most)
    return observed[np.unique(apart.round(6).argmin(axis=0))]


def selection(scene: Scene, *, coarse: bool) -> tuple[Array, Array, Array]:
    """A step's phases (n,), its observations (M,), and gains (M,) that make up for the others."""
    seen, phases = scene.observations, _phases(scene, COARSE_PHASES if coarse else FINE_PHASES)
    taken = np.bincount(phases, minlength=len(scene.timing.tau)).astype(bool).take(seen.phase)
    dense = seen.kind <= Kind.SURFACE.value
    wanted = COARSE_POINTS if coarse else FINE_POINTS
    stride = math.ceil(np.count_nonzero(dense & taken) / wanted)
    stride = max(stride, LEAST_COARSE_STRIDE if coarse else 1)
    chosen = np.flatnonzero(taken & (~dense | (seen.rank // stride * stride == seen.rank)))
    gain = np.where(dense.take(chosen), stride, 1) * (scene.timing.observed.sum() / len(phases))
    return phases, chosen, gain
