"""One generated patient as a whole scan, with the truth on any other grid."""

import numpy as np
import torch

from myofield.arrays import Array
from myofield.data.study import Image
from myofield.geometry.affine import apply_affine
from myofield_training.ct.acquisition import acquired
from myofield_training.ct.generated import GeneratedChests
from myofield_training.ct.subjects import Scans
from myofield_training.generator.scenes import Heart

CENTRE_MM = np.array([-30, 25, 20])
"""Of a scan, from the ventricle's middle."""


def chest_grid(voxel_mm: float, side_mm: float = 260) -> tuple[Array, tuple[int, ...]]:
    """The matrix and the shape of a cube along the patient's axes."""
    count = round(side_mm / voxel_mm)
    matrix = np.diag([voxel_mm] * 3 + [1.0])
    matrix[:3, 3] = CENTRE_MM - voxel_mm * (count - 1) / 2
    return matrix, (count,) * 3


class Patient:
    """The tissues' values follow from the heart's seed, so all its phases share them."""

    def __init__(self, heart: Heart, contrast_hu: float) -> None:
        self._chests, self._seed = GeneratedChests([heart], torch.device("cpu")), heart[2]
        self._contrast = torch.full((1, 1, 1, 1), float(contrast_hu))

    def _grid(self, matrix: Array, shape: tuple[int, ...]) -> tuple[torch.Tensor, torch.Tensor]:
        points_mm = apply_affine(matrix, np.moveaxis(np.indices(shape), 0, -1))
        return torch.tensor(points_mm[None]).float(), torch.tensor(matrix[None, :3, :3]).float().mT

    def truth(self, matrix: Array, shape: tuple[int, ...]) -> Scans:
        torch.manual_seed(self._seed)
        return self._chests.painted(torch.tensor([0]), *self._grid(matrix, shape), self._contrast)

    def scan(self, matrix: Array, shape: tuple[int, ...]) -> Image:
        painted = self.truth(matrix, shape).hounsfield
        hounsfield = acquired(painted, *self._grid(matrix, shape), self._contrast)
        return Image(hounsfield[0].round().short().numpy(), matrix)
