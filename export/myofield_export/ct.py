"""The CT networks as the graphs `ct_locate` and `ct_pcunet`."""

import copy

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn.utils import fusion

from myofield.arrays import Array
from myofield.bundle.ct_space import scaled
from myofield.bundle.loading import GRAPHS
from myofield.errors import InputError
from myofield_export.conversion import to_onnx
from myofield_export.half import with_half_weights
from myofield_training.ct.network import PcUNet
from myofield_training.ct.training import CtCheckpoint
from myofield_training.generator.wall_fields import cube

STORED_STEP = 2**-12
"""Of the stored outputs: an eighth of the self-test's tolerance, and they compress well."""


@torch.no_grad()
def _folded(network: PcUNet) -> PcUNet:
    """With each norm inside the layer before it, and weights that FP16 holds exactly."""
    network = copy.deepcopy(network).eval()
    for layers in network.modules():
        if isinstance(layers, nn.Sequential) and isinstance(norm := layers[1], nn.BatchNorm3d):
            layers[0], layers[1] = fusion.fuse_conv_bn_eval(layers[0], norm), nn.Identity()  # type: ignore[type-var]
        elif isinstance(layers, nn.Sequential) and isinstance(norm, nn.BatchNorm1d):
            layers[0], layers[1] = fusion.fuse_linear_bn_eval(layers[0], norm), nn.Identity()  # type: ignore[type-var]
    for parameter in network.parameters():
        if parameter.ndim > 1:
            parameter.copy_(parameter.half())
    return network


class CtGraph(nn.Module):
    """`extent` is how much of the volume a usual ventricle fills."""

    def __init__(self, name: str, network: PcUNet, extent: float) -> None:
        super().__init__()
        self.name, self.network, self.extent = name, _folded(network), extent

    def forward(self, inputs: tuple[Tensor]) -> tuple[Tensor, ...]:
        cloud, logits = self.network(inputs[0].squeeze(0))
        return tuple(own[None] for own in (logits.sigmoid(), cloud) if own is not None)

    @torch.no_grad()
    def vectors(self, count: int) -> dict[str, Array]:
        """Cups of muscle round bright blood, so that the stored outputs hold every mask's edge."""
        points = cube(self.network.shape).numpy() / self.extent - (0, 0, 0.2)
        sizes = np.random.default_rng(count).uniform(0.9, 1, (count, 1, 1, 1))
        radius = np.linalg.norm(points / (0.62, 0.62, 0.97), axis=-1) / sizes
        hounsfield = np.select(
            [radius < 0.77, (radius < 1) & (points[..., 2] < 0.4)], [400, 90], -90
        )
        volumes = scaled(hounsfield)[None].astype(np.float32)
        outputs = (
            (own.numpy() / STORED_STEP).round() * STORED_STEP
            for own in self((torch.from_numpy(volumes),))
        )
        return {"volumes": volumes, **dict(zip(GRAPHS[self.name].outputs, outputs, strict=True))}

    def to_onnx(self) -> onnx.ModelProto:
        inputs = {"volumes": np.zeros((1, 2, *self.network.shape), np.float32)}
        return with_half_weights(
            to_onnx(self, self.name, inputs, [{1: torch.export.Dim("volumes")}])
        )


def ct_graphs(checkpoint: CtCheckpoint) -> dict[str, CtGraph]:
    config, network = checkpoint.config.pcunet, checkpoint.pcunet
    if config.crop.axial_mm or not (network.to_cloud and network.decoder):
        raise InputError(
            "only a network with both a cloud and a mask, on crops that follow the ventricle, "
            "can be served: an axial crop cuts most ventricles off"
        )
    graphs = CtGraph("ct_locate", checkpoint.locator, 0.6), CtGraph("ct_pcunet", network, 1)
    return {graph.name: graph for graph in graphs}
