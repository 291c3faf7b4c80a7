"""The configuration of a CT run."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from myofield_training.config import Section

Widths = Annotated[list[PositiveInt], Field(min_length=1, max_length=5)]


class CropConfig(Section):
    shape: Annotated[list[PositiveInt], Field(min_length=3, max_length=3)]
    axial_mm: PositiveFloat | None = None
    """The paper's crop, on the patient's axes with this voxel. Else it follows the ventricle."""
    elastic_mm: NonNegativeFloat


class NetworkConfig(Section):
    """PC-U Net, and with some of its parts left out or changed, each of the paper's baselines."""

    widths: Widths
    """The channels of each level. Each has half the size of the one above."""
    stride: Literal[1, 2] = 2
    """Of the first level. A processor is slow at the crop's full size."""
    windows_hu: list[tuple[float, PositiveFloat]] = Field(default_factory=list)
    """Centres and widths of soft windows, which the encoder reads beside the scaled image."""
    image: Literal["volume", "channels", "slice", "none"] = "volume"
    """What the encoder convolves: the volume in 3D; or in 2D, its slices as channels, or one
    long-axis slice. With none, the decoder reads the true cloud."""
    cloud: Literal["low-rank", "dense", "none"] = "low-rank"
    hidden: PositiveInt = 128
    """The width of the dense layers."""
    mask: bool = True
    skips: Literal["multiply", "concatenate", "none"] = "multiply"

    @model_validator(mode="after")
    def _has_a_purpose(self) -> Self:
        if self.cloud == "none" and (self.image == "none" or not self.mask):
            raise ValueError("without a cloud, a network needs both an image and a mask")
        if self.mask and (self.image == "slice" or (self.image == "none" and self.skips != "none")):
            raise ValueError("a mask cannot come from one slice, nor skips from no image")
        return self


class Schedule(Section):
    steps: PositiveInt
    batch: PositiveInt
    optimiser: Literal["muon", "adam"]
    learning_rate: PositiveFloat


class PcUNetConfig(Schedule):
    crop: CropConfig
    network: NetworkConfig
    mask_weight: NonNegativeFloat
    """Lambda of Eq. 4."""
    cross_entropy_weight: NonNegativeFloat = 0
    """Beside Eq. 3, which hardly minds a small island far from the wall."""

    @model_validator(mode="after")
    def _halves_evenly(self) -> Self:
        step = self.network.stride * 2 ** (len(self.network.widths) - 1)
        if any(side % step for side in self.crop.shape):
            raise ValueError(f"the crop's sides must be multiples of {step}")
        return self


class LocatorConfig(Schedule):
    side: Annotated[PositiveInt, Field(multiple_of=16)]
    network: NetworkConfig


class CtConfig(Section):
    seed: int
    hearts: PositiveInt
    """Generated subjects, when no folder is given."""
    locator: LocatorConfig
    pcunet: PcUNetConfig
