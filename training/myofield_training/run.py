"""A whole training run: shape model, shape network, motion network, priors."""

import hashlib
import json
from pathlib import Path

from myofield.errors import InputError
from myofield_training.checkpoint import Checkpoint, save_checkpoint
from myofield_training.cohort import Cohort
from myofield_training.config import Config
from myofield_training.motion_training import MotionDecoder, train_motion
from myofield_training.priors import estimate_priors
from myofield_training.shape_training import ShapeDecoder, train_shape


def _claim(run: Path, config: Config, cohort: Cohort) -> None:
    """Record what the run trains on, so that it is never resumed on something else."""
    record = {
        "config": config.model_dump(),
        "data": [hashlib.sha256(a.data).hexdigest() for a in (cohort.walls, cohort.ed_walls)],
        "tracked": cohort.tracked,
    }
    path = run / "run.json"
    if path.exists() and json.loads(path.read_text()) != record:
        raise InputError(f"{run} holds a run with another configuration or other data")
    run.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record, indent=2))


def train(config: Config, cohort: Cohort, run: Path, training_data: dict[str, str]) -> None:
    """Train, or resume, and leave the checkpoint in `run`."""
    _claim(run, config, cohort)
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
