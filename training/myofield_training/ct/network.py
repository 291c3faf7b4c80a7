"""PC-U Net (Ye et al., section 2.1): an image encoder, a point net and a mask decoder."""

import math
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from myofield.bundle.ct_space import HU_SCALE
from myofield_training.ct.cloud_heads import DenseHead, LowRankHead
from myofield_training.ct.config import NetworkConfig

POINT_WIDTHS = (32, 128, 512)
SUMMARY_CHANNELS = 16
"""Of the lowest level, where a dense layer reads or writes it."""
EMPTY_LOGIT = -3.0


class Outputs(NamedTuple):
    cloud: Tensor | None
    """(B, 4096, 3) in crop space."""
    logits: Tensor | None
    """(B, masks, X, Y, Z)"""


def _layer(
    inputs: int, outputs: int, size: int, stride: int = 1, *, flat: bool = False
) -> nn.Sequential:
    """A `flat` layer convolves in 2D, on volumes whose last axis has one voxel."""
    size3, stride3, pad3 = (
        (n, n, unit if flat else n) for n, unit in ((size, 1), (stride, 1), ((size - 1) // 2, 0))
    )
    convolution = nn.Conv3d(inputs, outputs, size3, stride3, pad3, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm3d(outputs), nn.ReLU(inplace=True))


class _Down(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, *, first: bool, flat: bool) -> None:
        super().__init__()
        self.enter = _layer(inputs, width, 2 + stride if first else 3, stride, flat=flat)
        self.refine = _layer(width, width, 3, flat=flat)

    def forward(self, values: Tensor) -> Tensor:
        values = self.enter(values)
        return values + self.refine(values)


class ImageEncoder(nn.Module):
    def __init__(self, config: NetworkConfig, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.config = config
        inputs = (1 + len(config.windows_hu)) * (shape[2] if config.image == "channels" else 1)
        self.levels = nn.ModuleList(
            _Down(a, b, 2 if i else config.stride, first=not i, flat=config.image != "volume")
            for i, (a, b) in enumerate(pairwise([inputs, *config.widths]))
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        """Scaled images (B, X, Y, Z) to each level's features."""
        if self.config.image == "slice":
            images = images[:, :, images.shape[2] // 2, :, None]
        windows = [
            ((images - c / HU_SCALE) * (HU_SCALE / w)).tanh() for c, w in self.config.windows_hu
        ]
        values = torch.cat([channel[:, None] for channel in (images, *windows)], dim=1)
        if self.config.image == "channels":
            values = values.movedim(4, 1).flatten(1, 2)[..., None]
        features = []
        for level in self.levels:
            features.append(values := level(values))
        return features


class PointNet(nn.Module):
    """A cloud to the decoder's lowest level, of this width and shape."""

    def __init__(self, hidden: int, width: int, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.shape = shape
        self.each = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise([3, *POINT_WIDTHS]))
        self.dense = nn.Sequential(
            nn.Linear(POINT_WIDTHS[-1], hidden, bias=False),
            nn.BatchNorm1d(hidden),
            nn.ReLU(),
            nn.Linear(hidden, SUMMARY_CHANNELS // 2 * math.prod(shape)),
        )
        self.widen = _layer(SUMMARY_CHANNELS // 2, width, 3, flat=shape[2] == 1)

    def forward(self, cloud: Tensor) -> Tensor:
        for layer in self.each:
            cloud = layer(cloud).relu()
        summary = self.dense(cloud.amax(dim=1))
        return self.widen(summary.reshape(-1, SUMMARY_CHANNELS // 2, *self.shape))


class _Up(nn.Module):
    def __init__(self, below: int, width: int, skips: str, *, grows: bool, flat: bool) -> None:
        super().__init__()
        self.skips, self.factor = skips, (1 + grows, 1 + grows, 1 + (grows and not flat))
        self.narrow = _layer(below, width, 1)[:2]
        if skips == "multiply":  # the product starts as the skip itself, and a little more
            nn.init.ones_(self.narrow.get_parameter("1.bias"))
            nn.init.constant_(self.narrow.get_parameter("1.weight"), 0.5)
        inputs = width * (1 + (skips == "concatenate"))
        self.join = _layer(inputs, width, 3 if grows else 1, flat=flat)
        self.refine = _layer(width, width, 3, flat=flat)

    def forward(self, below: Tensor, skip: Tensor | None) -> Tensor:
        values = self.narrow(below)
        if self.factor[0] > 1:
            values = functional.interpolate(values, scale_factor=self.factor)
        if skip is not None and self.skips != "none":
            values = values * skip if self.skips == "multiply" else torch.cat([values, skip], dim=1)
        values = self.join(values)
        return values + self.refine(values)


class MaskDecoder(nn.Module):
    """Eq. 1."""

    def __init__(self, config: NetworkConfig, shape: tuple[int, ...], masks: int) -> None:
        super().__init__()
        flat, widths = config.image == "channels", config.widths[::-1]
        self.levels = nn.ModuleList(
            _Up(a, b, config.skips, grows=i > 0, flat=flat)
            for i, (a, b) in enumerate(pairwise([widths[0], *widths]))
        )
        # Each of the top level's voxels writes a block of the mask.
        self.block = (config.stride, config.stride, shape[2] if flat else config.stride)
        self.shape = (masks, *shape)
        self.head = nn.Conv3d(widths[-1], masks * math.prod(self.block), 1)
        nn.init.constant_(self.head.get_parameter("bias"), EMPTY_LOGIT)

    def forward(self, values: Tensor, skips: list[Tensor]) -> Tensor:
        for level in self.levels:
            values = level(values, skips.pop() if skips else None)
        blocks = self.head(values).reshape(-1, *self.block, *values.shape[2:])
        return blocks.permute(0, 4, 1, 5, 2, 6, 3).reshape(-1, *self.shape)


class PcUNet(nn.Module):
    """For crops of this shape. The configuration says which parts it has."""

    def __init__(self, config: NetworkConfig, shape: tuple[int, ...], masks: int = 2) -> None:
        super().__init__()
        self.shape, width = shape, config.widths[-1]
        x, y, z = (side // (config.stride * 2 ** (len(config.widths) - 1)) for side in shape)
        lowest = {"channels": (x, y, 1), "slice": (x, z, 1)}.get(config.image, (x, y, z))
        self.encoder = ImageEncoder(config, shape) if config.image != "none" else None
        self.to_cloud = self.point_net = self.decoder = None
        if config.cloud != "none" and self.encoder:
            self.to_cloud = nn.Sequential(
                _layer(width, SUMMARY_CHANNELS, 1),
                nn.Flatten(),
                nn.Linear(SUMMARY_CHANNELS * math.prod(lowest), config.hidden),
                (LowRankHead if config.cloud == "low-rank" else DenseHead)(config.hidden),
            )
        if config.mask:
            self.decoder = MaskDecoder(config, shape, masks)
            if config.cloud != "none":
                self.point_net = PointNet(config.hidden, width, lowest)

    def forward(self, images: Tensor, true_cloud: Tensor | None = None) -> Outputs:
        """Only a network without an encoder reads `true_cloud`."""
        features = self.encoder(images) if self.encoder else []
        cloud = self.to_cloud(features[-1]) if self.to_cloud else None
        if not self.decoder:
            return Outputs(cloud, None)
        read = cloud if self.encoder else true_cloud
        lowest = self.point_net(read) if self.point_net else features[-1]
        return Outputs(cloud, self.decoder(lowest, features))
