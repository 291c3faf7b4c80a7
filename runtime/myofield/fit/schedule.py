"""Which steps the solver takes, and on which phases.

Nothing here depends on how a fit is going, so results are deterministic and a GPU never waits for
a decision on the host.
"""

from typing import NamedTuple

import numpy as np

from myofield.arrays import Array
from myofield.fit.targets import Targets
from myofield.geometry.cycle import cyclic_distances
from myofield.register.timing import Timing


class Step(NamedTuple):
    coarse: bool
    noise_mm: float
    """The error assumed in a target. While it is large, the priors keep the step short."""
    outlier_mm: float
    """The distance at which a target has lost half its weight."""
    damping: float = 0.3
    """Levenberg-Marquardt's, as a share of the priors."""


JOINT_STEPS = (
    Step(True, 6.0, 20.0),
    Step(True, 3.0, 10.0),
    Step(True, 1.5, 6.0),
    Step(True, 0.9, 4.0),
    Step(False, 0.6, 3.0, 1.0),
    Step(False, 0.4, 2.0, 1.0),
    Step(False, 0.4, 2.0, 3.0),
)
"""In every unknown, on the key phases."""
MOTION_STEPS = (Step(True, 1.5, 6.0), Step(False, 0.6, 3.0), Step(False, 0.4, 2.0))
"""In each phase's own motion, on all of them. Key phases need only the last."""
KEY_TAU = np.array([0, 1 / 6, 1 / 3, 1 / 2, 2 / 3, 5 / 6])
"""ED, ES and four between. A contour's errors last through the cycle, so more would add little."""


def key_phases(timing: Timing, targets: Targets) -> Array:
    """The phases that settle what all share, in order of tau. They show every surface of every
    plane that any phase shows."""
    observed = np.flatnonzero(timing.observed)
    observed = observed[np.argsort(timing.tau[observed])]
    apart = cyclic_distances(timing.tau[observed], KEY_TAU)
    chosen = np.full(len(observed), len(observed) <= len(KEY_TAU))
    chosen[apart.round(6).argmin(axis=0)] = True

    shows = np.zeros((len(timing.tau), targets.planes.max() + 1, 3), bool)
    shows[targets.phase, targets.planes[:, 0], targets.field] = True
    shows = shows[observed, :, :2].reshape(len(observed), -1)
    while (news := (shows & ~shows[chosen].any(axis=0)).sum(axis=1)).any():
        chosen[news.argmax()] = True
    return observed[chosen]
