"""What training reads its images from: generated chests, or a vendor's labelled scans."""

from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor

from myofield.arrays import Array
from myofield.geometry.ed_space import Pose


class Scans(NamedTuple):
    """B volumes (B, X, Y, Z). Each mask is the share of a voxel that it fills."""

    hounsfield: Tensor
    wall: Tensor
    cavity: Tensor
    right_ventricle: Tensor


class Subjects(Protocol):
    crops: Tensor
    """(N, 4, 3): a point y of a subject's crop space lies at [y, 1] @ crop in the patient."""

    def scan(self, chosen: Tensor, points_mm: Tensor, steps_mm: Tensor, plain: float = 0) -> Scans:
        """Subjects (B,) on grids (B, X, Y, Z, 3), whose voxels' edges are the rows (B, 3, 3).

        Where the contrast can be chosen, a share `plain` has none.
        """

    def fingerprint(self) -> list[Array]:
        """Arrays that differ if the subjects do."""


def as_matrix(pose: Pose) -> Array:
    """(4, 3), as in `Subjects.crops`."""
    return np.vstack([pose.axes * pose.unit_mm[:, None], pose.origin_mm])
