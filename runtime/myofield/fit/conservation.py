"""Muscle keeps its volume, so a wall that swells in systole was outlined too far out."""

import numpy as np

from myofield.arrays import Array, namespace
from myofield.backends.interface import Backend
from myofield.fit.volumes import Volumes
from myofield.geometry.ed_space import EPI
from myofield.observe import Scene
from myofield.observe.observations import Kind

WALL_CHANGE_SPREAD = 0.28
"""Of the logarithm of the wall's volume at ES over that at ED, as one phase near ES tells it."""
CUP_AREA = 4.3
"""The epicardium's area over the two-thirds power of the volume within it. A sphere has 4.8."""


class Conservation:
    """Solves for the last of the sources' biases: how far the epicardium has swollen by ES."""

    def __init__(self, backend: Backend, scene: Scene) -> None:
        seen, timing = scene.observations, scene.timing
        systolic = np.square(timing.contraction, dtype=np.float32).take(seen.phase)
        outer = (seen.kind == Kind.CONTOUR.value) & (seen.structure == EPI)
        weights = outer * systolic / seen.noise_mm**2
        swelling_mm = float(weights @ seen.bias_mm[1] / max(weights.sum(), 1e-9))
        # ED and ES alone are left to their contours, which readers draw by another convention.
        between = np.square(timing.contraction).sum() - (timing.es_phase is not None)
        precision = float(max(between, 0) / WALL_CHANGE_SPREAD**2)
        self.applies = precision > 0 and swelling_mm > 0
        self._swelling_mm, self._precision = map(backend.to_device, (swelling_mm, precision))

    def __call__(self, swelling: Array, volumes: Volumes) -> Array:
        """The best swelling, in standard deviations, given the `volumes` at the present one."""
        xp = namespace(volumes.ml)
        at_ed, at_es = xp.maximum(volumes.ml[2], 1.0), xp.maximum(volumes.ml[3], 1.0)
        area_cm2 = CUP_AREA * (volumes.ml[1] + at_es) ** (2 / 3)
        slope = area_cm2 * self._swelling_mm / 10 / at_es
        unswollen = xp.log(at_es / at_ed) + slope * swelling
        return self._precision * slope * unswollen / (1 + self._precision * slope**2)
