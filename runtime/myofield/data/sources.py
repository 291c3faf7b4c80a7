"""Which series, images and views the input came from, so that results can refer to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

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


@dataclass(frozen=True)
class LongAxisView:
    """An image plane outside the short-axis stack, and whether the fit used it."""

    origin_mm: tuple[float, ...]
    """The middle of its image."""
    normal: tuple[float, ...]
    used: bool
    reason: str
    """Why it was left out; else empty."""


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

    def shows(self, view: LongAxisView) -> bool:
        """Whether it is one of this view's images."""
        rows, columns = self.shape
        corners_mm = [[0, 0, 0, 1], [rows, 0, 0, 1], [0, columns, 0, 1]] @ self.voxel_to_patient.T
        return bool(np.abs((corners_mm[:, :3] - view.origin_mm) @ view.normal).max() < 1)


@dataclass(frozen=True, eq=False)
class DicomSource:
    """The DICOM that a study was read from."""

    instances: tuple[Any, ...]
    """Those that the study was read from, as pydicom data sets."""
    frames: tuple[tuple[Frame, ...], ...]
    """Each phase's images. There are none if a segmentation came without them."""
    series: tuple[Series, ...]
    """Every series of the input, used or not."""

    def without(self, views: Sequence[LongAxisView]) -> "DicomSource":
        """The source less the images of these views. A series that keeps none counts as unused."""
        if not views:
            return self
        left = {f: view for own in self.frames for f in own for view in views if f.shows(view)}
        frames = tuple(tuple(f for f in own if f not in left) for own in self.frames)
        kept = {f.dataset.SeriesInstanceUID for own in frames for f in own}
        reasons = {f.dataset.SeriesInstanceUID: view.reason for f, view in left.items()}
        unused = reasons.keys() - kept
        return DicomSource(
            tuple(own for own in self.instances if own.SeriesInstanceUID not in unused),
            frames,
            tuple(
                replace(own, used=False, reason=reasons[own.uid]) if own.uid in unused else own
                for own in self.series
            ),
        )
