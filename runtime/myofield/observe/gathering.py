"""Everything that the fit is told of a study."""

from dataclasses import dataclass

import numpy as np

from myofield.backends.interface import Backend
from myofield.backends.views import Staging
from myofield.contours import Contours
from myofield.contours.tracing import Source
from myofield.data.study import PointKind
from myofield.geometry.ed_space import ENDO, EPI, Pose
from myofield.observe.accuracy import CLOUD_NOISE_MM, INDEPENDENT_PHASES, bias_mm, holds, lasting
from myofield.observe.bridges import bridge_observations
from myofield.observe.ends import base_observations, below_the_base, empty_observations
from myofield.observe.observations import NO_HOLD, Kind, Observations
from myofield.observe.outlines import contour_sample, sector_observations
from myofield.observe.sectors import reduce_to_sectors
from myofield.observe.shifts import BreathHolds, breath_holds
from myofield.register import Registration
from myofield.register.timing import Timing

JUDGED_POINTS = 120
"""Of each phase: enough for a median and a worst fifth to within a tenth."""


@dataclass(frozen=True)
class Scene:
    """The observations, and where the fit starts. It knows nothing of slices or rings."""

    observations: Observations
    judged: Observations
    """A sample of the contours' own points, which are measured against the fit and not fitted."""
    holds: BreathHolds
    timing: Timing
    pose: Pose
    septum_known: bool
    """Whether the pose's x axis points at the septum."""


def _cloud_observations(contours: Contours) -> Observations:
    cloud = contours.loose.where(contours.loose.kinds < PointKind.MITRAL_VALVE)
    surface = np.where(cloud.kinds == PointKind.EPICARDIUM, EPI, ENDO)
    growth = np.sqrt(max(1, len(np.unique(cloud.phase)) / INDEPENDENT_PHASES))
    return Observations.of(
        Kind.SURFACE,
        cloud.points_mm,
        structure=surface,
        phase=cloud.phase,
        hold=NO_HOLD,
        noise_mm=CLOUD_NOISE_MM * growth / np.sqrt(cloud.weight),
        bias_mm=bias_mm(Source.CT_SEGMENTER, surface),
        rank=np.arange(len(surface)),
    )


def observe(
    contours: Contours, registration: Registration, backend: Backend | None = None
) -> Scene:
    """Turn the contours, the loose points and the ends of the stack into observations.

    A `backend` may do the work on each point.
    """
    reduced = reduce_to_sectors(backend or Staging(), contours, registration)
    growth = lasting(contours, registration.timing.observed)
    sectors = sector_observations(contours, registration, reduced, growth)
    parts = [
        sectors,
        bridge_observations(contours, registration, reduced, growth),
        _cloud_observations(contours),
        *base_observations(contours, registration),
        below_the_base(contours, registration, sectors),
        *empty_observations(contours, registration),
    ]
    return Scene(
        Observations.joined(parts),
        contour_sample(contours, reduced, growth, JUDGED_POINTS),
        breath_holds(
            contours,
            registration.stack,
            holds(contours)[contours.table.plane[reduced.sizes.any(axis=1)]],
        ),
        registration.timing,
        registration.pose,
        septum_known=registration.side.septum_mm is not None,
    )
