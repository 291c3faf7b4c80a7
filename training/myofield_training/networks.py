"""The shape network (Eq. 3) and the motion network (Eq. 1)."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from myofield_training.config import MotionConfig, ShapeConfig, StageConfig

LEAST_THICKNESS = 0.025
"""In ED-space units, about 1 mm. No code can make a hole in the wall."""
THICKNESS_KNEE = 0.03
TIME_FEATURES = 2


class Stage(nn.Module):
    """A perceptron from points to three numbers, conditioned once per phase and not per point.

    A code acts as a bias on each hidden layer, which equals concatenating it to the layer's input,
    and as the weights of the output layer. The output is linear in entries that act only there, so
    the solver finds them in a step or two, and a small network can hold hundreds of them.
    """

    def __init__(self, config: StageConfig, *, time_features: int = 0) -> None:
        super().__init__()
        self.config = config
        self.bfloat16 = False
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise([3, *config.widths]))
        conditions, features = config.bias_codes + time_features, config.widths[-1] + 4
        self.to_biases = nn.Parameter(0.03 * torch.randn(conditions, sum(config.widths)))
        self.to_head = nn.Parameter(torch.zeros(3 * config.head_codes, features))
        self.head = nn.Parameter(torch.zeros(3, features))
        # Adam moves each weight at one rate, so outputs that sum many weights must be scaled down.
        self.gain = 1 / math.sqrt(features)
        first, *rest = (layer.get_parameter("weight") for layer in self.layers)
        for weight in rest:
            nn.init.kaiming_normal_(weight)
        if config.activation == "sine":
            nn.init.normal_(first)
            nn.init.uniform_(self.layers[0].get_parameter("bias"), -math.pi, math.pi)
        self.input_scale = config.frequency if config.activation == "sine" else 1.0

    def condition(self, code: Tensor, time: Tensor | None) -> tuple[list[Tensor], Tensor]:
        """Each layer's extra bias (B, 1, width), and the output weights (B, 3, features)."""
        conditions = code[:, : self.config.bias_codes]
        if time is not None:
            conditions = torch.cat([conditions, time], dim=1)
        biases = (conditions @ self.to_biases)[:, None].split(self.config.widths, dim=2)
        head = self.head.expand(code.shape[0], -1, -1)
        if self.config.head_codes:
            change = code[:, : self.config.head_codes] @ self.to_head.reshape(-1, self.head.numel())
            head = head + change.unflatten(1, (3, -1))
        return list(biases), self.gain * head

    def activate(self, depth: int, values: Tensor) -> Tensor:
        if self.config.activation == "relu":
            return values.relu()
        return functional.silu(values) if depth else values.sin()

    def forward(self, points: Tensor, code: Tensor, time: Tensor | None = None) -> Tensor:
        """Points (B, P, 3) and codes (B, K) to (B, P, 3)."""
        biases, head = self.condition(code, time)
        # Positions need full precision; the hidden layers, which are most of the work, do not.
        hidden = self.activate(0, self.layers[0](points * self.input_scale) + biases[0])
        with torch.autocast(points.device.type, torch.bfloat16, enabled=self.bfloat16):
            for depth in range(1, len(self.layers)):
                values = self.layers[depth](hidden)
                hidden = self.activate(depth, values + biases[depth].to(values.dtype))
            learnt = hidden @ head[..., :-4].mT
        return learnt + points @ head[..., -4:-1].mT + head[:, None, :, -1]


def train_in_bfloat16(network: nn.Module, enabled: bool) -> None:
    """Choose the hidden layers' precision."""
    for stage in network.modules():
        if isinstance(stage, Stage):
            stage.bfloat16 = enabled


def wall_fields(raw: Tensor) -> Tensor:
    """The endocardial, epicardial and basal fields (..., 3) from thickness, epicardium and base."""
    thickness, epi, base = raw.split(1, dim=-1)
    thickness = (
        LEAST_THICKNESS + (thickness + (thickness * thickness + THICKNESS_KNEE**2).sqrt()) / 2
    )
    return torch.cat([epi + thickness, epi, base], dim=-1)


def time_features(tau: Tensor) -> Tensor:
    """Phase indicators (B,) as points on a circle (B, 2) that passes through zero at ED."""
    angle = 2 * math.pi * tau[:, None]
    return torch.cat([angle.sin(), 1 - angle.cos()], dim=1)


class ShapeNetwork(nn.Module):
    """Eq. 3, as three smooth fields that `myofield.ed_space.myocardium_sdf` combines."""

    def __init__(self, config: ShapeConfig) -> None:
        super().__init__()
        self.stage = Stage(config.network)

    def forward(self, points: Tensor, code: Tensor) -> Tensor:
        """Points (B, P, 3) in ED-space and codes (B, K) to fields (B, P, 3)."""
        return wall_fields(self.stage(points, code))


class MotionNetwork(nn.Module):
    """Eq. 1, as a chain of small displacements.

    One step cannot open a nearly closed cavity: it would have to know where the cavity is. Early
    stages undo the gross motion, so that the last sees points already close to their ED position.
    """

    def __init__(self, config: MotionConfig) -> None:
        super().__init__()
        self.stages = nn.ModuleList(Stage(s, time_features=TIME_FEATURES) for s in config.stages)

    def forward(self, points: Tensor, code: Tensor, tau: Tensor) -> Tensor:
        """Points (B, P, 3) at phases tau (B,), with codes (B, K), to their ED positions x + v."""
        time = time_features(tau)
        for stage in self.stages:
            points = points + stage(points, code, time)
        return points
