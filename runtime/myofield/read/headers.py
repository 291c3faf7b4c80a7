"""What every format of volume file gives: a header, and a way to load the voxels."""

from collections.abc import Callable
from typing import NamedTuple

from myofield.arrays import Array


class Header(NamedTuple):
    """A volume file that is open, and whose size can be checked before it is loaded."""

    shape: tuple[int, ...]
    """Three axes of space, or fewer, and then any of time or channels."""
    voxel_to_patient: Array
    """(4, 4)"""
    load: Callable[[], Array]
    """Returns the voxels, in that shape."""
    unoriented: bool = False
    """Whether the matrix is a writer's default, which says nothing of the patient."""
    layered: bool = False
    """Whether the last axis holds the layers of one segmentation, as 3D Slicer writes them."""
