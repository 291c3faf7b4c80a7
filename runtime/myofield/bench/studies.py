"""Studies of four kinds, made from the shipped one."""

from pathlib import Path

import numpy as np

from myofield.contours import extract_contours
from myofield.demo import DEMO_STUDY
from myofield.read import read_study
from myofield.study import Phase, PointSet, Study

SIZES = {
    "small": "ED and ES, as label maps",
    "usual": "25 phases of 5,000 unlabelled points",
    "dicom": "250 cine images of 256 x 256, from reading the files to the meshes",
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


def _write_cine(demo: Study, folder: Path) -> None:
    from myofield.bench.phantom import dicom_of, images_of

    stacks = [phase.label_maps[0] for phase in demo.phases]
    first = int(stacks[0].labels.any(axis=(0, 1)).argmax()) * len(stacks)
    for dataset in dicom_of(images_of(stacks))[first : first + 250]:
        dataset.save_as(folder / f"{dataset.InstanceNumber}.dcm", enforce_file_format=True)


def study_of_size(size: str, scratch: Path) -> Study | Path:
    """The DICOM study is files, which are written to `scratch`."""
    demo = read_study(DEMO_STUDY)
    if size == "dicom":
        _write_cine(demo, scratch)
        return scratch
    if size == "small":
        return Study((demo.phases[0], demo.phases[9]))
    phases, points = {"usual": (25, 5000), "large": (100, 20000)}[size]
    return as_points(demo, phases=phases, points=points)
