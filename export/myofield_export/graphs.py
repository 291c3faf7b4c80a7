"""The graphs of a bundle, as torch modules. `myofield.bundle.GRAPHS` names their tensors.

Derivatives are written out by hand: autograd gives one gradient for a batch, where the solver
needs one for each point. `myofield_export.reference` computes the same with autograd.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from myofield_training.networks import (
    THICKNESS_KNEE,
    MotionNetwork,
    ShapeNetwork,
    Stage,
    time_features,
    wall_fields,
)


@dataclass
class _Pass:
    """One stage's forward pass, kept so that derivatives can be pulled back through it."""

    stage: Stage
    points: Tensor
    hidden: Tensor
    slopes: list[Tensor]
    head: Tensor
    output: Tensor

    def to_points(self, cotangent: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The derivative of `cotangent . output` by the points, and by each layer's bias."""
        by_biases: list[Tensor] = []
        flowing = cotangent @ self.head[..., :-4]
        for layer, slope in zip(self.stage.layers[::-1], self.slopes[::-1], strict=True):
            by_biases.insert(0, flowing * slope)
            flowing = by_biases[0] @ layer.get_parameter("weight")
        return flowing * self.stage.input_scale + cotangent @ self.head[..., -4:-1], by_biases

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
    output = hidden @ head[..., :-4].mT + points @ head[..., -4:-1].mT + head[:, None, :, -1]
    return _Pass(stage, points, hidden, slopes, head, output)


def _chosen_field(raw: Tensor, field: Tensor) -> tuple[Tensor, Tensor]:
    """The value (B, P) of the fields weighted by `field`, and its derivative by the raw outputs."""
    endo, epi, base = field.split(1, dim=-1)
    thickness = raw[..., :1]
    slope = (1 + thickness / (thickness * thickness + THICKNESS_KNEE**2).sqrt()) / 2
    return (wall_fields(raw) * field).sum(dim=-1), torch.cat(
        [endo * slope, endo + epi, base], dim=-1
    )


class Graphs(nn.Module):
    """Both networks, with a method for each graph."""

    def __init__(self, shape: ShapeNetwork, motion: MotionNetwork) -> None:
        super().__init__()
        self.shape_stage, self.motion_stages = shape.stage, motion.stages

    def _move(self, points: Tensor, codes: Tensor, tau: Tensor) -> tuple[Tensor, list[_Pass]]:
        time, passes = time_features(tau), []
        for stage in self.motion_stages:
            assert isinstance(stage, Stage)
            passes.append(_run(stage, points, codes, time))
            points = points + passes[-1].output
        return points, passes

    def shape(self, points: Tensor, shape_code: Tensor) -> tuple[Tensor]:
        return (wall_fields(_run(self.shape_stage, points, shape_code).output),)

    def shape_gradient(
        self, points: Tensor, field: Tensor, shape_code: Tensor
    ) -> tuple[Tensor, ...]:
        shape = _run(self.shape_stage, points, shape_code)
        value, cotangent = _chosen_field(shape.output, field)
        return value, shape.to_points(cotangent)[0]

    def motion(self, points: Tensor, motion_codes: Tensor, tau: Tensor) -> tuple[Tensor]:
        return (self._move(points, motion_codes, tau)[0],)

    def motion_gradient(
        self, points: Tensor, motion_codes: Tensor, tau: Tensor
    ) -> tuple[Tensor, ...]:
        moved, passes = self._move(points, motion_codes, tau)
        rows = torch.eye(3)[:, None, None]
        for stage in passes[::-1]:
            rows = rows + stage.to_points(rows)[0]
        return moved, rows.permute(1, 2, 0, 3)

    def fit_gradient(
        self, points: Tensor, field: Tensor, shape_code: Tensor, motion_codes: Tensor, tau: Tensor
    ) -> tuple[Tensor, ...]:
        moved, passes = self._move(points, motion_codes, tau)
        shape = _run(self.shape_stage, moved, shape_code)
        value, cotangent = _chosen_field(shape.output, field)
        by_points, by_biases = shape.to_points(cotangent)
        by_shape = shape.to_code(cotangent, by_biases, shape_code.shape[1])
        by_motion = []
        for stage in passes[::-1]:
            through, by_biases = stage.to_points(by_points)
            by_motion.append(stage.to_code(by_points, by_biases, motion_codes.shape[1]))
            by_points = by_points + through
        return value, by_points, by_shape, sum(by_motion[1:], by_motion[0])


class OneGraph(nn.Module):
    """One method of `Graphs`, in the form that the exporter takes."""

    def __init__(self, graphs: Graphs, name: str) -> None:
        super().__init__()
        self.graphs, self.name = graphs, name

    def forward(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        method: Callable[..., tuple[Tensor, ...]] = getattr(self.graphs, self.name)
        return method(*inputs)
