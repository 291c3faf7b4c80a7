"""A whole training run: shape model, shape network, motion network, priors."""

from pathlib import Path

import numpy as np

from myofield_training.checkpoint import Checkpoint, save_checkpoint
from myofield_training.cohort import Cohort
from myofield_training.config import Config
from myofield_training.loop import claim
from myofield_training.motion_training import MotionDecoder, train_motion
from myofield_training.priors import estimate_priors
from myofield_training.shape_training import ShapeDecoder, train_shape


def train(config: Config, cohort: Cohort, run: Path, training_data: dict[str, str]) -> None:
    """Train, or resume, and leave the checkpoint in `run`."""
    claim(run, config, cohort.walls, cohort.ed_walls, np.array([cohort.tracked]))
    shape = ShapeDecoder(config, cohort.ed_walls)
    train_shape(config, shape, run)
    motion = MotionDecoder(config, cohort, shape)
    train_motion(config, motion, run)
    priors = estimate_priors(
        shape.codes.all(),
        motion.codes.all(),
        cohort,
        phases=config.motion.prior_phases,
        modes=config.motion.prior_modes,
    )
    save_checkpoint(Checkpoint(config, shape.network, motion.network, priors, training_data), run)
