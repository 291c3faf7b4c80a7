"""Studies of five kinds, made from the shipped ones."""

from pathlib import Path

import numpy as np

from myofield.contours import extract_contours
from myofield.data.study import Image, Phase, PointSet, Study
from myofield.demo import DEMO_CT, DEMO_STUDY
from myofield.read import read_study

SIZES = {
    "small": "ED and ES, as label maps",
    "usual": "25 phases of 5,000 unlabelled points",
    "dicom": "250 cine images of 256 x 256, from reading the files to the meshes",
    "large": "100 phases of 20,000 unlabelled points",
    "ct": "a chest scan of 512 x 512 x 300 voxels",
}
CT_SHAPE, CT_VOXEL_MM, CT_NOISE_HU = (512, 512, 300), (0.7, 0.7, 1.0), 30
JITTER_MM = 0.2


def as_points(study: Study, *, phases: int, points: int) -> Study:
    """The study's contours, at other phases and with this many points in each, drawn at random."""
    contours, rng = extract_contours(study), np.random.default_rng(0)
    traced, sets = contours.points(), []
    for phase in np.arange(phases) * len(study.phases) // phases:
        chosen = rng.choice(np.flatnonzero(traced.phase == phase), points)
        jitter_mm = rng.normal(0, JITTER_MM, (points, 1, 2)) @ contours.axes[traced.plane[chosen]]
        sets.append(PointSet(traced.points_mm[chosen] + jitter_mm[:, 0]))
    return Study(tuple(Phase(points=own) for own in sets))


def _write_cine(demo: Study, folder: Path) -> None:
    from myofield.bench.phantom import dicom_of, images_of

    stacks = [phase.label_maps[0] for phase in demo.phases]
    first = int(stacks[0].labels.any(axis=(0, 1)).argmax()) * len(stacks)
    for dataset in dicom_of(images_of(stacks))[first : first + 250]:
        dataset.save_as(folder / f"{dataset.InstanceNumber}.dcm", enforce_file_format=True)


def full_size_ct() -> Image:
    """The shipped chest, on a scanner's grid and with its noise."""
    small = read_study(DEMO_CT).phases[0].ct
    assert small
    scale = np.array(CT_VOXEL_MM) / np.linalg.norm(small.voxel_to_patient[:3, :3], axis=0)
    start = np.array(small.pixels.shape) / 2 - scale * CT_SHAPE / 2
    i, j, k = (
        np.rint(first + step * np.arange(count)).astype(int).clip(0, side - 1)
        for first, step, count, side in zip(start, scale, CT_SHAPE, small.pixels.shape, strict=True)
    )
    rng, values = np.random.default_rng(0), np.empty(CT_SHAPE, np.int16, order="F")
    for index, level in enumerate(k):
        values[..., index] = small.pixels[..., level][np.ix_(i, j)] + rng.normal(
            0, CT_NOISE_HU, CT_SHAPE[:2]
        )
    to_small = np.diag([*scale, 1])
    to_small[:3, 3] = start
    return Image(values, small.voxel_to_patient @ to_small)


def study_of_size(size: str, scratch: Path) -> Study | Path:
    """The DICOM study is files, which are written to `scratch`."""
    if size == "ct":
        return Study((Phase(ct=full_size_ct()),))
    demo = read_study(DEMO_STUDY)
    if size == "dicom":
        _write_cine(demo, scratch)
        return scratch
    if size == "small":
        return Study((demo.phases[0], demo.phases[9]))
    phases, points = {"usual": (25, 5000), "large": (100, 20000)}[size]
    return as_points(demo, phases=phases, points=points)
