"""The paper's Fig. 6, at a small scale: how the shape network enters the motion's training."""

import copy
import tempfile
from pathlib import Path

import numpy as np
import typer

from benchmarks.tables import Row, print_table
from myofield_training.cohort import build_cohort, generated_subjects
from myofield_training.config import Config, load_config
from myofield_training.motion_training import MotionDecoder, train_motion
from myofield_training.shape_training import ShapeDecoder, train_shape

SUBJECTS, PHASES = 300, 8
RADIUS_UNIT_MM = 40
"""An ED-space unit in a usual adult."""


def _config(steps: int, shape_learning_rate: float | None = None) -> Config:
    settings = load_config("default").model_dump()
    settings["data"]["augmented_shapes"] = 2 * SUBJECTS
    for network in ("shape", "motion"):
        settings[network] |= {"steps": steps, "batch": 32}
    if shape_learning_rate:
        settings["motion"]["shape_learning_rate"] = shape_learning_rate
    return Config.model_validate(settings)


def main(steps: int = 1500) -> None:
    subjects = generated_subjects(0, SUBJECTS, PHASES)
    cohort = build_cohort(subjects, sequences=SUBJECTS, tracked=True, seed=0)
    joint = _config(steps)
    untrained = ShapeDecoder(joint, cohort.ed_walls)
    trained = copy.deepcopy(untrained)
    with tempfile.TemporaryDirectory() as run:
        train_shape(joint, trained, Path(run))
    schemes = {
        "no pre-training": (untrained, _config(steps, joint.motion.learning_rate)),
        "pre-trained, then frozen": (trained, _config(steps, 1e-12)),
        "pre-trained, then joint": (trained, joint),
    }
    table: dict[str, Row] = {}
    for name, (shape, config) in schemes.items():
        with tempfile.TemporaryDirectory() as run:
            train_motion(config, MotionDecoder(config, cohort, copy.deepcopy(shape)), Path(run))
            curve = np.genfromtxt(Path(run, "motion-training.csv"), delimiter=",", names=True)
        ends = (steps // 10, steps // 2, steps)
        table[name] = {
            f"step {end}": RADIUS_UNIT_MM * curve["sdf"][end - steps // 20 : end].mean()
            for end in ends
        }
    print_table("SDF loss, mm", table)


if __name__ == "__main__":
    typer.run(main)
