"""Adam against the Gauss-Newton solver, as the distance to ACDC's contours over time.

Both get the shipped networks, the same observations, priors and start, and one core. Adam runs in
eager torch, on unknowns that the priors have whitened, at each of several learning rates.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch
import typer
from array_api_compat import torch as standard_torch

from benchmarks import acdc, data
from benchmarks.tables import Row, mean_row, print_table
from myofield import Reconstructor, read_study
from myofield.arrays import Array
from myofield.backends.interface import Backend
from myofield.contours.extraction import extract_contours
from myofield.fit.fitting import Fitting, in_order, measured_of
from myofield.fit.residuals import in_ed_space
from myofield.fit.schedule import STEPS
from myofield.observe import Scene, observe
from myofield.register.registration import register
from myofield_training.checkpoint import DEFAULT_CHECKPOINT, Checkpoint, load_checkpoint

LEARNING_RATES = (0.03, 0.1, 0.3)
ADAM_STEPS = (10, 50, 200)
SOLVER_STEPS = (2, 4, 6, 8)


class _Tensors(Backend):
    """Lets autograd through the solver's own model and priors."""

    name, xp, batch_points = "torch", standard_torch, 0

    def run(self, graph: str, **inputs: Array) -> Sequence[Array]:
        raise NotImplementedError("Adam calls the torch networks itself")

    def to_host(self, array: Array) -> Array:
        return array.detach().numpy()


def _adam(fitting: Fitting, networks: Checkpoint, rate: float) -> Iterator[Array]:
    problem, rows, last = fitting.problem, fitting.rows[False], STEPS[-1]
    root = torch.linalg.cholesky(problem.precision.inverse())
    whitened = torch.linalg.solve(root, problem.start - problem.centre).requires_grad_()
    optimiser = torch.optim.Adam([whitened], rate)

    def cauchy(distance_mm: torch.Tensor, scale_mm: Array) -> torch.Tensor:
        return scale_mm**2 * (1 + (distance_mm / scale_mm) ** 2).log()

    while True:
        unknowns = problem.centre + root @ whitened
        state = problem.state(unknowns, fitting.turn)
        _, points = in_ed_space(state, rows.points + rows.hold @ state.shifts)
        at_ed = networks.motion(points, state.motion_codes[rows.phases], problem.tau[rows.phases])
        value = (networks.shape(at_ed, state.shape_code) * rows.field).sum(dim=-1)
        distance_mm = value * problem.unit_mm.mean()
        excess_mm = distance_mm - distance_mm.clamp(rows.least_mm, rows.most_mm)
        through = rows.weight * cauchy(distance_mm, last.outlier_mm + 2 * rows.reach_mm)
        bounded = rows.bound_weight * cauchy(excess_mm, last.outlier_mm)
        optimiser.zero_grad()
        ((through + bounded).sum() + whitened.square().sum()).backward()
        optimiser.step()
        yield unknowns.detach().numpy()


def _progress(
    steps: Iterator[Array], counts: Sequence[int], judge: Fitting, scene: Scene
) -> dict[int, Row]:
    rows, seconds, done = {}, 0.0, 0
    for count in counts:
        start = time.perf_counter()
        *_, unknowns = islice(steps, count - done)
        seconds, done = seconds + time.perf_counter() - start, count
        table = judge.distances(judge.problem.state(unknowns, judge.turn))
        distances_mm = in_order(measured_of(scene), table)[0, : len(scene.judged.phase)]
        rows[count] = {
            "time, ms": 1000 * seconds,
            "distance to the contours, mm": np.abs(distances_mm).mean(),
        }
    return rows


def main() -> None:
    torch.set_num_threads(1)
    reconstructor, networks = Reconstructor(backend="cpu"), load_checkpoint(DEFAULT_CHECKPOINT)
    for network in (networks.shape, networks.motion):
        network.requires_grad_(False)
    backend, priors = reconstructor.backend, reconstructor.bundle.priors
    backend.batch_points = 2**16  # one batch, and so one core
    rows: dict[str, list[Row]] = {}
    for patient in acdc.HELD_OUT[::2]:
        study = read_study(*data.acdc_files(patient), ed_phase=0)
        contours = extract_contours(study)
        scene = replace(observe(contours, register(study, contours)), septum_known=True)
        with backend.working():
            ours = Fitting(backend, priors, scene)
            steps = (iterate.unknowns for iterate in ours.steps())
            runs = {"Gauss-Newton": _progress(steps, SOLVER_STEPS, ours, scene)}
            for rate in LEARNING_RATES:
                adam = _adam(Fitting(_Tensors(), priors, scene), networks, rate)
                runs[f"Adam at {rate}"] = _progress(adam, ADAM_STEPS, ours, scene)
        for name, run in runs.items():
            for count, row in run.items():
                rows.setdefault(f"{name}, {count} steps", []).append(row)
    print_table("Solver", {name: mean_row(own) for name, own in rows.items()})


if __name__ == "__main__":
    typer.run(main)
