"""A U-Net whose first layer already halves the image, since a processor is slow at full size."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from myofield_training.config import SegmenterConfig


def _layer(inputs: int, outputs: int, *, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Down(nn.Module):
    def __init__(self, inputs: int, width: int, size: int) -> None:
        super().__init__()
        self.halve = _layer(inputs, width, size=size, stride=2)
        self.refine = _layer(width, width)

    def forward(self, values: Tensor) -> Tensor:
        values = self.halve(values)
        return values + self.refine(values)


class _Up(nn.Module):
    def __init__(self, below: int, width: int) -> None:
        super().__init__()
        self.narrow = _layer(below, width, size=1)
        self.refine = nn.Sequential(_layer(width, width), _layer(width, width))

    def forward(self, below: Tensor, skip: Tensor) -> Tensor:
        values = skip + functional.interpolate(self.narrow(below), scale_factor=2)
        return values + self.refine(values)


class Segmenter(nn.Module):
    """Its `widths` are the channels at a half, a quarter and so on of the crop's size."""

    def __init__(self, config: SegmenterConfig) -> None:
        super().__init__()
        widths = config.widths
        self.context = nn.ModuleList(
            _layer(widths[-1], widths[-1]) for _ in range(config.context_layers)
        )
        self.down = nn.ModuleList(
            _Down(a, b, size=6 if a == 1 else 3) for a, b in pairwise([1, *widths])
        )
        self.up = nn.ModuleList(_Up(*pair) for pair in pairwise(widths[::-1]))
        self.head = nn.Conv2d(widths[0], 4 * config.classes, 1)

    @torch.no_grad()
    def offset_class(self, label: int, offset: float) -> None:
        """Add to one class's logit everywhere, which moves its edges out, or in if negative."""
        assert self.head.bias is not None
        self.head.bias.view(-1, 4)[label] += offset

    def forward(self, crops: Tensor) -> Tensor:
        """Standardised crops (N, SIDE, SIDE) to logits (N, classes, SIDE, SIDE)."""
        values, skips = crops[:, None], []
        for down in self.down:
            values = down(values)
            skips.append(values)
        for layer in self.context:
            values = values + layer(values)
        for up, skip in zip(self.up, skips[-2::-1], strict=True):
            values = up(values, skip)
        return functional.pixel_shuffle(self.head(values), 2)
