"""The published procedure in eager torch, at the `paper` configuration's sizes.

Its time does not depend on its weights, so they are random. As published, a code is concatenated
to every point. Only the codes get gradients, which is to the baseline's advantage.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
from skimage.measure import marching_cubes
from torch import Tensor, nn

from myofield_training.config import load_config

ADAM_STEPS, POINTS_PER_PHASE = 50, 1000
GRID, GRID_BATCH = 128, 2**15
TIMED_ON_CPU = {"steps": 4, "batches": 12}


class _Perceptron(nn.Module):
    """With the input concatenated again before the layers in `skips`."""

    def __init__(self, inputs: int, widths: list[int], outputs: int, skips: range) -> None:
        super().__init__()
        sizes = zip([inputs, *widths], [*widths, outputs], strict=True)
        self.skips = skips
        self.layers = nn.ModuleList(
            nn.Linear(a + inputs * (depth in skips), b) for depth, (a, b) in enumerate(sizes)
        )

    def forward(self, given: Tensor) -> Tensor:
        values = self.layers[0](given)
        for depth, layer in enumerate(self.layers[1:], 1):
            values = values.relu()
            values = layer(torch.cat([values, given], -1) if depth in self.skips else values)
        return values


class PublishedModel(nn.Module):
    def __init__(self, phases: int) -> None:
        super().__init__()
        config = load_config("paper")
        shape, (motion,) = config.shape.network.widths.copy(), config.motion.stages
        inputs = 3 + config.shape.code_size
        shape[3] -= inputs  # DeepSDF makes room for its one skip connection
        self.shape = _Perceptron(inputs, shape, 1, range(4, 5))
        skips = range(1, len(motion.widths))
        self.motion = _Perceptron(4 + config.motion.code_size, motion.widths, 3, skips)
        self.requires_grad_(False)
        self.shape_code = nn.Parameter(torch.zeros(1, 1, config.shape.code_size))
        self.motion_codes = nn.Parameter(torch.zeros(phases, 1, config.motion.code_size))

    def forward(self, points: Tensor, phases: slice = slice(None)) -> Tensor:
        """Eq. 1 and 3, on points (T, P, 3)."""
        size, count = (*points.shape[:2], -1), len(self.motion_codes)
        tau = torch.arange(count, device=points.device)[phases, None, None] / count
        codes = self.motion_codes[phases].expand(size)
        moved = points + self.motion(torch.cat([points, tau.expand(size), codes], -1))
        return self.shape(torch.cat([moved, self.shape_code.expand(size)], -1))


@dataclass(frozen=True)
class BaselineTime:
    fit_s: float
    grid_s: float
    marching_cubes_s: float
    extrapolated: bool

    @property
    def total_s(self) -> float:
        return self.fit_s + self.grid_s + self.marching_cubes_s


def _seconds_each(action: Callable[[int], object], count: int, device: str) -> float:
    def clock() -> float:
        if device != "cpu":
            torch.cuda.synchronize()
        return time.perf_counter()

    action(0)
    start = clock()
    for index in range(count):
        action(index)
    return (clock() - start) / count


def time_baseline(phases: int, device: str) -> BaselineTime:
    """On a GPU all of it is timed. On a CPU a few steps and batches are, and scaled up."""
    torch.manual_seed(0)
    model, on_cpu = PublishedModel(phases).to(device), device == "cpu"
    optimiser = torch.optim.Adam([model.shape_code, model.motion_codes])
    points = torch.rand(phases, POINTS_PER_PHASE, 3, device=device) * 2 - 1
    nodes = torch.cartesian_prod(*[torch.linspace(-1, 1, GRID, device=device)] * 3)
    batches = nodes[None].split(GRID_BATCH, dim=1)
    shell = ((nodes.norm(dim=1) - 0.6).abs() - 0.08).reshape(GRID, GRID, GRID).cpu().numpy()

    def step(_: int) -> None:
        optimiser.zero_grad()
        model(points).abs().mean().backward()
        optimiser.step()

    @torch.no_grad()
    def query(index: int) -> None:
        phase, batch = divmod(index, len(batches))
        model(batches[batch], slice(phase, phase + 1)).cpu()

    queries = phases * len(batches)
    return BaselineTime(
        ADAM_STEPS * _seconds_each(step, TIMED_ON_CPU["steps"] if on_cpu else ADAM_STEPS, device),
        queries * _seconds_each(query, TIMED_ON_CPU["batches"] if on_cpu else queries, device),
        phases * _seconds_each(lambda _: marching_cubes(shell, 0), phases, "cpu"),
        extrapolated=on_cpu,
    )
