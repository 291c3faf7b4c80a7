"""The image encoder's last layer, which writes the point cloud. Both kinds start as one cup."""

import math

import torch
from torch import Tensor, nn

RINGS, AROUND = 32, 64
POINTS = 2 * RINGS * AROUND
NODES = (12, 18)
"""Of the low-rank head, along and round each surface: enough for the finest wave of a wall."""
GAIN = 0.1
"""Of a head's output, so that a step of the optimiser moves a point by a fraction of a voxel."""


def _cup() -> Tensor:
    """(2, RINGS, AROUND, 3), in crop space. Rings thin out towards the apex.

    It is thicker than a usual wall, so that each sheet settles on its own surface.
    """
    angle = math.radians(115) * ((torch.arange(RINGS) + 0.5) / RINGS)[:, None] ** 0.7
    turn = (torch.arange(AROUND) + torch.arange(RINGS)[:, None] % 2 / 2) * 2 * math.pi / AROUND
    parts = angle.sin() * turn.cos(), angle.sin() * turn.sin(), -angle.cos().expand_as(turn)
    radii = torch.tensor([[0.38, 0.38, 0.7], [0.64, 0.64, 1.03]])
    return torch.stack(parts, dim=-1) * radii[:, None, None] + torch.tensor([0, 0, 0.24])


def _spread(points: int, nodes: int, *, cyclic: bool) -> Tensor:
    """(points, nodes), smooth weights that sum to 1 for each point."""
    apart = torch.arange(points)[:, None] * (
        nodes / points if cyclic else (nodes - 1) / (points - 1)
    )
    apart = apart - torch.arange(nodes)
    if cyclic:
        apart = (apart + nodes / 2) % nodes - nodes / 2
    return (-(apart**2) / 0.7).softmax(dim=1)


class DenseHead(nn.Module):
    """The paper's: a weight from every feature to every coordinate."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.cup = nn.Parameter(_cup().reshape(POINTS, 3))
        self.moves = nn.Linear(hidden, 3 * POINTS)
        nn.init.zeros_(self.moves.weight)

    def forward(self, features: Tensor) -> Tensor:
        return self.cup + GAIN * self.moves(features.relu()).reshape(-1, POINTS, 3)


class LowRankHead(nn.Module):
    """Moves a coarse net of nodes, and spreads their moves over the points."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.register_buffer("cup", _cup().reshape(POINTS, 3))
        self.register_buffer("along", _spread(RINGS, NODES[0], cyclic=False))
        self.register_buffer("around", _spread(AROUND, NODES[1], cyclic=True).T)
        self.moves = nn.Linear(hidden, 6 * math.prod(NODES))
        nn.init.zeros_(self.moves.weight)

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            nodes = self.moves(features.float()).reshape(-1, *NODES)
            moves = self.get_buffer("along") @ (nodes @ self.get_buffer("around"))
        return self.get_buffer("cup") + GAIN * moves.reshape(-1, 3, POINTS).mT
