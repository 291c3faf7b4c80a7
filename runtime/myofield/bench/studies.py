"""Studies of three sizes, made from the shipped one."""

import numpy as np

from myofield.contours import extract_contours
from myofield.demo import DEMO_STUDY
from myofield.read import read_study
from myofield.study import Phase, PointSet, Study

SIZES = {
    "small": "ED and ES, as label maps",
    "usual": "25 phases of 5,000 unlabelled points",
    "large": "100 phases of 20,000 unlabelled points",
}
JITTER_MM = 0.2


def as_points(study: Study, *, phases: int, points: int) -> Study:
    """The study's contours, at other phases and with this many points in each, drawn at random."""
    contours, rng = extract_contours(study), np.random.default_rng(0)
    sets = []
    for phase in np.arange(phases) * len(study.phases) // phases:
        chosen = rng.choice(np.flatnonzero(contours.phase == phase), points)
        position = contours.position[chosen] + rng.normal(0, JITTER_MM, (points, 2)) @ (1, 1j)
        sets.append(PointSet(contours.to_patient(position, contours.plane[chosen])))
    return Study(tuple(Phase(points=own) for own in sets))


def study_of_size(size: str) -> Study:
    demo = read_study(DEMO_STUDY)
    if size == "small":
        return Study((demo.phases[0], demo.phases[9]))
    phases, points = {"usual": (25, 5000), "large": (100, 20000)}[size]
    return as_points(demo, phases=phases, points=points)
