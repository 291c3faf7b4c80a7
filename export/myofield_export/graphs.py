"""The graphs of a bundle, as torch modules. `myofield.bundle.GRAPHS` names their tensors.

The stages' derivatives are written out by hand: autograd gives one gradient of a code for a batch,
where the solver needs one for each point. `myofield_export.reference` uses autograd throughout.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.func import vjp
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn import functional

from myofield_training.networks import MotionNetwork, ShapeNetwork, time_features, wall_fields
from myofield_training.stage import Stage


@dataclass
class _Pass:
    """One stage's forward pass, kept so that derivatives can be pulled back through it."""

    stage: Stage
    points: Tensor
    hidden: Tensor
    slopes: list[Tensor]
    head: list[Tensor]
    output: Tensor

    def to_points(self, cotangent: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The derivative of `cotangent . output` by the points, and by each layer's bias."""
        by_biases: list[Tensor] = []
        flowing = cotangent @ self.head[0]
        for layer, slope in zip(self.stage.layers[::-1], self.slopes[::-1], strict=True):
            by_biases.insert(0, flowing * slope)
            flowing = by_biases[0] @ layer.get_parameter("weight")
        return flowing * self.stage.input_scale + cotangent @ self.head[1], by_biases

    def to_code(self, cotangent: Tensor, by_biases: list[Tensor], size: int) -> Tensor:
        """The derivative (B, P, size) of `cotangent . output` by the code."""
        stage, config = self.stage, self.stage.config
        parts = []
        if config.bias_codes:
            parts.append(torch.cat(by_biases, dim=-1) @ stage.to_biases[: config.bias_codes].T)
        if config.head_codes:
            products = []
            for weight in cotangent.split(1, dim=-1):
                products += [weight * self.hidden, weight * self.points, weight]
            weights = stage.gain * stage.to_head.reshape(config.head_codes, -1)
            parts.append(torch.cat(products, dim=-1) @ weights.T)
        first, *rest = (functional.pad(part, (0, size - part.shape[-1])) for part in parts)
        return sum(rest, first)


def _run(stage: Stage, points: Tensor, code: Tensor, time: Tensor | None = None) -> _Pass:
    biases, head = stage.condition(code, time)
    hidden, slopes = points * stage.input_scale, []
    for depth, (layer, bias) in enumerate(zip(stage.layers, biases, strict=True)):
        values = hidden @ layer.get_parameter("weight").T + (layer.get_parameter("bias") + bias)
        if stage.config.activation == "relu":
            hidden = values.relu()
            slopes.append(hidden.sign())
        elif depth:
            gate = values.sigmoid()
            hidden = values * gate
            slopes.append(gate + hidden - hidden * gate)
        else:
            hidden = values.sin()
            slopes.append(values.cos())
    output = hidden @ head[0].mT + points @ head[1].mT + head[2].mT
    return _Pass(stage, points, hidden, slopes, head, output)


def _pull_back(function: Callable[..., Tensor], *widths: int) -> Callable[..., tuple[Tensor, ...]]:
    """From a cotangent and the inputs (B, P, width) of a pointwise function, to their cotangents.

    The exporter takes a derivative only once it has been traced into plain operations.
    """
    inputs = [torch.ones(7, 11, width) for width in widths]
    traced = make_fx(
        lambda cotangent, at: vjp(function, *at)[1](cotangent), tracing_mode="symbolic"
    )(torch.ones_like(function(*inputs)), inputs)
    return lambda cotangent, *at: traced.forward(cotangent, list(at))


class Graphs(nn.Module):
    """Both networks, with a method for each graph."""

    def __init__(self, shape: ShapeNetwork, motion: MotionNetwork) -> None:
        super().__init__()
        self.shape_network, self.motion_network = shape, motion
        self.through_fields = _pull_back(wall_fields, 3)
        self.through_read = {move: _pull_back(move.reads, 3) for move in motion.moves}
        self.through_move = {move: _pull_back(move.apply, 3, move.outputs) for move in motion.moves}

    def _field(self, points: Tensor, field: Tensor, code: Tensor) -> tuple[Tensor, _Pass, Tensor]:
        """The value (B, P) of the chosen field, its pass, and its derivative by that's output."""
        shape = _run(self.shape_network.stage, points, code)
        value = (wall_fields(shape.output) * field).sum(dim=-1)
        return value, shape, self.through_fields(field, shape.output)[0]

    def shape(self, points: Tensor, shape_code: Tensor) -> tuple[Tensor]:
        return (self.shape_network(points, shape_code),)

    def shape_gradient(
        self, points: Tensor, field: Tensor, shape_code: Tensor
    ) -> tuple[Tensor, ...]:
        value, shape, cotangent = self._field(points, field, shape_code)
        return value, shape.to_points(cotangent)[0]

    def motion(self, points: Tensor, motion_codes: Tensor, tau: Tensor) -> tuple[Tensor]:
        return (self.motion_network(points, motion_codes, tau),)

    def motion_inverse(self, points: Tensor, motion_codes: Tensor, tau: Tensor) -> tuple[Tensor]:
        return (self.motion_network.inverse(points, motion_codes, tau),)

    def fit_gradient(
        self, points: Tensor, field: Tensor, shape_code: Tensor, motion_codes: Tensor, tau: Tensor
    ) -> tuple[Tensor, ...]:
        time, passes = time_features(tau), []
        for move, stage in self.motion_network.steps():
            amounts = _run(stage, move.reads(points), motion_codes, time)
            passes.append((move, points, amounts))
            points = move.apply(points, amounts.output)
        value, shape, cotangent = self._field(points, field, shape_code)

        by_points, by_biases = shape.to_points(cotangent)
        by_shape = shape.to_code(cotangent, by_biases, shape_code.shape[1])
        by_motion = []
        for move, points, amounts in passes[::-1]:
            by_points, by_amounts = self.through_move[move](by_points, points, amounts.output)
            by_read, by_biases = amounts.to_points(by_amounts)
            by_motion.append(amounts.to_code(by_amounts, by_biases, motion_codes.shape[1]))
            by_points = by_points + self.through_read[move](by_read, points)[0]
        return value, by_points, sum(by_motion[1:], by_motion[0]), by_shape

    def motion_gradient(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """The exporter drops the work behind `by_shape`, which is over half."""
        return self.fit_gradient(*inputs)[:-1]


class OneGraph(nn.Module):
    """One method of `Graphs`, in the form that the exporter takes."""

    def __init__(self, graphs: Graphs, name: str) -> None:
        super().__init__()
        self.graphs, self.name = graphs, name

    def forward(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        method: Callable[..., tuple[Tensor, ...]] = getattr(self.graphs, self.name)
        return method(*inputs)
