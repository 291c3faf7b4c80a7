"""A training configuration, read from a TOML file."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from myofield.errors import InputError

CONFIGS = Path(__file__).parent / "configs"


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class StageConfig(Section):
    """One multilayer perceptron, and how much of the code it reads."""

    widths: list[PositiveInt]
    activation: Literal["sine", "relu"] = "sine"
    frequency: float = 3.0
    """The spread of the first layer's initial frequencies, in radians per ED-space unit."""
    bias_codes: NonNegativeInt = 0
    """How many leading code entries shift every hidden layer's bias."""
    head_codes: NonNegativeInt = 0
    """How many leading code entries set the output layer's weights."""


class MotionStageConfig(StageConfig):
    move: Literal["slide", "widen", "lift", "free"]
    """The step of `myofield_training.moves` whose amounts the stage predicts."""


class DataConfig(Section):
    subjects: PositiveInt
    """Generated subjects, when no folder is given."""
    phases: PositiveInt
    """Phases of each generated subject."""
    sequences: PositiveInt
    """Subjects are repeated, turned about their long axis, until there are this many."""
    augmented_shapes: NonNegativeInt
    augmentation_spread: float


class Schedule(Section):
    steps: PositiveInt
    batch: PositiveInt
    points: PositiveInt
    learning_rate: float
    code_learning_rate: float


class ShapeConfig(Schedule):
    code_size: PositiveInt
    network: StageConfig


class MotionConfig(Schedule):
    code_size: PositiveInt
    stages: list[MotionStageConfig]
    shape_learning_rate: float
    prior_phases: PositiveInt
    prior_modes: PositiveInt


class LossConfig(Section):
    """The weights of Eq. 7, and of the loss on known displacements."""

    sdf: float
    pointwise: float
    pairwise: float
    code: float
    displacement: float
    distortion_tolerance: float


class Config(Section):
    seed: int
    bfloat16: bool = False
    """Twice as fast on a processor that has it, and much slower on one that does not."""
    data: DataConfig
    shape: ShapeConfig
    motion: MotionConfig
    loss: LossConfig


class SourceOdds(Section):
    """How often a batch draws on each source of images, among those that it is given."""

    generated: float = 1
    sunnybrook: float = 1
    self_labelled: float = 1
    own: float = 1


class SegmenterConfig(Section):
    seed: int
    widths: Annotated[list[PositiveInt], Field(min_length=1, max_length=4)]
    steps: PositiveInt
    batch: PositiveInt
    learning_rate: float
    weight_decay: float
    classes: Literal[4, 6] = 4
    """Six adds the left atrium and the aorta, which the long axis needs."""
    context_layers: NonNegativeInt = 0
    """Further layers at the coarsest level, which are cheap and see the whole heart."""
    hearts: NonNegativeInt = 0
    """Generated hearts to learn from."""
    odds: SourceOdds = SourceOdds()
    fine_tuning_rate: float = 0.5
    """The share of `learning_rate` that is used when training starts from trained weights."""
    bfloat16: bool = False
    """Twice as fast on a processor that has it, and much slower on one that does not."""


Kind = TypeVar("Kind", bound=Section)


def load_config(name_or_path: str) -> Config:
    """Read `default`, `paper` or a TOML file."""
    return load_settings(Config, name_or_path)


def load_settings(kind: type[Kind], name_or_path: str) -> Kind:
    shipped = CONFIGS / f"{name_or_path}.toml"
    path = shipped if shipped.is_file() else Path(name_or_path)
    try:
        return kind.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from error
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read the configuration {path}: {error}") from error
