"""The perceptron from which both networks are built."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from myofield_training.config import StageConfig


class Stage(nn.Module):
    """A perceptron that is conditioned once per phase, and not per point.

    A code acts as a bias on each hidden layer, which equals concatenating it to the layer's input,
    and as the weights of the output layer. The output is linear in entries that act only there, so
    the solver finds them in a step or two, and a small network can hold hundreds of them.
    """

    def __init__(
        self, config: StageConfig, *, inputs: int, outputs: int, time_features: int = 0
    ) -> None:
        super().__init__()
        self.config = config
        self.in_bfloat16 = False
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise([inputs, *config.widths]))
        # The output layer reads the last hidden layer, the input and a constant.
        self.head_parts = [config.widths[-1], inputs, 1]
        conditions, features = config.bias_codes + time_features, sum(self.head_parts)
        self.to_biases = nn.Parameter(0.03 * torch.randn(conditions, sum(config.widths)))
        self.to_head = nn.Parameter(torch.zeros(outputs * config.head_codes, features))
        self.head = nn.Parameter(torch.zeros(outputs, features))
        # Adam moves each weight at one rate, so outputs that sum many weights must be scaled down.
        self.gain = 1 / math.sqrt(features)
        first, *rest = (layer.get_parameter("weight") for layer in self.layers)
        for weight in rest:
            nn.init.kaiming_normal_(weight)
        if config.activation == "sine":
            nn.init.normal_(first)
            nn.init.uniform_(self.layers[0].get_parameter("bias"), -math.pi, math.pi)
        self.input_scale = config.frequency if config.activation == "sine" else 1.0

    def condition(self, code: Tensor, time: Tensor | None) -> tuple[list[Tensor], list[Tensor]]:
        """Each layer's extra bias (B, 1, width), and the output weights (B, outputs, part)."""
        conditions = code[:, : self.config.bias_codes]
        if time is not None:
            conditions = torch.cat([conditions, time], dim=1)
        biases = (conditions @ self.to_biases)[:, None].split(self.config.widths, dim=2)
        head = self.head[None]
        if self.config.head_codes:
            change = code[:, : self.config.head_codes] @ self.to_head.reshape(-1, self.head.numel())
            head = head + change.unflatten(1, self.head.shape)
        return list(biases), list((self.gain * head).split(self.head_parts, dim=2))

    def activate(self, depth: int, values: Tensor) -> Tensor:
        if self.config.activation == "relu":
            return values.relu()
        return functional.silu(values) if depth else values.sin()

    def forward(self, points: Tensor, code: Tensor, time: Tensor | None = None) -> Tensor:
        """Points (B, P, inputs) and codes (B, K) to (B, P, outputs)."""
        biases, (of_hidden, of_points, constant) = self.condition(code, time)
        # Positions need full precision; the hidden layers, which are most of the work, do not.
        hidden = self.activate(0, self.layers[0](points * self.input_scale) + biases[0])
        with torch.autocast(points.device.type, torch.bfloat16, enabled=self.in_bfloat16):
            for depth in range(1, len(self.layers)):
                values = self.layers[depth](hidden)
                hidden = self.activate(depth, values + biases[depth].to(values.dtype))
            learnt = hidden @ of_hidden.mT
        return learnt + points @ of_points.mT + constant.mT


def train_in_bfloat16(network: nn.Module, enabled: bool) -> None:
    """Choose the hidden layers' precision."""
    for stage in network.modules():
        if isinstance(stage, Stage):
            stage.in_bfloat16 = enabled
