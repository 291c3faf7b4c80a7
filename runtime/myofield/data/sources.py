"""Where in a DICOM study the input came from, so that results can refer to it."""

from dataclasses import dataclass
from typing import Any

from myofield.arrays import Array


@dataclass(frozen=True)
class Series:
    """One series of the input."""

    uid: str
    number: int | None
    description: str
    used: bool
    reason: str
    """Why it was not used; else empty."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One image: a classic instance, or a frame of a multi-frame one."""

    dataset: Any
    """Its instance, as a pydicom data set."""
    number: int | None
    """From 1, in a multi-frame instance."""
    shape: tuple[int, int]
    """Rows and columns."""
    voxel_to_patient: Array
    """(4, 4), from row, column and 0. The third axis is the normal, one slice thick."""

    @property
    def key(self) -> tuple[str, int]:
        """The instance's UID and the frame's number, by which other objects refer to it."""
        return self.dataset.SOPInstanceUID, self.number or 1


@dataclass(frozen=True, eq=False)
class DicomSource:
    """The DICOM that a study was read from."""

    instances: tuple[Any, ...]
    """Those that the study was read from, as pydicom data sets."""
    frames: tuple[tuple[Frame, ...], ...]
    """Each phase's short-axis images. There are none if a segmentation came without them."""
    series: tuple[Series, ...]
    """Every series of the input, used or not."""
