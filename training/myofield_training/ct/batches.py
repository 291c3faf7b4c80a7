"""Cut batches for the two networks from any subjects, with pose and elastic augmentation."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from myofield.bundle.ct_space import LOCATOR_MM, scaled
from myofield_training.ct.config import CropConfig
from myofield_training.ct.subjects import Subjects
from myofield_training.generator.wall_fields import cube
from myofield_training.lookup import mapped

# The locator's errors, with room to spare. Each crop has up to twice these.
SHIFT_RMS, SCALE_RMS = 0.035, 0.05
TILT_RMS, SPIN_RMS = math.radians(5), math.radians(18)
ELASTIC_NODES = 6
PATIENT_TILT_RMS = math.radians(12)
ANY_POSE_SHARE = 0.2
"""Of patients, mirrored or turned any way: dextrocardia, or a file with a wrong orientation."""
TILE_SHIFT_RMS_MM = 55
PLAIN_SHARE = 0.1
"""Of the locator's tiles, so that a scan without contrast is refused as that."""


class Crops(NamedTuple):
    images: Tensor
    """(B, X, Y, Z), scaled."""
    masks: Tensor
    """(B, 2, X, Y, Z), the wall and the cavity."""
    half_sides_mm: Tensor
    """(B, 3)"""


def _rotations(vectors: Tensor) -> Tensor:
    """(B, 3, 3), by Rodrigues' formula."""
    angle = vectors.norm(dim=1)[:, None, None] + 1e-9
    identity = torch.eye(3, device=vectors.device)
    cross = torch.linalg.cross(vectors[:, None].expand(-1, 3, -1), identity[None]) / angle
    return identity + angle.sin() * cross + (1 - angle.cos()) * cross @ cross


def _mirrors(unusual: Tensor) -> Tensor:
    """(B, 3, 1), which turn y over in half of the `unusual` (B, 1)."""
    signs = torch.ones(len(unusual), 3, 1, device=unusual.device)
    signs[:, 1] -= 2 * unusual * (torch.rand_like(unusual) < 0.5)
    return signs


def _elastic(points_mm: Tensor, spread_mm: float) -> Tensor:
    """Each volume is moved by a smooth field of its own, of up to this spread."""
    count, *shape, _ = points_mm.shape
    field = torch.randn(count, 3, *[ELASTIC_NODES] * 3, device=points_mm.device)
    field = field * spread_mm * torch.rand_like(field[:, :1, :1, :1, :1])
    field = functional.interpolate(field, scale_factor=3, mode="trilinear")
    return points_mm + functional.interpolate(field, shape, mode="trilinear").movedim(1, -1)


def _grid(frames: Tensor, shape: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """The points (B, X, Y, Z, 3) and steps (B, 3, 3) of cubes that lie at `frames` (B, 4, 3)."""
    points_mm = mapped(cube(shape, frames.device).expand(len(frames), *shape, 3), frames)
    return points_mm, torch.stack([frames[:, i] * 2 / n for i, n in enumerate(shape)], dim=1)


def crop_frames(subjects: Subjects, chosen: Tensor, config: CropConfig) -> Tensor:
    """(B, 4, 3), as in `Subjects.crops`."""
    frames = subjects.crops[chosen]
    if config.axial_mm:
        frames[:, :3] = frames.new_tensor(config.shape).diag() * config.axial_mm / 2
    return frames


def jittered(frames: Tensor, *, any_spin: float = ANY_POSE_SHARE) -> Tensor:
    """As a locator might have found them. A share `any_spin` has its septum anywhere."""
    noise = torch.randn_like(frames[:, :3]) * torch.rand_like(frames[:, :1, :1]) * 2
    unusual = (torch.rand_like(frames[:, 0, :1]) < any_spin).float()
    spin = torch.zeros_like(noise[:, 0])
    spin[:, 2:] = SPIN_RMS * noise[:, 0, 2:] + unusual * torch.rand_like(unusual) * 2 * math.pi
    sides = frames[:, :3].norm(dim=2, keepdim=True)
    turned = _rotations(spin) @ _rotations(TILT_RMS * noise[:, 0]) @ (frames[:, :3] / sides)
    sides = sides * (SCALE_RMS * noise[:, 1, 1:, None]).exp().repeat_interleave(2, dim=1)[:, :3]
    centres = frames[:, 3:] + SHIFT_RMS * noise[:, 2:] @ frames[:, :3]
    return torch.cat([turned * sides * _mirrors(unusual), centres], dim=1)


def cut_crops(
    subjects: Subjects,
    chosen: Tensor,
    frames: Tensor,
    shape: tuple[int, ...],
    elastic_mm: float = 0,
) -> Crops:
    points_mm, steps_mm = _grid(frames, shape)
    scans = subjects.scan(chosen, _elastic(points_mm, elastic_mm), steps_mm)
    masks = torch.stack([scans.wall, scans.cavity], dim=1)
    return Crops(scaled(scans.hounsfield), masks, frames[:, :3].norm(dim=2))


def random_crops(subjects: Subjects, config: CropConfig, count: int) -> Crops:
    chosen = torch.randint(len(subjects.crops), (count,), device=subjects.crops.device)
    frames = crop_frames(subjects, chosen, config)
    frames = jittered(frames, any_spin=0 if config.axial_mm else ANY_POSE_SHARE)
    return cut_crops(subjects, chosen, frames, tuple(config.shape), config.elastic_mm)


def random_tiles(subjects: Subjects, side: int, count: int) -> tuple[Tensor, Tensor]:
    """The locator's images (B, X, Y, Z) and targets (B, 3, X, Y, Z)."""
    chosen = torch.randint(len(subjects.crops), (count,), device=subjects.crops.device)
    crops = subjects.crops[chosen]
    noise = torch.randn_like(crops[:, :3])
    unusual = (torch.rand_like(crops[:, 0, :1]) < ANY_POSE_SHARE).float()
    axes = _rotations(noise[:, 0] * (PATIENT_TILT_RMS + 1.5 * unusual)) * _mirrors(unusual)
    sides = side * LOCATOR_MM / 2 * (0.05 * noise[:, 1, :, None]).exp()
    centres = crops[:, 3:] + TILE_SHIFT_RMS_MM * noise[:, 2:] * 2 * torch.rand_like(
        unusual[:, None]
    )
    # Twice as fine, and then averaged, as the runtime averages a scan's own voxels.
    points_mm, steps_mm = _grid(torch.cat([axes * sides, centres], dim=1), (2 * side,) * 3)
    points_mm = _elastic(points_mm, 8)
    scans = subjects.scan(chosen, points_mm, steps_mm, PLAIN_SHARE)
    up = crops[:, 2] / crops[:, 2].square().sum(dim=1, keepdim=True)
    height = ((points_mm - crops[:, None, None, 3:]) * up[:, None, None, None]).sum(dim=-1)
    solid = scans.wall + scans.cavity
    parts = [
        scans.hounsfield,
        solid,
        solid * (0.5 + 0.6 * height).clamp(0, 1),
        scans.right_ventricle,
    ]
    tiles = functional.avg_pool3d(torch.stack(parts, dim=1), 2)
    return scaled(tiles[:, 0]), tiles[:, 1:]
