"""Adam against the Gauss-Newton solver, as the distance to ACDC's contours over time.

Both get the shipped networks, the same targets, priors and start, and one core. Adam runs in eager
torch, on unknowns that the priors have whitened, at each of several learning rates.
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
from myofield.fit.fitting import Fitting
from myofield.fit.schedule import MOTION_STEPS
from myofield.fit.unknowns import Unknowns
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


def _adam(fitting: Fitting, networks: Checkpoint, rate: float) -> Iterator[Unknowns]:
    problem, start, last = fitting.problem, fitting.start, MOTION_STEPS[-1]
    targets = fitting.points(np.arange(2), coarse=False)
    precisions = problem.shared_precision, problem.motion_precision(slice(None))
    shared_root, free_root = (torch.linalg.cholesky(p.inverse()) for p in precisions)
    offset = torch.linalg.solve(shared_root, start.shared - problem.centre)
    shared = offset.clone().requires_grad_()
    free = torch.zeros_like(start.free_motion).requires_grad_()
    optimiser = torch.optim.Adam([shared, free], rate)
    while True:
        now = replace(
            start,
            shared=problem.centre + shared_root @ shared,
            free_motion=(free_root @ free[..., None])[..., 0],
        )
        model = problem.model(now)
        points = targets.points + targets.plane @ model.shifts
        points = points + points @ model.correction[:3] + model.correction[3]
        fields = networks.shape(
            networks.motion(points, model.motion_codes, model.tau), model.shape_code
        )
        distance_mm = (fields * targets.field).sum(dim=-1) * model.unit_mm.mean()
        weight = targets.weight * (targets.side * distance_mm <= 0)
        misfit = weight * (1 + (distance_mm / last.outlier_mm) ** 2).log()
        loss = misfit.sum() * (last.outlier_mm / last.noise_mm) ** 2
        optimiser.zero_grad()
        (loss + shared.square().sum() + free.square().sum()).backward()
        optimiser.step()
        yield Unknowns(*(value.detach().numpy() for value in vars(now).values()))


def _progress(steps: Iterator[Unknowns], counts: Sequence[int], judge: Fitting) -> dict[int, Row]:
    rows, seconds, done = {}, 0.0, 0
    for count in counts:
        start = time.perf_counter()
        *_, unknowns = islice(steps, count - done)
        seconds, done = seconds + time.perf_counter() - start, count
        distance_mm = np.concatenate(judge.contour_distances(unknowns)).mean()
        rows[count] = {"time, ms": 1000 * seconds, "distance to the contours, mm": distance_mm}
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
        given = priors, contours, register(study, contours)
        with backend.working():
            ours = Fitting(backend, *given)
            runs = {"Gauss-Newton": _progress(ours.steps(), SOLVER_STEPS, ours)}
            for rate in LEARNING_RATES:
                steps = _adam(Fitting(_Tensors(), *given), networks, rate)
                runs[f"Adam at {rate}"] = _progress(steps, ADAM_STEPS, ours)
        for name, run in runs.items():
            for count, row in run.items():
                rows.setdefault(f"{name}, {count} steps", []).append(row)
    print_table("Solver", {name: mean_row(own) for name, own in rows.items()})


if __name__ == "__main__":
    typer.run(main)
