"""The segmenter as the graph `segment`."""

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from myofield.arrays import Array
from myofield.bundle.crop_space import SIDE, standardised
from myofield_export.conversion import to_onnx
from myofield_training.segmenter.network import Segmenter


class SegmentGraph(nn.Module):
    def __init__(self, network: Segmenter) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: tuple[Tensor]) -> tuple[Tensor]:
        return (self.network(inputs[0].squeeze(0)).softmax(dim=1)[None],)

    @torch.no_grad()
    def vectors(self, count: int) -> dict[str, Array]:
        """Dark rings round bright discs, so that the stored outputs hold every class's edge."""
        rng, steps = np.random.default_rng(count), np.arange(SIDE) - SIDE / 2
        radius = np.hypot(steps[:, None], steps) / rng.uniform(12, 20, (count, 1, 1))
        images = np.select([radius < 1, radius < 1.35], [1, 0.2], 0.5)
        images = standardised(images + rng.normal(0, 0.05, radius.shape))[None].astype(np.float32)
        return {"images": images, "shares": self((torch.from_numpy(images),))[0].numpy()}

    def to_onnx(self) -> onnx.ModelProto:
        inputs = {"images": self.vectors(5)["images"]}
        return to_onnx(self, "segment", inputs, [{1: torch.export.Dim("images")}])
